// Waits until a shell can take an exec's command, for as long as that is worth it.
import type { Parsed } from '../../protocol/methods.js';
import { startTime } from '../../store/description.js';
import { steadyNow } from '../../system/clock.js';
import { platform } from '../../system/platform/index.js';
import type { ApplyContext } from '../../session/handler.js';
import { requireValid } from '../../session/validity.js';
import type { TerminalSession } from '../terminal-session.js';
import { busyError, notAShell } from './shell-errors.js';

type Exec = Parsed<'terminal.exec'>;

/** After input, as a Ctrl-C, the shell gets this long to come back to its prompt. */
const SETTLING_MS = 2000;

/** A prompt's mark mostly follows a command's end within this time, and spares asking the kernel. */
const PROMPT_MARK_MS = 5;

/** Later calls wait this long for an exec that is waiting for its shell, and then go ahead. */
const HOLD_ORDER_MS = 250;

export function placeOf(params: Exec): unknown {
  return params.idempotencyKey ?? params;
}

export function isFree(session: TerminalSession, params: Exec): boolean {
  const { nested } = params;
  const { shell, activity } = session;
  if (shell.commands.nested || !shell.queue.isTurnOf(placeOf(params))) return false;
  if (!nested || activity.showsPrompt) return activity.showsPrompt && shell.line.state === 'empty';
  const { state, secret } = activity.current;
  const reads = activity.isSampled && state !== 'busy' && !secret;
  return reads && shell.commands.own?.status !== 'sent' && shell.line.looksUntouched;
}

/** The shell's own editor is reading, though an Enter that it did not take as one may say otherwise. */
async function isEditing(session: TerminalSession): Promise<boolean> {
  const { shell, activity, stored, program } = session;
  if (activity.showsPrompt) return true;
  if (!shell.hasKeys || stored.typed.continued || !activity.awaitsInput) return false;
  const op = stored.lastOp;
  const alone = (await program.foregroundJob()).every(({ pid }) => pid === program.pid);
  return alone && op === stored.lastOp && shell.hasKeys;
}

/** Until when it is worth waiting for a shell that is not free. */
function patience(session: TerminalSession, { nested, queue }: Exec): number {
  const { shell, activity, stored, description } = session;
  const { phase } = shell.state;
  if (queue) return Infinity;
  if (phase !== 'running' && shell.line.state && shell.line.state !== 'empty') return 0;
  // A relay, such as a tmux that a start-up file began, may never give the terminal back.
  const relayed = platform.hasProc && activity.isSampled && activity.current.state === 'unknown';
  const drawingPrompt = (phase === 'starting' || phase === 'returning') && !activity.isAsking;
  if (drawingPrompt && !relayed && !stored.typed.entered) return Infinity;
  const undisturbed = shell.commands.own?.op !== undefined && !shell.doubted;
  return undisturbed && !nested
    ? 0
    : Math.max(activity.invalidatedAt, startTime(description)) + SETTLING_MS;
}

export async function whenFree(
  session: TerminalSession,
  params: Exec,
  call: ApplyContext,
): Promise<void> {
  const { activity, shell, description } = session;
  const { nested = false } = params;
  const begunAt = steadyNow();
  const settled = begunAt > startTime(description) + SETTLING_MS;
  if (!nested && !description.hooked && !shell.kind && settled) throw notAShell(session);
  if (shell.state.phase === 'returning' && !shell.doubted) {
    await session.changed.wait(PROMPT_MARK_MS, call.signal);
    if (isFree(session, params)) return;
  }
  const unwatch = activity.watch();
  const passing = setTimeout(call.releaseQueue, params.queue ? 0 : HOLD_ORDER_MS);
  try {
    await activity.refresh();
    for (let checks = 0; !isFree(session, params);) {
      requireValid(session, 'terminal.exec');
      const isTurn = shell.queue.isTurnOf(placeOf(params));
      const mayCheck = !shell.line.state && !shell.commands.own && isTurn;
      const late = steadyNow() >= begunAt + params.timeoutMs || call.signal?.aborted;
      // One check is made even with no time to wait.
      if (mayCheck && !(late && checks > 0) && (await isEditing(session))) {
        session.lease.require(params.caller);
        checks++;
        await shell.line.check();
        if (!shell.line.state || shell.line.state === 'empty') await activity.refresh();
        continue;
      }
      const left = Math.min(begunAt + params.timeoutMs, patience(session, params)) - steadyNow();
      if (left <= 0 || call.signal?.aborted) throw await busyError(session, { nested, isTurn });
      await session.changed.wait(Math.min(left, HOLD_ORDER_MS), call.signal);
    }
  } finally {
    clearTimeout(passing);
    unwatch();
  }
}
