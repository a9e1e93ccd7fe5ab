// Describes an agent's queue of follow-ups. Separate from the schemas, so that clients can import it
// without loading zod.
import type { QueuePause } from './agent-methods.js';

const CAUSES: Record<QueuePause['reason'], string> = {
  cancelled: 'a turn was cancelled',
  failed: 'a turn failed',
  cut_short: 'a turn was cut short',
  denied: 'a request was denied',
};

/** Completes "The queue is paused because…". */
export function describePause(pausedBy: QueuePause | undefined): string {
  return pausedBy ? CAUSES[pausedBy.reason] : 'a turn did not complete or a request was denied';
}

export function describeDropped(count: number): string {
  return `${count} queued ${count === 1 ? 'follow-up was' : 'follow-ups were'} dropped`;
}
