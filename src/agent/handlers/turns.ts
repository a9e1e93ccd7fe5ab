// Handlers that start, wait for, cancel and queue turns, and that answer their actions.
import { KILL_WAIT_MS } from '../../../machines/session.js';
import type { TurnOutcome } from '../../protocol/agent-methods.js';
import type { Action } from '../../protocol/agent.js';
import { because } from '../../protocol/error-causes.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import { markResultReceived, type ReceivingStore } from '../../session/inbox/mark-seen.js';
import { putBlob } from '../../store/blobs.js';
import { steadyNow } from '../../system/clock.js';
import { tailOf } from '../../system/truncate-text.js';
import { expireActions, openActions } from '../approvals/actions.js';
import { respond } from '../approvals/respond.js';
import { beginOperation } from '../core/operations.js';
import type { TurnRecord } from '../core/state.js';
import { phaseOf } from '../core/status.js';
import type { StoreView } from '../core/store.js';
import { readAnswer } from '../history/transcript.js';
import { sendRuntime } from '../process/runtime.js';
import { changeQueue, listQueue } from '../turn/queue.js';
import { admitPrompt, cancelTurn } from '../turn/turns.js';
import type { CommonDeps, HandlerGroup } from './deps.js';
import { recoveryOf, type FactsDeps } from './facts.js';
import { withReceipt } from './with-receipt.js';

interface Deps extends CommonDeps {
  readonly store: CommonDeps['store'] & ReceivingStore;
  readonly runner: FactsDeps['runner'];
  readonly descendants: { readonly store: StoreView }[];
}

const ANSWER_LENGTH = 256 << 10;

export function actionsOf({
  store: { journal },
}: {
  readonly store: Pick<StoreView, 'journal'>;
}): Action[] {
  return openActions(journal.table('actions')).map(({ action }) => action);
}

function turnOf({ store: { journal } }: Deps, turnId: string): TurnRecord {
  const record = journal.table('turns').get(turnId);
  if (record) return record;
  throw new HoldfastError(
    'not_found',
    `The session has no recent turn ${quote(turnId)}.`,
    because('no_such_object', { kind: 'turn' }),
  );
}

/** What `agent.wait` returns for, or `undefined` if it must keep waiting. */
function outcomeOf(session: Deps, turnId: string | undefined): TurnOutcome | undefined {
  if (turnId === undefined) return { kind: 'settled', phase: 'created' };
  const { ending } = turnOf(session, turnId);
  if (ending) return { kind: 'settled', turnId, ...ending };
  const actions = actionsOf(session);
  return actions.length > 0
    ? { kind: 'action', turnId, phase: phaseOf(session.store.state), actions }
    : undefined;
}

export const TURN_HANDLERS = {
  'agent.create': {
    reply: (session) => ({ turnId: session.store.state.firstTurnId, session: session.facts() }),
  },

  'agent.prompt': {
    apply: (session, params, call) =>
      withReceipt(session, call, (step) => ({
        turnId: admitPrompt(
          step,
          step.prompts.save(params),
          session.store.callerOrOwner(params.caller),
        ),
      })),
    reply: (session, _, { turnId = '' }) => ({ turnId, session: session.facts() }),
  },

  'agent.wait': {
    async reply(
      session,
      { turnId = session.store.state.turn.context.turnId, timeoutMs, peek },
      _,
      { signal, fit },
    ) {
      const deadline = steadyNow() + timeoutMs;
      let reached: TurnOutcome | undefined;
      // Check again after each transition, until the turn has an outcome or the deadline passes.
      while (
        !(reached = outcomeOf(session, turnId)) &&
        (await session.store.transitioned.wait(deadline - steadyNow(), signal)) &&
        steadyNow() < deadline
      );
      const unfinished = {
        kind: signal?.aborted ? 'cancelled' : 'timeout',
        turnId,
        phase: phaseOf(session.store.state),
      } as const;
      const outcome = reached ?? outcomeOf(session, turnId) ?? unfinished;
      // A failure that belongs to no turn is in the reply's facts.
      if (outcome.kind === 'settled' && !peek)
        markResultReceived(session.store, (result) => (result.turnId ?? turnId) === turnId);
      const answer = turnId
        ? await readAnswer(session.store.journal, turnId, turnOf(session, turnId), ANSWER_LENGTH)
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
        // This throws for an unknown turn.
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
      paused: session.store.state.queuePaused,
      pausedBy: session.store.state.queuePausedBy ?? undefined,
      messages: listQueue(session.store),
      messageId,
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
      session.steps.run(expireActions);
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
      // Wait until the agent's process has stopped, or the deadline passes.
      while (
        session.store.state.runtime.value === 'stopping' &&
        (await session.store.transitioned.wait(deadline - steadyNow(), signal))
      );
      return recoveryOf(session);
    },
  },

  'blob.put': {
    reply: ({ agent, store }, params) =>
      putBlob(agent.layout, store.owner, params, agent.settings['limits.blob']),
  },
} satisfies HandlerGroup<Deps>;
