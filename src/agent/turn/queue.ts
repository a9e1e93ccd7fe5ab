// The queue of follow-ups: prompts that wait for the earlier turns to end.
import type { QueuedMessage } from '../../protocol/agent-methods.js';
import { because } from '../../protocol/error-causes.js';
import { HoldfastError, quote, revisionConflict } from '../../protocol/errors.js';
import type { Parsed } from '../../protocol/methods.js';
import { newId } from '../../system/new-id.js';
import { headOf } from '../../system/truncate-text.js';
import { emitNotice } from '../core/notices.js';
import type { AgentTables } from '../core/state.js';
import { isBetweenTurns } from '../core/status.js';
import type { Step } from '../core/step.js';
import type { StoreView } from '../core/store.js';
import { summaryOf } from './prompts.js';
import { admitPrompt } from './turns.js';

const MAX_QUEUED = 32;

/** Queued texts are truncated to this length, so that a full queue fits in one reply. */
const LISTED_TEXT_LENGTH = 4096;

/** Short, because a close must also fit in the reserve of a full disk. */
const DROPPED_TEXT_LENGTH = 1024;

const NOT_PAUSED = { queuePaused: false, queuePausedBy: null };

type Command = Parsed<'agent.queue'>;

export function listQueue({ journal }: Pick<StoreView, 'journal'>): QueuedMessage[] {
  return [...journal.table('queue').values()].map(
    ({ promptFile: _, caller: __, ...message }) => message,
  );
}

/** Returns the follow-ups whose turns have not begun. */
export function waitingIn(
  queue: ReadonlyMap<string, AgentTables['queue']>,
): AgentTables['queue'][] {
  return [...queue.values()].filter(({ turnId }) => !turnId);
}

function saveMessage(step: Step, id: string, revision: number, params: Command): void {
  const { file, blocks } = step.prompts.save(params);
  const caller = step.store.callerOrOwner(params.caller);
  step.put('queue', id, {
    id,
    revision,
    state: 'queued',
    ...summaryOf(blocks, LISTED_TEXT_LENGTH),
    promptFile: file,
    caller,
  });
}

function requireChangeable(
  step: Step,
  { messageId = '', expectedRevision }: Command,
): AgentTables['queue'] {
  const message = step.table('queue').get(messageId);
  if (!message)
    throw new HoldfastError(
      'not_found',
      `The queue has no message ${quote(messageId)}. It may have run already.`,
      because('no_such_object', { kind: 'follow-up' }),
    );
  if (message.turnId) {
    throw new HoldfastError(
      'already_settled',
      `That message is already running as ${message.turnId}. Cancel that turn.`,
    );
  }
  if (expectedRevision !== undefined && expectedRevision !== message.revision)
    throw revisionConflict('The message', message.revision);
  return message;
}

/** Carries out `agent.queue`. Returns the new message's id for a `submit`. */
export function changeQueue(step: Step, params: Command): string | undefined {
  if (params.action === 'submit') {
    if (waitingIn(step.table('queue')).length >= MAX_QUEUED)
      throw new HoldfastError(
        'capacity_exceeded',
        `The queue is full (${MAX_QUEUED} follow-ups). Withdraw one first.`,
      );
    const id = newId('msg');
    saveMessage(step, id, 1, params);
    return id;
  }
  if (params.action === 'edit' || params.action === 'withdraw') {
    const { id, revision } = requireChangeable(step, params);
    if (params.action === 'edit') saveMessage(step, id, revision + 1, params);
    else step.put('queue', id);
  }
  if (params.action === 'resume' || step.table('queue').size === 0) step.set(NOT_PAUSED);
  return undefined;
}

/** Empties the queue of a session that is ending, and quotes each follow-up in the transcript. */
export function dropQueue(step: Step, ending: 'closed' | 'lost'): void {
  for (const { id, text, attachments = [] } of waitingIn(step.table('queue'))) {
    const names = attachments.map(({ name }) => `[${name ?? 'an image'}]`);
    const whole = [text, ...names].join(' ').trim();
    const quoted =
      whole.length > DROPPED_TEXT_LENGTH ? `${headOf(whole, DROPPED_TEXT_LENGTH)}…` : whole;
    step.put('queue', id);
    emitNotice(
      step,
      'warning',
      `A queued follow-up was dropped, because the session was ${ending}: ${quoted}`,
    );
  }
  if (step.state.queuePaused) step.set(NOT_PAUSED);
}

/** Begins the turn of the first follow-up, if the queue can run. */
export function admitNext(step: Step): void {
  const [next] = step.table('queue').values();
  const { queuePaused, extensions } = step.state;
  if (!next || queuePaused || extensions.value === 'failed' || !isBetweenTurns(step.state)) return;
  const turnId = admitPrompt(step, step.prompts.read(next.promptFile), next.caller, next.id);
  step.put('queue', next.id, { ...next, state: 'running', turnId });
}
