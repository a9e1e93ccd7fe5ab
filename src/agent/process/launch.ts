// The program that runs a session's agent. It is made afresh for each start, from the settings as they are then.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import type { Program } from '../../keeper/wire.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import { OWN_SERVER } from '../../protocol/tooling.js';
import { readIfPresent, writeAtomically } from '../../system/files.js';
import { syncSoon } from '../../store/append-file.js';
import { findProgram } from '../../system/find-program.js';
import { baseEnvironment, checkSize } from '../../terminal/launch-plan.js';
import { shellFolder } from '../../terminal/shell/shell-files.js';
import { checkedFolder } from '../../terminal/start-limits.js';
import type { AgentSession } from '../agent-session.js';
import { definitionOf } from '../catalog.js';
import { hasOwnTools, ownToolsFiles, pinsToGive, serversIn } from '../tooling/servers.js';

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

export function storedVariables(folder: string): Record<string, string> {
  return JSON.parse(readIfPresent(variablesPath(folder))?.toString() ?? '{}');
}

/** What the agent has, and so passes on to its MCP servers. `own` are the preset's, over which the operator's win. */
export function sessionEnvironment(
  { id, folder, description, host, setup, sandbox }: AgentSession,
  own: (callers: Record<string, string>) => Record<string, string> = () => ({}),
): Record<string, string> {
  const callers = storedVariables(folder);
  return {
    ...baseEnvironment(id, description.cwd, sandbox !== undefined),
    ...callers,
    ...own(callers),
    ...definitionOf(setup.agentId, host.settings).env,
    // By this its tools are found, to be ended with it.
    HOLDFAST_SESSION: id,
  };
}

export function planAgent(session: AgentSession): Program {
  const { folder, description, host, setup, preset, sandbox, toolset, stored } = session;
  const {
    command,
    args = preset.args,
    skillsVariable,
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
  const pinKeys = pinsToGive(stored);
  const skills = toolset.layOutSkills(pinKeys);
  const servers = [
    OWN_SERVER,
    ...serversIn(session, stored.mcp, pinKeys).map(({ serverId }) => serverId),
  ];
  const start = { folder: toolset.seenFolder, skills, servers };
  for (const [name, content] of Object.entries(preset.files(start)))
    writeFileSync(`${shellFolder(folder)}/${name}`, JSON.stringify(content), { mode: 0o600 });

  const env = sessionEnvironment(session, (callers) => ({
    ...preset.env(start, callers),
    ...(skills && skillsVariable && { [skillsVariable]: skills }),
  }));
  const plain = { file, args, env, cwd };
  const program =
    sandbox?.wrap(plain, undefined, hasOwnTools(session) ? ownToolsFiles(session) : {}) ?? plain;
  checkSize(program);
  return { ...program, rows: 0, cols: 0 };
}
