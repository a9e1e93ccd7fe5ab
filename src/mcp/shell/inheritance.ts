// Works out the directory and environment that a new session inherits, either from the shell that
// it replaces or from the client's own shell.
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

/** The time allowed for startup files. After that, the command starts without what they export. */
const STARTUP_TIMEOUT_MS = 10_000;

/** The maximum runtime of a scratch shell, so that it ends even if this process dies first. */
const SCRATCH_SHELL_MS = 60_000;

/**
 * Returns undefined for a program, for a shell that cannot report its environment, and for a closed
 * shell, since closing is how a client gets a fresh one.
 */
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

/** Merges inherited settings into start params. The caller's own params take precedence. */
export function withInheritance(
  project: Project,
  given: StartParams,
  shell: TerminalHandle | undefined,
  { cwd, env }: Partial<Inheritance>,
): StartParams {
  if (project.hosted) {
    // The supervisor does not trust an agent's environment, so it reads the shell's itself.
    const inherit = shell && (cwd ?? env) ? { inherit: shell.id } : {};
    return {
      ...given,
      ...(given.cwd !== undefined && project.startParamsFor(given.cwd)),
      ...inherit,
    };
  }
  const location = project.startParamsFor(given.cwd ?? cwd);
  const located = { ...given, ...location, node: (cwd ?? env) ? shell?.facts.node : undefined };
  if (!env) return located;
  const passedEnv = inheritableEnv(env);
  // A different kind of shell has its own startup files, which must be able to override.
  const isOtherShell =
    given.command === undefined &&
    !given.sandbox &&
    basename(given.shell ?? 'bash') !== basename(shell?.facts.shell ?? '');
  return isOtherShell
    ? { ...located, callerEnv: passedEnv }
    : { ...located, callerEnv: undefined, onlyEnv: true, env: { ...passedEnv, ...given.env } };
}

/**
 * Runs an empty command, since after a supervisor restart only a new prompt reports the
 * environment.
 */
async function refreshEnvironment(
  call: McpToolCall,
  shell: TerminalHandle,
  maxBytes: number,
): Promise<Inheritance | undefined> {
  const reported = call.project.reported(shell);
  const earlier = await collectEarlierOutput(call, shell, maxBytes);
  if (earlier) call.note(`${DEFAULT_SESSION} has printed: ${earlier}`);
  const { range } = await shell.exec(
    { command: '', timeoutMs: call.timeLeft(STARTUP_TIMEOUT_MS) },
    call,
  );
  reported.cursor = Math.max(reported.cursor, range.end);
  await shell.wait(
    { kind: 'prompt' },
    { timeoutMs: call.timeLeft(STARTUP_TIMEOUT_MS), signal: call.signal },
  );
  return environmentOf(call, shell);
}

/**
 * Reads what .bashrc and similar files export, from a scratch shell. Only interactive shells read
 * those files, and a `command` runs in a non-interactive one.
 */
async function startupEnvironment(
  call: McpToolCall,
  { cwd, callerEnv, umask, node, shell }: StartParams,
): Promise<Inheritance['env']> {
  // No abort signal, so that the start always returns a session for `finally` to delete.
  const scratch = await call.project.client.start({
    ...{ cwd, callerEnv, umask, node, shell },
    keepEnvironment: true,
    maxRuntimeMs: SCRATCH_SHELL_MS,
  });
  try {
    const waitOptions = { timeoutMs: STARTUP_TIMEOUT_MS, signal: call.signal };
    await scratch.wait([{ kind: 'prompt' }, { kind: 'input' }], waitOptions);
    return (await scratch.call('terminal.environment', {}, call)).env;
  } finally {
    await scratch.close({ policy: 'force' });
    await scratch.delete();
  }
}

function ignoreHoldfastError(error: unknown): undefined {
  if (error instanceof HoldfastError) return undefined;
  throw error;
}

/**
 * Returns the params for the `start` tool, with the directory and environment of the client's
 * shell.
 */
export async function inheritFromOwnShell(
  call: McpToolCall,
  given: StartParams,
  maxBytes: number,
): Promise<{ params: StartParams; inheritedCwd?: string; note: ReportLine }> {
  const { project, signal } = call;
  const found = await project.find(DEFAULT_SESSION, signal);
  const shell = found?.facts.kind === 'terminal' ? ofKind(found, 'terminal') : undefined;
  let current = shell && (await environmentOf(call, shell));
  if (shell?.facts.activity.state === 'prompt' && current && !current.env && !project.hosted)
    current =
      (await refreshEnvironment(call, shell, maxBytes).catch(ignoreHoldfastError)) ?? current;
  // A hosted agent's tasks run in the agent's sandbox even when they name none.
  const target = project.hosted ? { sandbox: given.sandbox ?? shell?.facts.sandbox } : given;
  const inherited = shell && current ? inheritedFrom(shell.facts, current, target) : {};
  let params = withInheritance(project, given, shell, inherited);
  if (given.command !== undefined && !inherited.env && !given.sandbox && !project.hosted) {
    // If the scratch shell is rejected, the real start will be too, and reports why.
    const env = await startupEnvironment(call, params).catch(ignoreHoldfastError);
    params = withInheritance(project, given, shell, { ...inherited, env });
    if (!env) call.note('it lacks what .bashrc and similar files export: no shell could report it');
  }
  const why = current?.env ? "which don't cross a sandbox boundary" : 'which are not known now';
  return {
    params,
    inheritedCwd: given.cwd === undefined ? inherited.cwd : undefined,
    note: current && !inherited.env && `it lacks the variables of ${DEFAULT_SESSION}, ${why}`,
  };
}
