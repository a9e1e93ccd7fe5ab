// The entry point of long-running commands, which run from a private copy of the build.
import { join } from 'node:path';
import { usePrivateBuild } from '../local/private-build.js';
import { messageOf } from '../protocol/errors.js';
import { shippedFile } from '../system/installation.js';
import { runPrecompiled } from '../system/precompiled-script.js';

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

export function launchService(service: string): void {
  const directory = codeDirectory();
  const cache = join(directory, `${service}.cache`);
  runPrecompiled<{ main(): void }>(join(directory, 'services.cjs'), { cache }).main();
}
