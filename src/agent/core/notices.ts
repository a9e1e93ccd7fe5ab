// What the user is told beside the conversation: the agent's warnings, and messages that fit nowhere else.
import { hashOf } from '../../system/hash.js';
import { headOf } from '../../system/truncate-text.js';
import type { Step } from './step.js';
import { redacted } from '../extensions/servers.js';

const NOTICE_LENGTH = 4096;
const UNEXPECTED_LENGTH = 500;

/** Of one process, so that a flood of them does not push the conversation out of the journal. */
const MAX_UNEXPECTED = 64;

export function emitNotice(step: Step, level: 'info' | 'warning' | 'error', whole: string): void {
  const text = headOf(redacted(step.session, whole).trim(), NOTICE_LENGTH);
  if (!text) return;
  // A notice in the middle of a message does not split it.
  const itemId = `notice_${step.session.journal.lastSeq + step.events.length + 1}`;
  step.emit({ type: 'notice', data: { itemId, level, text } });
}

/** Tells of a message that Holdfast has no use for, once for each `subject`. */
export function reportUnexpected(step: Step, what: string, subject = '', details?: unknown): void {
  const { process } = step.state;
  const { oddities = [] } = process ?? {};
  if (oddities.length > MAX_UNEXPECTED) return;
  const key = hashOf(`${what} ${subject}`).slice(0, 12);
  if (oddities.includes(key)) return;
  step.set({ process: { ...process, oddities: [...oddities, key] } });
  if (oddities.length === MAX_UNEXPECTED)
    return emitNotice(
      step,
      'warning',
      `The agent has sent over ${MAX_UNEXPECTED} messages that Holdfast does not understand. Further ones are not shown.`,
    );
  const whole = details === undefined ? subject : `${subject} ${JSON.stringify(details)}`;
  const shown = headOf(redacted(step.session, whole), UNEXPECTED_LENGTH);
  emitNotice(step, 'info', `The agent ${what}: ${shown}`);
}
