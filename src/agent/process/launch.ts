// Builds the command line, environment and files for an agent's process, from the current settings.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Program } from '../../keeper/wire.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Failure } from '../../protocol/agent.js';
import { readCallerEnvironment, callerEnvironmentPath } from '../../store/caller-environment.js';
import { findProgram } from '../../system/find-program.js';
import { realPath } from '../../system/paths.js';
import { installationEnvironment } from '../../session/installation-environment.js';
import { baseEnvironment } from '../../session/base-environment.js';
import { checkSize } from '../../terminal/process/launch-plan.js';
import { shellDirectory } from '../../store/layout.js';
import { requireStartDirectory } from '../../config/session-roots.js';
import type { AgentSession } from '../agent-session.js';
import { definitionOf } from './catalog.js';
import {
  hasOwnTools,
  ownToolsFiles,
  pinsForLaunch,
  serversForLaunch,
} from '../extensions/servers.js';
import type { AgentLaunch, LaunchContext } from '../adapters/adapter.js';
import { ADAPTERS } from '../adapters/registry.js';
import type { AgentState } from '../core/state.js';
import { projectDirs } from '../policy/trust.js';
import { agentSees, listAgentFiles, readAgentFile } from './agent-files.js';

const ADAPTER_DIRECTORY = 'adapter';

function adapterDirectory(directory: string): string {
  return `${shellDirectory(directory)}/${ADAPTER_DIRECTORY}`;
}

/** Erases the caller's environment and the adapter's files, either of which may hold secrets. */
export function eraseSecrets(directory: string): void {
  rmSync(adapterDirectory(directory), { recursive: true, force: true });
  rmSync(callerEnvironmentPath(directory), { force: true });
}

/** The agent's environment without its adapter's variables. MCP servers inherit it. */
export function sessionEnvironment(session: AgentSession): Record<string, string> {
  const { id, directory, description, host, setup, sandbox } = session;
  const env = {
    ...baseEnvironment(id, description.cwd, sandbox !== undefined),
    ...readCallerEnvironment(directory),
    ...definitionOf(setup.agentId, host.settings).env,
  };
  return {
    ...env,
    ...(!sandbox && installationEnvironment(host.settings, session.owner, env)),
    // Marks every descendant process, so that all can be found and killed with the agent.
    HOLDFAST_SESSION: id,
  };
}

function argsOf({ setup, host }: AgentSession): string[] {
  const { args } = definitionOf(setup.agentId, host.settings);
  return args ?? (setup.preset ? ADAPTERS[setup.preset].args : []);
}

/** The adapter's input for the current process. */
export function adapterStart(session: AgentSession, { launched }: AgentState): LaunchContext {
  return {
    directory: `${session.toolset.seenDirectory}/${ADAPTER_DIRECTORY}`,
    cwd: session.description.cwd,
    args: argsOf(session),
    projectDirs: projectDirs(session),
    skills: session.toolset.laidOutSkills,
    skillNames: session.toolset.laidOutSkillNames,
    servers: serversForLaunch(session),
    requirements: launched?.askFor ?? [],
    trusted: launched?.trusted ?? false,
    env: sessionEnvironment(session),
    readFile: (path) => readAgentFile(session, path),
    exists: (path) => agentSees(session, path),
    listDirectory: (path) => listAgentFiles(session, path),
  };
}

/** The adapter's additions to the current process's launch. */
export function adapterLaunch(
  session: AgentSession,
  state: AgentState = session.stored,
): AgentLaunch {
  const preset = state.launched?.preset;
  return preset ? ADAPTERS[preset].launch(adapterStart(session, state)) : {};
}

export function launchFailure({ code, message }: HoldfastError): Failure {
  return { code: code === 'forbidden' ? 'unsafe' : 'agent_missing', message };
}

/**
 * The params for opening the agent's session that may hold secrets, and so are kept out of the journal.
 */
export function openingParams(session: AgentSession): object {
  const { servers = serversForLaunch(session), sessionMeta } = adapterLaunch(session);
  return { mcpServers: servers, _meta: sessionMeta };
}

function writeAdapterFiles(directory: string, { files = {} }: AgentLaunch): void {
  rmSync(adapterDirectory(directory), { recursive: true, force: true });
  mkdirSync(adapterDirectory(directory), { mode: 0o700 });
  for (const [name, content] of Object.entries(files)) {
    const path = `${adapterDirectory(directory)}/${name}`;
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(path, content, { mode: content.startsWith('#!') ? 0o700 : 0o600 });
  }
}

export function planAgent(session: AgentSession): Program {
  const { directory, description, host, setup, sandbox, toolset, stored } = session;
  const { command, skillsVariable } = definitionOf(setup.agentId, host.settings);
  const workplace = sandbox ? description.cwd : requireStartDirectory(description.cwd);
  const cwd = stored.launched?.probe ? `${toolset.seenDirectory}/${ADAPTER_DIRECTORY}` : workplace;
  // Use the supervisor's PATH, so that a caller can't change which program an agent id runs.
  const file = findProgram(command, process.env.PATH);
  if (!file) {
    const where = command.includes('/')
      ? 'is not an executable file'
      : "is not on the supervisor's PATH";
    throw new HoldfastError('startup_failed', `The agent's program ${quote(command)} ${where}.`);
  }
  if (sandbox && !sandbox.view.exists(file))
    throw new HoldfastError(
      'startup_failed',
      `The sandbox does not see ${quote(file)}${realPath(file) === file ? '' : `, a link to ${quote(realPath(file))}`}. Add where it is installed to the profile's "read".`,
    );
  mkdirSync(shellDirectory(directory), { recursive: true, mode: 0o700 });
  toolset.layOutSkills(pinsForLaunch(stored));
  const launch = adapterLaunch(session);
  writeAdapterFiles(directory, launch);
  const skills = toolset.laidOutSkills;
  const env = {
    ...sessionEnvironment(session),
    ...(skills && skillsVariable && { [skillsVariable]: skills }),
    ...launch.env,
    ...(cwd !== workplace && { PWD: cwd }),
  };
  const plain = { file, args: [...argsOf(session), ...(launch.args ?? [])], env, cwd };
  const program =
    sandbox?.wrap(plain, undefined, hasOwnTools(session) ? ownToolsFiles(session) : {}) ?? plain;
  checkSize(program);
  return { ...program, rows: 0, cols: 0 };
}
