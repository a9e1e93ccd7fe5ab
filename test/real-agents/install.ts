// Installs the pinned agents into the user's cache, once. They are no dependencies of the package.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { cacheFolder } from '../../src/config/load-settings.js';
import { findProgram } from '../../src/system/find-program.js';

const PACKAGES = {
  '@qwen-code/qwen-code': '0.24.4',
  // Its makers' package of the program itself. `opencode-ai` only picks one of these.
  [`opencode-linux-${process.arch}`]: '1.19.5',
};

const FOLDER = join(cacheFolder(), `test-agents-${Object.values(PACKAGES).join('-')}`);

/** Qwen Code needs Node 22 or later. */
const hasNode = parseInt(process.versions.node) >= 22;

export const NODE_FOLDER = hasNode ? dirname(process.execPath) : `${FOLDER}/node/bin`;
export const QWEN = `${FOLDER}/node_modules/.bin/qwen`;
export const OPENCODE = `${FOLDER}/node_modules/opencode-linux-${process.arch}/bin/opencode`;

export function install() {
  const run = (file, ...args) => execFileSync(file, args, { cwd: FOLDER, stdio: ['ignore', 2, 2] });
  mkdirSync(FOLDER, { recursive: true });
  if (!existsSync(`${NODE_FOLDER}/node`)) {
    if (!findProgram('micromamba', process.env.PATH))
      throw new Error(
        'Qwen Code needs Node 22. Run this with that, or install micromamba to have it fetched.',
      );
    run(
      'micromamba',
      'create',
      '-qy',
      '-p',
      dirname(NODE_FOLDER),
      '-c',
      'conda-forge',
      'nodejs=24',
    );
  }
  if (existsSync(`${FOLDER}/installed`)) return;
  writeFileSync(`${FOLDER}/package.json`, JSON.stringify({ dependencies: PACKAGES }));
  run(
    'npm',
    'install',
    `--prefix=${FOLDER}`,
    '--ignore-scripts',
    '--no-audit',
    '--no-fund',
    '--loglevel=error',
  );
  writeFileSync(`${FOLDER}/installed`, '');
}
