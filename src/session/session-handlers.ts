// The handlers of the `session.*` methods that act on one session.
import { KILL_WAIT_MS, type SessionInput } from '../../machines/session.js';
import { HoldfastError, quote } from '../protocol/errors.js';
import type { SessionMethod } from '../protocol/methods.js';
import type { Operation } from '../protocol/session.js';
import { steadyNow } from '../system/clock.js';
import { newId } from '../system/new-id.js';
import type { ApplyContext, Handler, Handlers, Proof } from './handler.js';
import type { Session } from './session.js';

export function findOperation(operations: Operation[], operationId: string): Operation {
  const operation = operations.find((each) => each.operationId === operationId);
  if (operation) return operation;
  throw new HoldfastError('not_found', `The session has no operation ${quote(operationId)}.`);
}

function begin(
  session: Session,
  call: ApplyContext,
  input: (common: { operationId: string; at: number }) => SessionInput,
): Proof {
  const proof = { operationId: newId('op') };
  session.send(input({ ...proof, at: steadyNow() }), call.receipt(proof));
  return proof;
}

/** Waits for the operation's end, for as long as a teardown should take. */
async function outcomeOf(
  session: Session,
  { operationId = '' }: Proof,
  signal: AbortSignal | undefined,
): Promise<{ operationId: string }> {
  const deadline = steadyNow() + session.host.settings['supervisor.closeGrace'] + 2 * KILL_WAIT_MS;
  const running = (): boolean =>
    session.chart.context.operations.some(
      (each) => each.operationId === operationId && each.status === 'running',
    );
  while (running() && (await session.transitioned.wait(deadline - steadyNow(), signal)));
  return { operationId };
}

const answerWithOperation: Handler<'session.archive'>['reply'] = async (
  session,
  _,
  proof,
  call,
) => ({
  ...(await outcomeOf(session, proof, call.signal)),
  session: session.facts(),
});

export const SESSION_HANDLERS: Handlers<SessionMethod & `session.${string}`> = {
  'session.get': {
    async reply(session) {
      await session.refresh();
      return { session: session.facts() };
    },
  },

  'session.events': {
    async reply(session, { after, limit, waitMs }, _, call) {
      const { journal, chart: actor } = session;
      const deadline = steadyNow() + waitMs;
      while (journal.lastSeq <= after && !actor.erased && steadyNow() < deadline) {
        if (!(await session.transitioned.wait(deadline - steadyNow(), call.signal))) break;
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
    apply(session, { title }, call) {
      session.send({ type: 'session.rename', title }, call.receipt({}));
      return {};
    },
    reply: (session) => ({ session: session.facts() }),
  },

  'session.assign': {
    apply(session, { assignee, replacing, ttlMs }, call) {
      const present = session.chart.context.assignment?.assignee ?? assignee;
      const assignment = { assignee, expiresAt: ttlMs && Date.now() + ttlMs };
      if (present === assignee || present === replacing)
        session.send({ type: 'session.assign', assignment }, call.receipt({}));
      return {};
    },
    reply: (session) => ({ session: session.facts() }),
  },

  'session.close': {
    apply(session, { policy }, call) {
      const graceMs = policy === 'force' ? 0 : session.host.settings['supervisor.closeGrace'];
      return begin(session, call, (common) => ({
        type: 'session.close',
        reason: 'requested',
        graceMs,
        ...common,
      }));
    },
    reply: answerWithOperation,
  },

  'session.archive': {
    apply: (session, _, call) =>
      begin(session, call, (common) => ({ type: 'session.archive', ...common })),
    reply: answerWithOperation,
  },

  'session.unarchive': {
    apply: (session, _, call) =>
      // Retention counts from a date.
      begin(session, call, (common) => ({ type: 'session.unarchive', ...common, at: Date.now() })),
    reply: answerWithOperation,
  },

  'session.delete': {
    apply(session, _, call) {
      const graceMs = session.host.settings['supervisor.closeGrace'];
      return begin(session, call, (common) => ({ type: 'session.delete', graceMs, ...common }));
    },
    async reply(session, _, proof, call) {
      const result = await outcomeOf(session, proof, call.signal);
      if (session.chart.erased) await session.host.erase(session);
      return result;
    },
  },

  'session.operation': {
    reply: (session, { operationId }) => ({
      operation: findOperation(session.operations, operationId),
    }),
  },
};
