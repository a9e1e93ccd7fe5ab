// Installs the pinned agents into the user's cache, once. They are not dependencies of the package.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { cacheDirectory } from '../../../src/config/load-settings.js';
import { findProgram } from '../../../src/system/find-program.js';

export const PACKAGES = {
  '@agentclientprotocol/claude-agent-acp': '0.117.1',
  '@agentclientprotocol/codex-acp': '2.14.1',
  '@openai/codex': '0.177.4',
  '@google/gemini-cli': '0.72.0',
  '@github/copilot': '1.0.102',
  '@qwen-code/qwen-code': '0.24.4',
  // The vendor's package of the binary. `opencode-ai` only selects one of these.
  [`opencode-linux-${process.arch}`]: '1.19.5',
};

export const DIRECTORY = join(cacheDirectory(), `test-agents-${Object.values(PACKAGES).join('-')}`);

/** Several agents need Node 22 or later. */
const hasNode = parseInt(process.versions.node) >= 22;

export const NODE_DIRECTORY = hasNode ? dirname(process.execPath) : `${DIRECTORY}/node/bin`;
export const CLAUDE = `${DIRECTORY}/node_modules/.bin/claude-agent-acp`;
export const CODEX = `${DIRECTORY}/node_modules/.bin/codex-acp`;
export const GEMINI = `${DIRECTORY}/node_modules/.bin/gemini`;
export const COPILOT = `${DIRECTORY}/node_modules/@github/copilot-linux-${process.arch}/copilot`;
export const QWEN = `${DIRECTORY}/node_modules/.bin/qwen`;
export const OPENCODE = `${DIRECTORY}/node_modules/opencode-linux-${process.arch}/bin/opencode`;

export function install() {
  // Under Node 20, npm would pick older versions of the agents' own dependencies.
  const env = { ...process.env, PATH: `${NODE_DIRECTORY}:${process.env.PATH}` };
  const run = (file, ...args) =>
    execFileSync(file, args, { cwd: DIRECTORY, env, stdio: ['ignore', 2, 2] });
  mkdirSync(DIRECTORY, { recursive: true });
  if (!existsSync(`${NODE_DIRECTORY}/node`)) {
    if (!findProgram('micromamba', process.env.PATH))
      throw new Error(
        'The agents need Node 22 or later. Use that version, or install micromamba so that it can be downloaded.',
      );
    run(
      'micromamba',
      'create',
      '-qy',
      '-p',
      dirname(NODE_DIRECTORY),
      '-c',
      'conda-forge',
      'nodejs=24',
    );
  }
  if (existsSync(`${DIRECTORY}/installed`)) return;
  writeFileSync(`${DIRECTORY}/package.json`, JSON.stringify({ dependencies: PACKAGES }));
  run(
    'npm',
    'install',
    `--prefix=${DIRECTORY}`,
    '--ignore-scripts',
    '--no-audit',
    '--no-fund',
    '--loglevel=error',
  );
  writeFileSync(`${DIRECTORY}/installed`, '');
}
