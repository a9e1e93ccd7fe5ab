// Decides, from a session's events, what the session has done that nobody has seen. The result is
// stored in the same journal record as the events, so a session from before the inbox has none.
import { detailOf } from '../../protocol/inbox-items.js';
import type { Unseen } from '../../protocol/inbox.js';
import type { SessionEvent } from '../../protocol/session.js';
import { isCutShort } from '../../protocol/stop-reasons.js';

/** Whoever typed has seen what happens within this long. */
export const WATCHED_MS = 2000;

export interface UnseenContext {
  /** A task's results go to its parent agent. */
  isTask: boolean;
  /** What a close interrupts is not a result. */
  isClosing: boolean;
  terminal?: {
    msSinceInput(): number;
    commandText(commandId: string): string | undefined;
  };
}

type Report = Omit<Unseen, 'seq' | 'at'>;

export const NOTHING: readonly Unseen[] = [];

export function isResult({ kind }: Pick<Unseen, 'kind'>): boolean {
  return kind === 'failure' || kind === 'finished';
}

function turnSummary(stopReason: string): string {
  if (isCutShort(stopReason)) return 'Cut short';
  if (stopReason === 'refusal') return 'Refused';
  return stopReason === 'end_turn' ? 'Done' : 'Stopped';
}

function reportOf(event: SessionEvent, { terminal }: UnseenContext): Report | undefined {
  const { turnId } = event;
  switch (event.type) {
    case 'exited': {
      const { exitCode, signal } = event.data;
      const kind = exitCode === 0 ? 'finished' : 'failure';
      return { kind, summary: signal ?? `Exited ${exitCode}`, exitCode };
    }
    case 'lost':
      return { kind: 'failure', summary: 'Lost' };
    case 'command_finished': {
      const { commandId, exitCode, durationMs } = event.data;
      if (!terminal || Math.min(durationMs, terminal.msSinceInput()) < WATCHED_MS) return undefined;
      const summary = exitCode === undefined ? 'Command ended' : `Command exited ${exitCode}`;
      const detail = detailOf(terminal.commandText(commandId));
      return { kind: 'finished', summary, detail, exitCode, commandId };
    }
    case 'completed':
      return { kind: 'finished', summary: turnSummary(event.data.stopReason), turnId };
    case 'failed':
      return { kind: 'failure', summary: 'Failed', detail: detailOf(event.data.message), turnId };
    case 'cancelled': {
      // Without a code, somebody asked for the cancel.
      const { code, message } = event.data;
      if (!code) return undefined;
      return { kind: 'failure', summary: 'Cancelled', detail: detailOf(message), turnId };
    }
    case 'runtime_failed':
      // During a turn, the turn's end reports the failure.
      if (turnId) return undefined;
      return { kind: 'failure', summary: 'Failed', detail: detailOf(event.data.message) };
    case 'agent_state': {
      const { agentId, turnFinished } = event.data;
      return turnFinished && { kind: 'finished', summary: `${agentId} finished a turn` };
    }
    case 'notification': {
      const { source, title, text, afterInput } = event.data;
      if (afterInput) return undefined;
      const summary = source === 'bell' ? 'Rang the bell' : 'Notification';
      const detail = detailOf([title, text].filter(Boolean).join(': '));
      return { kind: 'notification', summary, detail };
    }
    default:
      return undefined;
  }
}

/** Whether the event shows that somebody has moved on from `earlier`. */
function outdates(event: SessionEvent, earlier: Unseen): boolean {
  switch (event.type) {
    case 'closed':
      return true;
    case 'command_started':
    case 'accepted':
    case 'agent_started':
      return isResult(earlier);
    case 'agent_state':
      return !isResult(earlier) || event.data.state === 'working' || event.data.state === 'blocked';
    default:
      return false;
  }
}

/** Keeps one result, and one of each other kind. Returns `current` itself if nothing changes. */
export function unseenAfter(
  current: readonly Unseen[],
  event: SessionEvent,
  context: UnseenContext,
): readonly Unseen[] {
  const report = context.isTask || context.isClosing ? undefined : reportOf(event, context);
  if (!report && current.length === 0) return current;
  const isReplaced = (earlier: Unseen): boolean =>
    report !== undefined && (isResult(report) ? isResult(earlier) : earlier.kind === report.kind);
  const kept = current.filter((earlier) => !isReplaced(earlier) && !outdates(event, earlier));
  if (report) return [...kept, { seq: event.seq, at: event.at, ...report }];
  return kept.length === current.length ? current : kept;
}
