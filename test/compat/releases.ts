// Builds past releases from git history, each with its own dependencies, and caches them per machine.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { cacheDirectory } from '../../src/config/load-settings.js';
import { runProgram } from '../support/fixtures.js';
import { npmEnv } from '../support/npm.js';
import { ROOT } from '../support/scratch.js';

/** Add each release's commit. */
export const RELEASES = ['42a43da'];

export function isInHistory(commit) {
  return spawnSync('git', ['cat-file', '-e', `${commit}^{commit}`], { cwd: ROOT }).status === 0;
}

/** Returns the directory of the built package. */
export async function buildRelease(commit) {
  const directory = `${cacheDirectory()}-ci/releases`;
  const place = join(directory, `${commit}-${process.version}`);
  if (existsSync(place)) return place;
  mkdirSync(directory, { recursive: true });
  const draft = mkdtempSync(`${place}.`);
  try {
    execFileSync('sh', ['-c', 'git archive "$1" | tar -x -C "$2"', 'sh', commit, draft], {
      cwd: ROOT,
    });
    const built = await runProgram(process.execPath, ['scripts/prepare.js'], {
      cwd: draft,
      env: npmEnv,
    });
    if (built.status !== 0) throw new Error(`${commit} could not be built: ${built.stderr}`);
    renameSync(draft, place);
    return place;
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}
