// Serves a call from JetStream's replicas, for a session whose node is unreachable or forgotten.
import type { Responder } from '../../bus/commands.js';
import { requireInTime, type Deadline } from '../../bus/deadline.js';
import type { JetStream } from '../../bus/jetstream.js';
import type { SessionRegistry } from '../../bus/session-registry.js';
import type { Settings } from '../../config/settings.js';
import { HoldfastError, sessionNotFound } from '../../protocol/errors.js';
import { isFinished } from '../../protocol/lifecycle.js';
import { isSessionMethod, type Call, type SessionMethod } from '../../protocol/methods.js';
import type { HandledMethod } from '../../session/handler.js';
import { findOperation } from '../../session/session-handlers.js';
import { idempotencyConflict } from '../../store/fingerprint.js';
import type { ForgottenSessions } from './forgotten-sessions.js';
import { usingJetStream, type JetStreamStatus } from './jetstream-monitor.js';
import { factsFromRecord, upToDateRecord } from './replica-facts.js';
import {
  finalOutcome,
  invalidOnForgottenNode,
  REPLICA_HANDLERS,
  type ReplicaHandler,
  type ReplicaView,
} from './replica-handlers.js';
import { NodeUnavailable, type Roster } from './roster.js';
import type { SessionLocation } from './session-locator.js';

interface ReplicaRequest {
  owner: string;
  call: Call<HandledMethod>;
  responder: Responder;
  signal?: AbortSignal;
  deadline?: Deadline;
}

interface ReplicaReaderDeps {
  settings: Pick<Settings, 'limits.read'>;
  jetStream: JetStream;
  jetStreamStatus: JetStreamStatus;
  sessionRegistry: Pick<SessionRegistry, 'get'>;
  forgottenSessions: Pick<ForgottenSessions, 'markLost' | 'end' | 'finishEnding' | 'setUnseen'>;
  roster: Pick<Roster, 'forgotten' | 'membershipChanged'>;
}

export class ReplicaReader {
  constructor(private readonly deps: ReplicaReaderDeps) {}

  serve(location: SessionLocation, request: ReplicaRequest): Promise<object> {
    const operation = `A session on the unreachable node ${location.node}`;
    return usingJetStream(this.deps.jetStreamStatus, operation, () =>
      this.#serve(location, request),
    );
  }

  async #serve(
    { node, sessionId }: SessionLocation,
    { owner, call, responder, signal, deadline }: ReplicaRequest,
  ): Promise<object> {
    const { sessionRegistry, jetStream, forgottenSessions, roster, settings } = this.deps;
    const { membershipChanged } = roster;
    const changesAtStart = membershipChanged.count;
    // Resolves at once if the membership has already changed since this call began.
    const waitForChange = async (ms: number): Promise<unknown> =>
      ms > 0 && membershipChanged.count === changesAtStart && membershipChanged.wait(ms, signal);
    for (;;) {
      const { value: stored, revision } = await sessionRegistry.get(owner, sessionId);
      if (!stored) throw new NodeUnavailable(node, 'unreachable');
      const forgotten = roster.forgotten.get(stored.nodeId);
      if (forgotten && !isFinished(stored.lifecycle)) {
        if (forgotten.lost === undefined) {
          const message = `The node ${node} is being forgotten. Try again.`;
          throw new HoldfastError('unavailable', message, { node });
        }
        // The node's last write of this record arrived after its other sessions were marked lost.
        await forgottenSessions.markLost(stored);
        continue;
      }
      const record = await upToDateRecord(jetStream, stored);
      const nodeForgotten =
        forgotten !== undefined || (stored.gone !== undefined && !stored.gone.reclaimed);
      requireInTime(deadline);
      const result = await this.#dispatch(call, {
        record,
        revision,
        session: factsFromRecord(record, nodeForgotten),
        nodeForgotten,
        jetStream,
        forgottenSessions,
        maxReadBytes: settings['limits.read'],
        responder,
        waitForChange,
      });
      if (result) return result;
    }
  }

  /** Returns `undefined` if the record changed concurrently. */
  async #dispatch(call: Call<HandledMethod>, view: ReplicaView): Promise<object | undefined> {
    const { method, params } = call;
    const { record, session, nodeForgotten } = view;
    const replayed = await this.#replay(call, view);
    if (replayed) return replayed;
    if (record.gone?.deleted) throw sessionNotFound(record.sessionId);
    // A start reaches this point only as a repeat, through its idempotency key.
    if (nodeForgotten && method === 'terminal.start')
      return { outcome: finalOutcome(session), session, replayed: true };
    if (nodeForgotten && method === 'agent.create') return { session, replayed: true };
    const handler =
      isSessionMethod(method) && session.nextActions.includes(method) && REPLICA_HANDLERS[method];
    // The compiler cannot see that the handler and the params belong to the same method.
    if (handler) return (handler as ReplicaHandler<SessionMethod>)(view, params as never);
    throw nodeForgotten
      ? invalidOnForgottenNode(method, session)
      : new NodeUnavailable(record.node, 'unreachable');
  }

  /**
   * Replies about a close or delete that the cluster has already done. This works after a delete
   * too.
   */
  async #replay(
    { method, params }: Call<HandledMethod>,
    { record, session }: ReplicaView,
  ): Promise<object | undefined> {
    if (!record.gone) return undefined;
    const { operations, keys } = record.gone;
    if (method === 'session.operation')
      return { operation: findOperation(operations, params.operationId) };
    if (method !== 'session.close' && method !== 'session.delete') return undefined;
    const operationId = keys.find(([key]) => key === params.idempotencyKey)?.[1];
    if (!operationId) return undefined;
    if (`session.${findOperation(operations, operationId).type}` !== method)
      throw idempotencyConflict();
    await this.deps.forgottenSessions.finishEnding(record);
    return { operationId, replayed: true, ...(method === 'session.close' && { session }) };
  }
}
