// A turn's beginning, its cancel and its end, as they are kept in the session's tables.
import type { Failure } from '../protocol/agent.js';
import type { Caller } from '../protocol/caller.js';
import type { Operation } from '../protocol/session.js';
import { newId } from '../system/new-id.js';
import { isResting, phaseOf, sendTurn } from './charts.js';
import { summaryOf, textOf, type StoredPrompt } from './prompts.js';
import type { AgentTables } from './state.js';
import type { Step } from './step.js';

const TURNS_KEPT = 256;
const OPERATIONS_KEPT = 64;

/** Of a prompt's text, so that its event fits a message. */
const EVENT_TEXT_LENGTH = 64 << 10;

/** Gives the turn's id. The chart must be at rest. */
export function admit(
  step: Step,
  { file, blocks }: StoredPrompt,
  caller: Caller,
  messageId?: string,
): string {
  const { journal, items, setup } = step.session;
  const turnId = newId('turn');
  const deadline = setup.turnTimeoutMs && step.now + setup.turnTimeoutMs;
  sendTurn(step, { type: 'agent.prompt', turnId, deadline });
  step.set({ admittedAt: step.now });
  step.put('turns', turnId, { after: journal.lastSeq, promptFile: file });
  step.prune('turns', TURNS_KEPT);
  const itemId = step.newItem();
  const { text: prompt, ...summary } = summaryOf(blocks, EVENT_TEXT_LENGTH);
  if (summary.truncated) items.write(`${itemId}.input`, textOf(blocks));
  step.announce({ type: 'accepted', data: { itemId, prompt, ...summary, messageId, caller } });
  return turnId;
}

/** Does nothing unless that turn is under way. */
export function cancelTurn(step: Step, turnId: string, failure?: Failure): void {
  const deadline = step.now + step.session.host.settings['agent.cancelGrace'];
  sendTurn(step, { type: 'agent.cancel', turnId, deadline, failure });
}

export function beginOperation(
  step: Step,
  type: Operation['type'],
  about: Pick<AgentTables['operations'], 'turnId' | 'serverId' | 'taskId'> = {},
): string {
  const { turnId } = about;
  const operationId = newId('op');
  const over =
    turnId !== undefined && (turnId !== step.state.turn.context.turnId || isResting(step.state));
  step.put('operations', operationId, {
    operationId,
    type,
    status: over ? 'completed' : 'running',
    ...about,
  });
  step.prune(
    'operations',
    OPERATIONS_KEPT,
    (each) =>
      ![step.state.compression, step.state.extensions.context].some(
        (kept) => kept?.operationId === each.operationId,
      ),
  );
  return operationId;
}

/** The turn's last event has just been announced. */
export function recordEnding(step: Step): void {
  const { turnId = '' } = step.state.turn.context;
  const [record, phase] = [step.table('turns').get(turnId), phaseOf(step.state)];
  // One more, since the session's `running` may be stored ahead of this step's events.
  const through = step.session.journal.lastSeq + step.events.length + 1;
  if (record)
    step.put('turns', turnId, {
      ...record,
      through,
      ending: { phase, ...step.events.at(-1)?.data },
    });
  for (const each of [...step.table('operations').values()]) {
    if (each.status === 'running' && each.turnId === turnId)
      step.put('operations', each.operationId, { ...each, status: 'completed' });
  }
  for (const [id, message] of [...step.table('queue')]) if (message.turnId) step.put('queue', id);
  step.prune('grants', 0);
  const queuePaused =
    step.table('queue').size > 0 && (step.state.queuePaused || phase !== 'completed');
  step.set({ queuePaused, waitingSince: step.now });
}
