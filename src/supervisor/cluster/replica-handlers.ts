// The handlers of the methods that have the trait `fromReplicas` in the method table.
import type { Responder } from '../../bus/commands.js';
import { readReplicatedEvents } from '../../bus/event-replica.js';
import type { JetStream } from '../../bus/jetstream.js';
import type { SessionRecord } from '../../bus/session-registry.js';
import type { Outcome } from '../../protocol/conditions.js';
import { because } from '../../protocol/error-causes.js';
import { HoldfastError } from '../../protocol/errors.js';
import { isReadToEnd } from '../../protocol/lifecycle.js';
import type { Parsed, Result, SessionMethod } from '../../protocol/methods.js';
import type { SessionFacts } from '../../protocol/session.js';
import { planMarking } from '../../session/inbox/mark-seen.js';
import { findOperation } from '../../session/session-handlers.js';
import { concatPages } from '../../terminal/output/merged-page.js';
import { noStderrStream } from '../../terminal/output/read-output.js';
import type { ForgottenSessions } from './forgotten-sessions.js';
import { emptyPage, readOutputReplica } from './read-output-replica.js';
import { factsFromRecord, lastTurn } from './replica-facts.js';

/** One session as its replicas show it, and what a handler needs to serve one request about it. */
export interface ReplicaView {
  record: SessionRecord;
  revision: number;
  session: SessionFacts;
  nodeForgotten: boolean;
  jetStream: JetStream;
  forgottenSessions: Pick<ForgottenSessions, 'end' | 'setUnseen'>;
  maxReadBytes: number;
  responder: Pick<Responder, 'fit' | 'maxPayload'>;
  /** Resolves after `ms`, or sooner if the session's node may have returned or been forgotten. */
  waitForChange(ms: number): Promise<unknown>;
}

/** Returns `undefined` if the record changed concurrently, in which case the call is retried. */
export type ReplicaHandler<Name extends SessionMethod> = (
  view: ReplicaView,
  params: Parsed<Name>,
) => object | Promise<object | undefined>;

export function finalOutcome(session: SessionFacts): Outcome {
  if (session.kind !== 'terminal' || session.lostReason) return { kind: 'lost' };
  const { exitCode, signal } = session;
  return signal === undefined ? { kind: 'exited', exitCode } : { kind: 'signal', signal };
}

export function invalidOnForgottenNode(method: string, session: SessionFacts): HoldfastError {
  const { lifecycle, nextActions, node } = session;
  return new HoldfastError(
    'invalid_lifecycle',
    // src/mcp/server-messages.ts matches on "Valid now:".
    `${method} is not valid: the session is ${lifecycle}, and its node, ${node}, was forgotten. Valid now: ${nextActions.join(', ')}.`,
    because('session_state', { state: 'node_forgotten', lifecycle, nextActions }),
  );
}

async function readEvents(
  { record, session, nodeForgotten, jetStream, responder, waitForChange }: ReplicaView,
  { after, limit, waitMs }: Parsed<'session.events'>,
): Promise<Result<'session.events'>> {
  const { lastSeq } = record;
  // The cluster's events replace any of the node's own with the same or a later `seq`.
  const clusterEvents = record.gone?.events ?? [];
  const lastNodeSeq = (clusterEvents[0]?.seq ?? Infinity) - 1;
  const query = { after, limit, maxBytes: responder.maxPayload };
  const replicated =
    after < Math.min(lastSeq, lastNodeSeq)
      ? await readReplicatedEvents(jetStream, record, query)
      : [];
  let events = replicated.filter(({ seq }) => seq <= lastNodeSeq);
  const last = events.at(-1);
  if (!last || last.seq === lastNodeSeq)
    events = [...events, ...clusterEvents.filter(({ seq }) => seq > after)];
  const firstSeq = events[0]?.seq ?? lastSeq + 1;
  let gapThrough = firstSeq > after + 1 ? firstSeq - 1 : undefined;
  // A caller that follows the events would skip the gap, and miss events that the node still has.
  if (gapThrough !== undefined && waitMs > 0 && !nodeForgotten) {
    events = [];
    gapThrough = undefined;
  }
  const atEnd = record.lifecycle === 'closed' && after >= lastSeq;
  if (events.length === 0 && gapThrough === undefined && !atEnd) await waitForChange(waitMs);
  return responder.fit(limit, (size) => ({
    events: events.slice(0, size),
    lastSeq,
    gapThrough,
    session,
    incomplete: true,
  }));
}

async function readOutput(
  { session, nodeForgotten, jetStream, maxReadBytes, responder, waitForChange }: ReplicaView,
  params: Parsed<'terminal.read'>,
): Promise<Result<'terminal.read'>> {
  if (session.kind !== 'terminal') throw invalidOnForgottenNode('terminal.read', session);
  if (params.stream === 'stderr' && session.pty) throw noStderrStream();
  if (params.since !== undefined) {
    const { node } = session;
    const message = `The node ${node} ${nodeForgotten ? 'was forgotten' : 'is unreachable'}, and the replica of the output does not record when it was printed.`;
    throw new HoldfastError(nodeForgotten ? 'unsupported' : 'unavailable', message, { node });
  }
  const maxBytes = Math.min(params.maxBytes ?? Infinity, maxReadBytes);
  let buildPage = await readOutputReplica(jetStream, session, params, { maxBytes, nodeForgotten });
  const page = buildPage(maxBytes);
  const { stream, cursor, stderrCursor = 0 } = params;
  const gap = page.gap ?? page.stderrGap;
  const empty = page.range.end === cursor && (page.stderrRange?.end ?? 0) === stderrCursor;
  if (!nodeForgotten && !isReadToEnd(session, params) && params.waitMs > 0 && (gap || empty)) {
    // A caller that follows the output would skip the gap, and miss output that the node still has.
    const [stdout, stderr] = [emptyPage(params, cursor), emptyPage(params, stderrCursor)];
    if (gap) buildPage = () => (stream === 'both' ? concatPages({ stdout, stderr }) : stdout);
    await waitForChange(params.waitMs);
  }
  return responder.fit(maxBytes, (size) => ({ ...buildPage(size), session, incomplete: true }));
}

async function waitForTurn(
  { record, session, jetStream }: ReplicaView,
  params: Parsed<'agent.wait'>,
): Promise<object> {
  const { turnId, ending } = (await lastTurn(jetStream, record)) ?? {};
  // Only the last turn's outcome can be looked up, and only if it was replicated.
  if ((params.turnId !== undefined && params.turnId !== turnId) || (turnId && !ending))
    throw invalidOnForgottenNode('agent.wait', session);
  const outcome = { kind: 'settled', turnId, phase: 'created', ...ending };
  return { outcome, text: '', truncated: true, session };
}

/** A unit test checks that these are exactly the methods with `fromReplicas`. */
export const REPLICA_HANDLERS: { [Name in SessionMethod]?: ReplicaHandler<Name> } = {
  'session.get': ({ session }) => ({ session, incomplete: true }),
  'session.events': readEvents,
  'session.operation': ({ record }, { operationId }) => ({
    operation: findOperation(record.gone?.operations ?? [], operationId),
  }),
  async 'session.markSeen'(view, { itemIds }) {
    const { marked, set } = planMarking(view.session, itemIds);
    if (marked.length === 0) return { session: view.session };
    const record = await view.forgottenSessions.setUnseen(view, set.unseen ?? []);
    return record && { session: factsFromRecord(record, true) };
  },
  async 'session.close'(view, { idempotencyKey }) {
    const ended = await view.forgottenSessions.end(view, 'close', idempotencyKey);
    return (
      ended && { operationId: ended.operationId, session: factsFromRecord(ended.record, true) }
    );
  },
  async 'session.delete'(view, { idempotencyKey }) {
    const ended = await view.forgottenSessions.end(view, 'delete', idempotencyKey);
    return ended && { operationId: ended.operationId };
  },
  'terminal.read': readOutput,
  'terminal.wait': ({ session }) => ({ outcome: finalOutcome(session), session }),
  'agent.wait': waitForTurn,
};
