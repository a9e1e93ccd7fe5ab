// Handlers that start, wait for, cancel and queue turns, and that answer their actions.
import { KILL_WAIT_MS } from '../../../machines/session.js';
import type { TurnOutcome } from '../../protocol/agent-methods.js';
import type { Action } from '../../protocol/agent.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Handlers } from '../../session/handler.js';
import { putBlob } from '../../store/blobs.js';
import { steadyNow } from '../../system/clock.js';
import { expireActions, openActions, respond } from '../approvals/actions.js';
import type { AgentSession } from '../agent-session.js';
import { phaseOf, sendRuntime } from '../turn/charts.js';
import { recoveryOf } from './facts.js';
import { tailOf } from '../../system/truncate-text.js';
import { changeQueue, listQueue } from '../turn/queue.js';
import type { TurnRecord } from '../core/state.js';
import { readAnswer } from '../history/transcript.js';
import { admitPrompt, beginOperation, cancelTurn } from '../turn/turns.js';
import { withReceipt } from './with-receipt.js';

const ANSWER_LENGTH = 256 << 10;

export function actionsOf({ journal }: AgentSession): Action[] {
  return openActions(journal.table('actions')).map(({ action }) => action);
}

function turnOf({ journal }: AgentSession, turnId: string): TurnRecord {
  const record = journal.table('turns').get(turnId);
  if (record) return record;
  throw new HoldfastError('not_found', `The session has no recent turn ${quote(turnId)}.`);
}

function outcomeOf(session: AgentSession, turnId: string | undefined): TurnOutcome | undefined {
  if (turnId === undefined) return { kind: 'settled', phase: 'created' };
  const { ending } = turnOf(session, turnId);
  if (ending) return { kind: 'settled', turnId, ...ending };
  const actions = actionsOf(session);
  return actions.length > 0
    ? { kind: 'action', turnId, phase: phaseOf(session.stored), actions }
    : undefined;
}

type Names =
  | 'agent.create'
  | 'agent.prompt'
  | 'agent.wait'
  | 'agent.cancel'
  | 'agent.queue'
  | 'agent.actions'
  | 'agent.respond'
  | 'agent.recovery'
  | 'agent.recheck'
  | 'blob.put';

export const TURN_HANDLERS: Handlers<Names, AgentSession> = {
  'agent.create': {
    reply: (session) => ({ turnId: session.stored.firstTurnId, session: session.facts() }),
  },

  'agent.prompt': {
    apply: (session, params, call) =>
      withReceipt(session, call, (step) => ({
        turnId: admitPrompt(
          step,
          session.prompts.store(params),
          session.callerOrOwner(params.caller),
        ),
      })),
    reply: (session, _, { turnId = '' }) => ({ turnId, session: session.facts() }),
  },

  'agent.wait': {
    async reply(
      session,
      { turnId = session.stored.turn.context.turnId, timeoutMs },
      _,
      { signal, fit },
    ) {
      const deadline = steadyNow() + timeoutMs;
      let met: TurnOutcome | undefined;
      while (
        !(met = outcomeOf(session, turnId)) &&
        (await session.transitioned.wait(deadline - steadyNow(), signal)) &&
        steadyNow() < deadline
      );
      const unmet = {
        kind: signal?.aborted ? 'cancelled' : 'timeout',
        turnId,
        phase: phaseOf(session.stored),
      } as const;
      const outcome = met ?? outcomeOf(session, turnId) ?? unmet;
      const answer = turnId
        ? await readAnswer(session, turnId, turnOf(session, turnId), ANSWER_LENGTH)
        : { text: '', whole: true };
      const actions = 'actions' in outcome ? outcome.actions : undefined;
      return fit(ANSWER_LENGTH, (length) => ({
        outcome: {
          ...outcome,
          actions: actions?.slice(0, Math.ceil((actions.length * length) / ANSWER_LENGTH)),
        },
        text: tailOf(answer.text, length),
        truncated: !answer.whole || answer.text.length > length || undefined,
        session: session.facts(),
      }));
    },
  },

  'agent.cancel': {
    apply: (session, { turnId }, call) =>
      withReceipt(session, call, (step) => {
        turnOf(session, turnId);
        const operationId = beginOperation(step, 'cancel', { turnId });
        cancelTurn(step, turnId);
        return { operationId };
      }),
    reply: (session, _, { operationId = '' }) => ({ operationId, session: session.facts() }),
  },

  'agent.queue': {
    validateAs: ({ action }) => (action === 'list' ? 'agent.transcript' : undefined),
    apply: (session, params, call) =>
      params.action === 'list'
        ? {}
        : withReceipt(session, call, (step) => ({ messageId: changeQueue(step, params) })),
    reply: (session, _, { messageId }) => ({
      ...{ paused: session.stored.queuePaused, messages: listQueue(session), messageId },
      session: session.facts(),
    }),
  },

  'agent.actions': {
    reply(session, { includeChildren }, _, { fit }) {
      const actions = [session, ...(includeChildren ? session.descendants : [])].flatMap(actionsOf);
      actions.sort((a, b) => a.requestedAt - b.requestedAt);
      return fit(Math.max(actions.length, 1), (size) => ({
        actions: actions.slice(0, size),
        truncated: size < actions.length || undefined,
      }));
    },
  },

  'agent.respond': {
    apply(session, params, call) {
      // The expiry timer may be late, for example after a restart.
      session.step(expireActions);
      return withReceipt(session, call, (step) => respond(step, params));
    },
    reply: (session) => ({ session: session.facts() }),
  },

  'agent.recovery': {
    reply(session, { turnId }) {
      if (turnId) turnOf(session, turnId);
      return recoveryOf(session);
    },
  },

  'agent.recheck': {
    apply: (session, { turnId }, call) =>
      withReceipt(session, call, (step) => {
        if (turnId) turnOf(session, turnId);
        sendRuntime(step, { type: 'agent.recheck' });
      }),
    async reply(session, _, __, { signal }) {
      const deadline = steadyNow() + 2 * KILL_WAIT_MS;
      while (
        session.stored.runtime.value === 'stopping' &&
        (await session.transitioned.wait(deadline - steadyNow(), signal))
      );
      return recoveryOf(session);
    },
  },

  'blob.put': {
    reply: ({ host, owner }, params) =>
      putBlob(host.layout, owner, params, host.settings['limits.blob']),
  },
};
