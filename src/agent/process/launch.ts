// Builds the command line, environment and files for an agent's process, from the current settings.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { requireStartDirectory } from '../../config/session-roots.js';
import type { Program } from '../../keeper/wire.js';
import type { Failure } from '../../protocol/agent.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import { baseEnvironment } from '../../session/base-environment.js';
import { installationEnvironment } from '../../session/installation-environment.js';
import { callerEnvironmentPath, readCallerEnvironment } from '../../store/caller-environment.js';
import { shellDirectory } from '../../store/layout.js';
import { findProgram } from '../../system/find-program.js';
import { realPath } from '../../system/paths.js';
import { checkSize } from '../../terminal/process/launch-plan.js';
import type { AgentLaunch, LaunchContext } from '../adapters/adapter.js';
import { ADAPTERS } from '../adapters/registry.js';
import type { AgentContext } from '../core/context.js';
import type { AgentState } from '../core/state.js';
import {
  hasOwnTools,
  ownToolsFiles,
  pinsForLaunch,
  serversForLaunch,
} from '../extensions/servers.js';
import { projectDirs } from '../policy/trust.js';
import { agentSees, listAgentFiles, readAgentFile } from './agent-files.js';
import { definitionOf } from './catalog.js';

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
export function sessionEnvironment(agent: AgentContext): Record<string, string> {
  const { id, owner, directory } = agent.store;
  const { settings, setup, sandbox } = agent;
  const env = {
    ...baseEnvironment(id, agent.cwd, sandbox !== undefined),
    ...readCallerEnvironment(directory),
    ...definitionOf(setup.agentId, settings).env,
  };
  return {
    ...env,
    ...(!sandbox && installationEnvironment(settings, owner, env)),
    // Marks every descendant process, so that all can be found and killed with the agent.
    HOLDFAST_SESSION: id,
  };
}

function argsOf({ setup, settings }: AgentContext): string[] {
  const { args } = definitionOf(setup.agentId, settings);
  return args ?? (setup.preset ? ADAPTERS[setup.preset].args : []);
}

/** The adapter's input for the current process. */
export function adapterStart(agent: AgentContext, { launched }: AgentState): LaunchContext {
  return {
    directory: `${agent.toolset.visibleDirectory}/${ADAPTER_DIRECTORY}`,
    cwd: agent.cwd,
    args: argsOf(agent),
    projectDirs: projectDirs(agent),
    skills: agent.toolset.laidOutSkills,
    skillNames: agent.toolset.laidOutSkillNames,
    servers: serversForLaunch(agent),
    requirements: launched?.askFor ?? [],
    trusted: launched?.trusted ?? false,
    env: sessionEnvironment(agent),
    readFile: (path) => readAgentFile(agent, path),
    exists: (path) => agentSees(agent, path),
    listDirectory: (path) => listAgentFiles(agent, path),
  };
}

/** The adapter's additions to the current process's launch. */
export function adapterLaunch(
  agent: AgentContext,
  state: AgentState = agent.store.state,
): AgentLaunch {
  const preset = state.launched?.preset;
  return preset ? ADAPTERS[preset].launch(adapterStart(agent, state)) : {};
}

export function launchFailure({ code, message }: HoldfastError): Failure {
  return { code: code === 'forbidden' ? 'unsafe' : 'agent_missing', message };
}

/** The params for opening the agent's session that may hold secrets, and so are kept out of the journal. */
export function openingParams(agent: AgentContext): object {
  const { servers = serversForLaunch(agent), sessionMeta } = adapterLaunch(agent);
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

/** Writes the skills and the adapter's files, and returns the program for the keeper to spawn. */
export function planAgent(agent: AgentContext): Program {
  const { directory, state } = agent.store;
  const { settings, setup, sandbox, toolset } = agent;
  const { command, skillsVariable } = definitionOf(setup.agentId, settings);
  const startDirectory = sandbox ? agent.cwd : requireStartDirectory(agent.cwd);
  const cwd = state.launched?.probe
    ? `${toolset.visibleDirectory}/${ADAPTER_DIRECTORY}`
    : startDirectory;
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
      `The sandbox can't see ${quote(file)}${realPath(file) === file ? '' : `, a link to ${quote(realPath(file))}`}. Add its installation directory to the profile's "read" list.`,
    );
  mkdirSync(shellDirectory(directory), { recursive: true, mode: 0o700 });
  toolset.layOutSkills(pinsForLaunch(state));
  const launch = adapterLaunch(agent);
  writeAdapterFiles(directory, launch);
  const skills = toolset.laidOutSkills;
  const env = {
    ...sessionEnvironment(agent),
    ...(skills && skillsVariable && { [skillsVariable]: skills }),
    ...launch.env,
    ...(cwd !== startDirectory && { PWD: cwd }),
  };
  const unwrapped = { file, args: [...argsOf(agent), ...(launch.args ?? [])], env, cwd };
  const program =
    sandbox?.wrap(unwrapped, undefined, hasOwnTools(agent) ? ownToolsFiles(agent) : {}) ??
    unwrapped;
  checkSize(program);
  return { ...program, rows: 0, cols: 0 };
}
