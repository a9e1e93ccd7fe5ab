// The `exec` tool: runs a command in a persistent shell, which it starts if necessary.
import * as z from 'zod';
import type { SessionParams } from '../../client/session-handle.js';
import type { Condition } from '../../protocol/conditions.js';
import { DEFAULT_TIMEOUT_MS } from '../../protocol/defaults.js';
import { HoldfastError } from '../../protocol/errors.js';
import { isFinished } from '../../protocol/lifecycle.js';
import type { Result } from '../../protocol/methods.js';
import { steadyNow } from '../../system/clock.js';
import { createUndo } from '../project/client-memory.js';
import { environmentOf } from '../shell/inheritance.js';
import { outcomeNote, stateText } from '../results/session-state.js';
import {
  fullScreenView,
  updateShape,
  outputViewLines,
  type OutputView,
} from '../results/session-update.js';
import { withToolAdvice, runQueued, type ExecRun } from '../shell/queued-exec.js';
import { dataText, type ReportLine, type ToolReport } from '../results/report.js';
import {
  DESTRUCTIVE,
  MAX_WAIT_MS,
  maxBytes,
  milliseconds,
  session,
  tool,
  until,
  type McpToolCall,
} from '../tool.js';

const output = {
  session: z.string(),
  started: z.boolean().describe('This call started the shell.'),
  commandId: z.string(),
  status: z.enum(['finished', 'running', 'needs_input', 'stopped']),
  exitCode: z.number().optional(),
  secret: updateShape.secret,
  output: z.string(),
  earlier: z
    .string()
    .optional()
    .describe('What the session printed between the last call and this command.'),
  omitted: updateShape.omitted,
  screen: updateShape.screen,
  cursor: z.number(),
  cwd: z.string(),
};

async function waitForLast(
  call: McpToolCall,
  name: string,
  params: SessionParams<'terminal.exec'> & { timeoutMs: number },
): Promise<ExecRun> {
  // Wait for the queued calls first, since the last command may be one that has not started yet.
  const slot = call.project.memory.execQueues.join(name);
  await slot.waitForFront(call.timeLeft(params.timeoutMs), call.signal).finally(slot.leave);
  const shell = await call.project.terminal(name, call.signal);
  const { commands } = await shell.call('terminal.inspect', { maxEvents: 0 }, call);
  // Skip the empty commands that are run only to refresh the shell's environment.
  const commandId = commands.findLast(({ command, caller }) => command || !caller)?.commandId;
  if (!commandId)
    throw new HoldfastError(
      'not_found',
      'This shell has run no command to wait for. Give a command.',
    );
  const from = call.project.reported(shell).cursor;
  const result = await shell
    .exec({ ...params, commandId, from, timeoutMs: call.timeLeft(params.timeoutMs) }, call)
    .catch((error: unknown) => {
      throw withToolAdvice(error);
    });
  return { shell, started: false, result };
}

function statusNotes(
  { status, exitCode, durationMs, cwd, session: facts, outcome }: Result<'terminal.exec'>,
  conditions: Condition[] | undefined,
): ReportLine[] {
  const seconds = `${(durationMs / 1000).toFixed(1)} s`;
  const waitHint = 'call exec with no command to keep waiting';
  if (status === 'stopped') return ['the job was suspended: exec "fg" resumes it'];
  if (status === 'needs_input') return [`${stateText(facts)}. Answer with send, or ${waitHint}`];
  if (status === 'running') {
    return [
      outcome?.kind === 'condition_met' && outcomeNote(outcome, conditions),
      `still running after ${seconds}: ${waitHint}, or signal to interrupt it`,
    ];
  }
  const ended = isFinished(facts.lifecycle)
    ? '; the shell ended with it, and the next exec starts a new one'
    : `, in ${cwd}`;
  return [`exit code ${exitCode} after ${seconds}${ended}`];
}

async function report(
  call: McpToolCall,
  args: { session: string; maxBytes: number; until?: Condition[] },
  { shell, started, earlier, result }: ExecRun,
): Promise<ToolReport<z.input<z.ZodObject<typeof output>>>> {
  const { project } = call;
  const reported = project.reported(shell);
  const { commandId, status, exitCode, cwd, range } = result;
  const before = { ...reported };
  const isRunning = status === 'running' || status === 'needs_input';
  const view: OutputView =
    (isRunning && (await fullScreenView(call, shell, range.start, args.maxBytes))) || result;
  // The calls below are best effort: the command's result matters more, and each has a
  // fallback.
  const ignore = (): void => {};
  if (isFinished(result.session.lifecycle)) {
    project.memory.markEndReported(shell.id);
    await environmentOf(call, shell).catch(ignore);
  }
  // The exec only peeked, in case it was cancelled. This read advances the session's furthest read.
  if (range.end > 0)
    await shell.read({ format: 'raw', cursor: range.end - 1, maxBytes: 1 }, call).catch(ignore);
  // And this takes the result out of the owner's inbox.
  if (!isRunning && result.session.unseen)
    await shell.exec({ commandId, maxBytes: 1 }, call).catch(ignore);
  call.signal.throwIfAborted();
  Object.assign(reported, {
    cursor: Math.max(reported.cursor, range.end),
    commandId: isRunning ? commandId : undefined,
    leftRunningAt: reported.commandId === commandId ? reported.leftRunningAt : steadyNow(),
    cancelled: false,
    awaitsInput: status === 'needs_input',
  });
  call.onCancel(createUndo(reported, before));
  return {
    lines: [
      dataText(earlier && `[before this command]\n${earlier}\n[this command]`),
      ...outputViewLines(view),
      ...statusNotes(result, args.until),
    ],
    data: {
      ...{ session: args.session, started, commandId, status, exitCode, earlier },
      ...{ output: view.output, omitted: view.omitted, screen: view.screen, cwd },
      secret: result.session.activity.secret,
      cursor: reported.cursor,
    },
  };
}

export const exec = tool({
  title: 'Run a shell command',
  description:
    'Runs a command in a persistent shell, started if needed; returns its output and exit code. Directory, variables and ' +
    'functions persist. Returns early if it asks for input. If it is still running, call again with no command. ' +
    'Calls on one shell queue: name another session to run two at once. Use start for servers.',
  annotations: DESTRUCTIVE,
  input: {
    command: z.string().optional(),
    session: session.describe(
      'A name or id. main is your own shell; other names are shared in the project',
    ),
    cwd: z.string().min(1).optional().describe("For this command only, from the shell's directory"),
    timeoutMs: milliseconds
      .optional()
      .describe(`Default ${DEFAULT_TIMEOUT_MS}, max ${MAX_WAIT_MS}. A timeout kills nothing`),
    until: until.describe('Return early at any of these'),
    stdin: z.enum(['terminal', 'null']).optional(),
    subshell: z.boolean().optional().describe('Keep none of its changes'),
    nested: z.boolean().optional().describe('Run in the inner shell, after ssh or docker exec'),
    maxBytes,
  },
  output,
  async run(args, call) {
    const { session: name, command, stdin, cwd, subshell, nested } = args;
    const timeoutMs = args.timeoutMs ?? DEFAULT_TIMEOUT_MS;
    const common = { until: args.until, maxBytes: args.maxBytes, peek: true };
    if (command === undefined)
      return report(call, args, await waitForLast(call, name, { ...common, timeoutMs }));
    const request = { ...common, command, stdin, cwd, subshell, nested };
    const timing = { timeoutMs, isExplicit: args.timeoutMs !== undefined };
    return runQueued(call, name, request, timing, (run) => report(call, args, run));
  },
});
