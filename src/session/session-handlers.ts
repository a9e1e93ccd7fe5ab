// The handlers of the `session.*` methods that act on one session.
import { KILL_WAIT_MS, type SessionInput } from '../../machines/session.js';
import { HoldfastError, quote } from '../protocol/errors.js';
import type { EventDraft, Operation, SessionFacts } from '../protocol/session.js';
import type { EffectResult } from '../store/journal.js';
import { steadyNow } from '../system/clock.js';
import { newId } from '../system/new-id.js';
import type { ApplyContext, CommonMethod, Handler, Handlers } from './handler.js';
import { planMarking, type InboxState } from './inbox/mark-seen.js';
import type { SessionNaming } from './session-naming.js';
import type { SessionServices } from './session-services.js';
import type { SessionStore } from './session-store.js';

interface Deps {
  readonly store: Pick<SessionStore, 'chart' | 'transitioned'> & {
    readonly journal: Pick<SessionStore['journal'], 'firstSeq' | 'lastSeq' | 'readEvents'>;
    send(input: SessionInput, receipt: ReturnType<ApplyContext['receipt']>): boolean;
    emit(drafts: EventDraft[], entry: { set: InboxState }): void;
  };
  readonly host: Pick<SessionServices, 'settings'>;
  readonly naming: Pick<SessionNaming, 'rename'>;
  readonly operations: Operation[];
  refresh(): Promise<void>;
  facts(): SessionFacts;
  erase(): Promise<void>;
}

export function findOperation(operations: Operation[], operationId: string): Operation {
  const operation = operations.find((each) => each.operationId === operationId);
  if (operation) return operation;
  throw new HoldfastError('not_found', `The session has no operation ${quote(operationId)}.`);
}

function beginOperation(
  session: Deps,
  call: ApplyContext,
  input: (common: { operationId: string; at: number }) => SessionInput,
): EffectResult {
  const effect = { operationId: newId('op') };
  session.store.send(input({ ...effect, at: steadyNow() }), call.receipt(effect));
  return effect;
}

/** Waits for the operation to end, at most as long as a teardown should take. */
async function awaitOperation(
  session: Deps,
  { operationId = '' }: EffectResult,
  signal: AbortSignal | undefined,
): Promise<{ operationId: string }> {
  const deadline = steadyNow() + session.host.settings['supervisor.closeGrace'] + 2 * KILL_WAIT_MS;
  const running = (): boolean =>
    session.store.chart.context.operations.some(
      (each) => each.operationId === operationId && each.status === 'running',
    );
  // Check again after each transition, until the deadline.
  while (running() && (await session.store.transitioned.wait(deadline - steadyNow(), signal)));
  return { operationId };
}

const replyWithOperation: Handler<'session.archive', Deps>['reply'] = async (
  session,
  _,
  effect,
  call,
) => ({
  ...(await awaitOperation(session, effect, call.signal)),
  session: session.facts(),
});

export const SESSION_HANDLERS: Handlers<CommonMethod, Deps> = {
  'session.get': {
    async reply(session) {
      await session.refresh();
      return { session: session.facts() };
    },
  },

  'session.events': {
    async reply(session, { after, limit, waitMs }, _, call) {
      const { journal, chart } = session.store;
      const deadline = steadyNow() + waitMs;
      while (journal.lastSeq <= after && !chart.erased && steadyNow() < deadline) {
        if (!(await session.store.transitioned.wait(deadline - steadyNow(), call.signal))) break;
      }
      const events = journal.readEvents(after, limit);
      const gapThrough = after + 1 < journal.firstSeq ? journal.firstSeq - 1 : undefined;
      return call.fit(limit, (size) => ({
        events: events.slice(0, size),
        lastSeq: journal.lastSeq,
        gapThrough,
        session: session.facts(),
      }));
    },
  },

  'session.rename': {
    async apply(session, params, call) {
      await session.naming.rename(params, call);
      return {};
    },
    reply: (session) => ({ session: session.facts() }),
  },

  'session.assign': {
    apply(session, { assignee, replacing, ttlMs }, call) {
      const current = session.store.chart.context.assignment?.assignee ?? assignee;
      const assignment = { assignee, expiresAt: ttlMs && Date.now() + ttlMs };
      if (current === assignee || current === replacing)
        session.store.send({ type: 'session.assign', assignment }, call.receipt({}));
      return {};
    },
    reply: (session) => ({ session: session.facts() }),
  },

  'session.markSeen': {
    apply(session, { itemIds }, call) {
      const { marked, set } = planMarking(session.facts(), itemIds);
      // A call that changes nothing stores no receipt, so that clients can make it freely.
      if (marked.length > 0)
        session.store.emit([{ type: 'seen', data: { itemIds: marked } }], {
          set,
          ...call.receipt({}),
        });
      return {};
    },
    reply: (session) => ({ session: session.facts() }),
  },

  'session.close': {
    apply(session, { policy }, call) {
      const graceMs = policy === 'force' ? 0 : session.host.settings['supervisor.closeGrace'];
      return beginOperation(session, call, (common) => ({
        type: 'session.close',
        reason: 'requested',
        graceMs,
        ...common,
      }));
    },
    reply: replyWithOperation,
  },

  'session.archive': {
    apply: (session, _, call) =>
      beginOperation(session, call, (common) => ({ type: 'session.archive', ...common })),
    reply: replyWithOperation,
  },

  'session.unarchive': {
    apply: (session, _, call) =>
      // Retention is measured by the wall clock.
      beginOperation(session, call, (common) => ({
        type: 'session.unarchive',
        ...common,
        at: Date.now(),
      })),
    reply: replyWithOperation,
  },

  'session.delete': {
    apply(session, _, call) {
      const graceMs = session.host.settings['supervisor.closeGrace'];
      return beginOperation(session, call, (common) => ({
        type: 'session.delete',
        graceMs,
        ...common,
      }));
    },
    async reply(session, _, effect, call) {
      const result = await awaitOperation(session, effect, call.signal);
      if (session.store.chart.erased) await session.erase();
      return result;
    },
  },

  'session.operation': {
    reply: (session, { operationId }) => ({
      operation: findOperation(session.operations, operationId),
    }),
  },
};
