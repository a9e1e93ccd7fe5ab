// The entry point of long-running commands, which run from a private copy of the build.
import { pathToFileURL } from 'node:url';
import { usePrivateBuild } from '../local/private-build.js';
import { messageOf } from '../protocol/errors.js';
import { shippedFile } from '../system/installation.js';

function codeDirectory(): string {
  try {
    return usePrivateBuild();
  } catch (error) {
    process.stderr.write(
      `holdfast: Could not make a private copy of this build (${messageOf(error)}). Restart this process after you upgrade Holdfast.\n`,
    );
    return shippedFile('.');
  }
}

await import(pathToFileURL(`${codeDirectory()}/services.js`).href);
