// The queue of follow-ups: prompts that wait for the earlier turns to end.
import type { QueuedMessage } from '../../protocol/agent-methods.js';
import { HoldfastError, quote, revisionConflict } from '../../protocol/errors.js';
import type { Parsed } from '../../protocol/methods.js';
import { newId } from '../../system/new-id.js';
import type { AgentSession } from '../agent-session.js';
import { isBetweenTurns } from './charts.js';
import { summaryOf } from './prompts.js';
import type { AgentTables } from '../core/state.js';
import type { Step } from '../core/step.js';
import { admitPrompt } from './turns.js';

const MAX_QUEUED = 32;

/** Queued texts are truncated to this length, so that a full queue fits in one reply. */
const LISTED_TEXT_LENGTH = 4096;

type Command = Parsed<'agent.queue'>;

export function listQueue({ journal }: AgentSession): QueuedMessage[] {
  return [...journal.table('queue').values()].map(
    ({ promptFile: _, caller: __, ...message }) => message,
  );
}

function saveMessage(step: Step, id: string, revision: number, params: Command): void {
  const { file, blocks } = step.session.prompts.store(params);
  const caller = step.session.callerOrOwner(params.caller);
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
      `The queue has no message ${quote(messageId)}. It may have run.`,
    );
  if (message.turnId) {
    throw new HoldfastError(
      'already_settled',
      `That message runs already, as ${message.turnId}. Cancel that turn.`,
    );
  }
  if ((expectedRevision ?? message.revision) !== message.revision)
    throw revisionConflict('The message', message.revision);
  return message;
}

/** Carries out `agent.queue`. Returns the new message's id for a `submit`. */
export function changeQueue(step: Step, params: Command): string | undefined {
  if (params.action === 'submit') {
    if ([...step.table('queue').values()].filter(({ turnId }) => !turnId).length >= MAX_QUEUED)
      throw new HoldfastError(
        'capacity_exceeded',
        `At most ${MAX_QUEUED} follow-ups can wait. Withdraw one.`,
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
  if (params.action === 'resume' || step.table('queue').size === 0)
    step.set({ queuePaused: false });
  return undefined;
}

export function admitNext(step: Step): void {
  const [next] = step.table('queue').values();
  const { queuePaused, extensions } = step.state;
  if (!next || queuePaused || extensions.value === 'failed' || !isBetweenTurns(step.state)) return;
  const turnId = admitPrompt(
    step,
    step.session.prompts.read(next.promptFile),
    next.caller,
    next.id,
  );
  step.put('queue', next.id, { ...next, state: 'running', turnId });
}
