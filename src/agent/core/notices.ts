// Emits `notice` events: the agent's warnings, and reports of messages that Holdfast can't use.
import { hashOf } from '../../system/hash.js';
import { headOf } from '../../system/truncate-text.js';
import { redacted } from '../extensions/servers.js';
import type { Step } from './step.js';

const NOTICE_LENGTH = 4096;
const UNEXPECTED_LENGTH = 500;

/** Per process, so that a flood of bad messages does not push the conversation out of the journal. */
const MAX_UNEXPECTED = 64;

export function emitNotice(
  step: Step,
  level: 'info' | 'warning' | 'error',
  fullText: string,
): void {
  const text = headOf(redacted(step.agent, fullText).trim(), NOTICE_LENGTH);
  if (!text) return;
  // Not `newItem`, which would split a message that is being streamed.
  const itemId = `notice_${step.store.journal.lastSeq + step.events.length + 1}`;
  step.emit({ type: 'notice', data: { itemId, level, text } });
}

/** Reports a message that Holdfast can't use, once per process for each `what` and `subject`. */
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
  const fullText = details === undefined ? subject : `${subject} ${JSON.stringify(details)}`;
  const shown = headOf(redacted(step.agent, fullText), UNEXPECTED_LENGTH);
  emitNotice(step, 'info', `The agent ${what}: ${shown}`);
}
