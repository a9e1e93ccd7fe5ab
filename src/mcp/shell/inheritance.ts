// The directory and the variables that a new session takes from a shell: one that it replaces, or the client's own.
import { basename } from 'node:path';
import { ofKind, type TerminalHandle } from '../../client/session-handle.js';
import { HoldfastError } from '../../protocol/errors.js';
import {
  DEFAULT_SESSION,
  inheritedFrom,
  inheritableEnv,
  type Inheritance,
} from '../../protocol/own-tools.js';
import { collectEarlierOutput } from '../results/session-update.js';
import type { Project, StartParams } from '../project/project.js';
import type { ReportLine } from '../results/report.js';
import type { McpToolCall } from '../tool.js';

/** For start-up files, after which a command goes ahead without what they would have added. */
const START_UP_MS = 10_000;

/** A shell that was started only to be asked ends by itself if this process dies meanwhile. */
const SCRATCH_SHELL_MS = 60_000;

/** Returns nothing for a shell that was closed, which is how to get a fresh one, or that can't be asked. */
export async function environmentOf(
  { project: { memory }, signal }: McpToolCall,
  shell: TerminalHandle,
): Promise<Inheritance | undefined> {
  const { lifecycle, command, nextActions } = shell.facts;
  if (lifecycle === 'closed' || command !== undefined) return undefined;
  if (memory.lastEnvironment?.sessionId === shell.id) return memory.lastEnvironment.environment;
  if (!nextActions.includes('terminal.environment')) return undefined;
  const environment = await shell.call('terminal.environment', {}, { signal });
  if (lifecycle === 'exited' || lifecycle === 'lost')
    memory.lastEnvironment = { sessionId: shell.id, environment };
  return environment;
}

/** What the caller gave wins over what is inherited. */
export function withInheritance(
  project: Project,
  given: StartParams,
  shell: TerminalHandle | undefined,
  { cwd, env }: Partial<Inheritance>,
): StartParams {
  if (project.hosted) {
    // The supervisor takes no variables on trust from an agent, so it looks them up itself.
    const inherit = shell && (cwd ?? env) ? { inherit: shell.id } : {};
    return { ...given, ...(given.cwd !== undefined && project.placeOf(given.cwd)), ...inherit };
  }
  const place = project.placeOf(given.cwd ?? cwd);
  const placed = { ...given, ...place, node: (cwd ?? env) ? shell?.facts.node : undefined };
  if (!env) return placed;
  const variables = inheritableEnv(env);
  // A shell of another kind has start-up files of its own, which must get their say.
  const isOtherShell =
    given.command === undefined &&
    !given.sandbox &&
    basename(given.shell ?? 'bash') !== basename(shell?.facts.shell ?? '');
  return isOtherShell
    ? { ...placed, callerEnv: variables }
    : { ...placed, callerEnv: undefined, onlyEnv: true, env: { ...variables, ...given.env } };
}

/** After a restart of the supervisor, only the shell's next prompt tells its variables. */
async function refreshed(
  call: McpToolCall,
  shell: TerminalHandle,
  maxBytes: number,
): Promise<Inheritance | undefined> {
  const told = call.project.told(shell);
  const earlier = await collectEarlierOutput(call, shell, maxBytes);
  if (earlier) call.note(`${DEFAULT_SESSION} has printed: ${earlier}`);
  const { range } = await shell.exec({ command: '', timeoutMs: call.timeLeft(START_UP_MS) }, call);
  told.cursor = Math.max(told.cursor, range.end);
  await shell.wait(
    { kind: 'prompt' },
    { timeoutMs: call.timeLeft(START_UP_MS), signal: call.signal },
  );
  return environmentOf(call, shell);
}

/** What .bashrc and its like export. Only an interactive shell reads those, and a command's shell is not one. */
async function startUpVariables(
  call: McpToolCall,
  { cwd, callerEnv, umask, node, shell }: StartParams,
): Promise<Inheritance['env']> {
  // It takes no signal, so that there is always a session to delete.
  const scratch = await call.project.client.start({
    ...{ cwd, callerEnv, umask, node, shell },
    keepEnvironment: true,
    maxRuntimeMs: SCRATCH_SHELL_MS,
  });
  try {
    const waiting = { timeoutMs: START_UP_MS, signal: call.signal };
    await scratch.wait([{ kind: 'prompt' }, { kind: 'input' }], waiting);
    return (await scratch.call('terminal.environment', {}, call)).env;
  } finally {
    await scratch.close({ policy: 'force' });
    await scratch.delete();
  }
}

function unlessRefused(error: unknown): undefined {
  if (error instanceof HoldfastError) return undefined;
  throw error;
}

/** The params of the tool `start`, with the directory and the variables of the client's shell. */
export async function inheritFromOwnShell(
  call: McpToolCall,
  given: StartParams,
  maxBytes: number,
): Promise<{ params: StartParams; inheritedCwd?: string; note: ReportLine }> {
  const { project, signal } = call;
  const found = await project.find(DEFAULT_SESSION, signal);
  const shell = found?.facts.kind === 'terminal' ? ofKind(found, 'terminal') : undefined;
  let present = shell && (await environmentOf(call, shell));
  if (shell?.facts.activity.state === 'prompt' && present && !present.env && !project.hosted)
    present = (await refreshed(call, shell, maxBytes).catch(unlessRefused)) ?? present;
  // A hosted agent's tasks are in its sandbox, if it has one, without asking for that.
  const target = project.hosted ? { sandbox: given.sandbox ?? shell?.facts.sandbox } : given;
  const inherited = shell && present ? inheritedFrom(shell.facts, present, target) : {};
  let params = withInheritance(project, given, shell, inherited);
  if (given.command !== undefined && !inherited.env && !given.sandbox && !project.hosted) {
    // If it is refused, the start itself says why.
    const env = await startUpVariables(call, params).catch(unlessRefused);
    params = withInheritance(project, given, shell, { ...inherited, env });
    if (!env)
      call.note('it lacks what .bashrc and its like export, since no shell could report that');
  }
  const why = present?.env ? "which don't cross the edge of a sandbox" : 'which are not known now';
  return {
    params,
    inheritedCwd: given.cwd === undefined ? inherited.cwd : undefined,
    note: present && !inherited.env && `it lacks the variables of ${DEFAULT_SESSION}, ${why}`,
  };
}
