// The program that runs a session's agent. It is made afresh for each start, from the settings as they are then.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import type { Program } from '../../keeper/wire.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import { readIfPresent, writeAtomically } from '../../system/files.js';
import { syncSoon } from '../../store/append-file.js';
import { findProgram } from '../../system/find-program.js';
import { baseEnvironment, checkSize } from '../../terminal/launch-plan.js';
import { SHELL_FOLDER } from '../../terminal/sandbox/mounts.js';
import { shellFolder } from '../../terminal/shell/shell-files.js';
import { checkedFolder } from '../../terminal/start-limits.js';
import type { AgentSession } from '../agent-session.js';
import { definitionOf } from '../catalog.js';

function variablesPath(folder: string): string {
  return `${folder}/env.json`;
}

/** Unlike a terminal's, the caller's variables are needed for each start, and so are stored until the close. */
export function storeVariables(folder: string, env: Record<string, string>): void {
  writeAtomically(variablesPath(folder), JSON.stringify(env));
  syncSoon(variablesPath(folder));
}

export function eraseVariables(folder: string): void {
  rmSync(variablesPath(folder), { force: true });
}

export function planAgent({
  id,
  folder,
  description,
  host,
  setup,
  preset,
  sandbox,
}: AgentSession): Program {
  const {
    command,
    args = preset.args,
    env: operators,
  } = definitionOf(setup.agentId, host.settings);
  const cwd = sandbox ? description.cwd : checkedFolder(description.cwd);
  // The caller's PATH has no say in what an agent's id means.
  const file = findProgram(command, process.env.PATH);
  if (!file) {
    const where = command.includes('/')
      ? 'is not an executable file'
      : "is not on the supervisor's PATH";
    throw new HoldfastError('startup_failed', `The agent's program ${quote(command)} ${where}.`);
  }
  if (sandbox && !sandbox.view.has(file))
    throw new HoldfastError(
      'startup_failed',
      `The sandbox does not see ${quote(file)}. Add its folder to the profile's "read".`,
    );
  mkdirSync(shellFolder(folder), { recursive: true, mode: 0o700 });
  for (const [name, content] of Object.entries(preset.files))
    writeFileSync(`${shellFolder(folder)}/${name}`, JSON.stringify(content), { mode: 0o600 });
  const env = {
    ...baseEnvironment(id, cwd, sandbox !== undefined),
    ...JSON.parse(readIfPresent(variablesPath(folder))?.toString() ?? '{}'),
    ...preset.env(sandbox ? SHELL_FOLDER : shellFolder(folder)),
    ...operators,
    // By this its tools are found, to be ended with it.
    HOLDFAST_SESSION: id,
  };
  const program = sandbox?.wrap({ file, args, env, cwd }) ?? { file, args, env, cwd };
  checkSize(program);
  return { ...program, rows: 0, cols: 0 };
}
