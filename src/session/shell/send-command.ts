// `terminal.exec`'s effect: makes sure that the shell is free, and types the command's trigger.
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Parsed } from '../../protocol/methods.js';
import { DIALECTS } from '../../terminal/shell/dialects.js';
import { nestedInput } from '../../terminal/shell/nested.js';
import { NOTHING_TYPED } from '../../terminal/shell/typed-input.js';
import { isEnding, readArguments, readStat } from '../../system/process-identity.js';
import { within } from '../../system/timers.js';
import type { Acting, Proof } from '../handler.js';
import { operate, reachKeeper } from '../keeper-operation.js';
import { keeperAway } from '../process-link.js';
import { requireValid } from '../refusal.js';
import type { TerminalSession } from '../terminal-session.js';
import { commandRows, newCommand } from './command-history.js';

type Exec = Parsed<'terminal.exec'>;

/** After input, as a Ctrl-C, the shell gets this long to come back to its prompt. */
const SETTLING_MS = 2000;

/** Later calls wait this long for an exec that is waiting for its shell, and then go ahead. */
const HOLD_ORDER_MS = 250;

/** Even with no time to wait, a keeper gets this long to refuse the trigger. */
const KEEPER_MS = 250;

function isFree({ shell, activity, stored }: TerminalSession, nested: boolean): boolean {
  if (stored.typed.chars > 0 || shell.commands.nested) return false;
  if (!nested) return activity.showsPrompt;
  const { state, secret } = activity.current;
  return shell.commands.own?.status !== 'sent' && activity.isSampled && state !== 'busy' && !secret;
}

/** Until when it is worth waiting for a shell that is not free. */
function patience(
  { shell, activity, stored, description }: TerminalSession,
  nested: boolean,
): number {
  const { phase } = shell.state;
  if (stored.typed.chars > 0) return 0;
  const drawingPrompt = (phase === 'starting' || phase === 'returning') && !activity.isAsking;
  if (drawingPrompt && !stored.typed.entered) return Infinity;
  const undisturbed = shell.commands.own?.op !== undefined && !shell.doubted;
  return undisturbed && !nested
    ? 0
    : Math.max(activity.disturbedAt, description.createdAt) + SETTLING_MS;
}

async function busyError(session: TerminalSession, nested: boolean): Promise<HoldfastError> {
  const { shell, stored, program, activity } = session;
  const busy = (message: string, details?: Record<string, unknown>): HoldfastError =>
    new HoldfastError('terminal_busy', message, details);
  const running = shell.commands.nested ?? (nested ? undefined : shell.commands.own);
  if (running) {
    const { commandId, command } = running;
    const named = command ? quote(command) : 'a typed command';
    return busy(
      `The shell is running ${named}. Wait for it by its commandId, ${commandId}, or interrupt it.`,
      { commandId, command },
    );
  }
  if (stored.typed.chars > 0)
    return busy('Half a line is typed at the prompt. Finish it, or clear it with Ctrl-C.');
  if (!nested && !shell.kind) return notAShell(session);
  // By its marks it is free, and only the look that would confirm that is missing.
  if (!nested && shell.ready && !activity.isSampled) return keeperAway();
  const job = (await program.foregroundJob()).find((each) => each.pid !== program.pid);
  const command = job && (readArguments(job.pid)?.join(' ') || job.name);
  if (command)
    return busy(`The shell is running ${quote(command)}. Wait for it, or interrupt it.`, {
      command,
    });
  if (activity.current.state === 'needs_input') {
    return busy(
      'The shell is asking something, or waits for the rest of a typed command. Answer it, or send Ctrl-C.',
    );
  }
  return busy('The shell has not come to its prompt. Wait for that, or send Ctrl-C.');
}

function notAShell({ program }: TerminalSession): HoldfastError {
  // It has yet to run its program, or has just ended and its keeper has not said so.
  if (readStat(program.pid)?.onlyForked || isEnding(program.pid)) return keeperAway();
  return new HoldfastError(
    'unsupported',
    'The session is not an interactive bash, zsh, fish or sh. Start one with neither argv nor command, ' +
      'or give nested if a POSIX shell runs inside it.',
  );
}

async function whenFree(session: TerminalSession, params: Exec, call: Acting): Promise<void> {
  const { activity, shell, description } = session;
  const nested = params.nested ?? false;
  const begunAt = Date.now();
  if (
    !nested &&
    !description.hooked &&
    !shell.kind &&
    begunAt > description.createdAt + SETTLING_MS
  )
    throw notAShell(session);
  const unwatch = activity.watch();
  try {
    await activity.refresh();
    while (!isFree(session, nested)) {
      requireValid(session, 'terminal.exec');
      const now = Date.now();
      const left = Math.min(begunAt + params.timeoutMs, patience(session, nested)) - now;
      if (left <= 0 || call.signal?.aborted) throw await busyError(session, nested);
      if (now >= begunAt + HOLD_ORDER_MS) call.pass();
      await session.changed.next(Math.min(left, HOLD_ORDER_MS), call.signal);
    }
  } finally {
    unwatch();
  }
}

export async function sendCommand(
  session: TerminalSession,
  params: Exec,
  call: Acting,
): Promise<Proof> {
  const { link, shell, stored, output, description } = session;
  const { command: text = '', nested = false, subshell = false } = params;
  session.lease.require(params.caller);
  // Another call may take the shell between the wait's end and this one's going on.
  while (!link.attached || !isFree(session, nested)) {
    await reachKeeper(session, 'terminal.exec');
    await whenFree(session, params, call);
    requireValid(session, 'terminal.exec');
    session.lease.require(params.caller);
  }
  const cursor = output.logs.stdout.end;
  const caller = session.callerOf(params.caller);
  const record = newCommand(text, { status: 'sent', start: cursor, op: stored.lastOp + 1, caller });
  const { commandId } = record;
  const how = { commandId, subshell, noInput: params.stdin === 'null' };
  let input: string;
  if (nested) input = nestedInput(text, description.markKey ?? '', how);
  else {
    const { kind } = shell;
    if (!kind) throw notAShell(session);
    // Keys that a program left unread, and answers to its queries, may lie on the line.
    input = shell.doubted ? DIALECTS[kind].wipe : '';
    input += shell.commands.files.prepare(kind, text, {
      ...how,
      hooked: shell.state.phase === 'prompt',
    });
  }
  const slot = nested
    ? { nested: commandId }
    : ({ phase: 'running', running: commandId, image: shell.image } as const);
  const queueLimit = session.host.settings['limits.inputQueue'];
  const typing = operate(
    session,
    'terminal.exec',
    { type: 'write', parts: [Buffer.from(input)], queueLimit },
    call,
    {
      proof: { commandId },
      rows: commandRows(session, record),
      set: {
        shell: { ...shell.state, ...slot, markedTo: output.scanned },
        typed: NOTHING_TYPED,
        question: null,
        lastWrite: { cursor, at: Date.now(), lineBytes: 0 },
      },
      onStored() {
        shell.triggered({ nested });
        shell.commands.review();
      },
    },
  );
  // With a keeper that has stalled, the command is `running` until more is known.
  return (await within(Math.max(params.timeoutMs, KEEPER_MS), typing)) ?? { commandId };
}
