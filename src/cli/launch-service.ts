// Runs a command that lives long from a private copy of the build.
import { pathToFileURL } from 'node:url';
import { usePrivateBuild } from '../local/private-build.js';
import { messageOf } from '../protocol/errors.js';
import { shippedFile } from '../system/installation.js';

function codeDirectory(): string {
  try {
    return usePrivateBuild();
  } catch (error) {
    process.stderr.write(
      `holdfast: No private copy of this build could be made (${messageOf(error)}). Restart this process after an upgrade.\n`,
    );
    return shippedFile('.');
  }
}

await import(pathToFileURL(`${codeDirectory()}/services.js`).href);
