// Serves callers' requests in a shard. A request arrives from the main thread, or directly on the
// NATS subject of an unfinished session. Either way, the shard sends the reply itself.
import type { CommandBus, IncomingRequest, ReplyTo, Responder } from '../../bus/commands.js';
import type { Settings } from '../../config/settings.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { Call } from '../../protocol/methods.js';
import { dispatch } from '../../session/dispatch.js';
import type { HandledMethod } from '../../session/handler.js';
import type { Session } from '../../session/session.js';
import { steadyNow } from '../../system/clock.js';
import type { NodeIdentity } from '../cluster/node-identity.js';
import { AbortableCalls } from '../routing/abortable-calls.js';
import { checkCall, checkDeadline } from '../routing/check-call.js';
import type { ResidentSessions } from './resident-sessions.js';
import type { RoutedCall } from './shard-contract.js';

/**
 * A session from before its node was forgotten must first catch up with what the cluster did to it.
 */
export function requireRejoined({ replicator }: Pick<Session, 'replicator'>): void {
  if (replicator.needsRejoin)
    throw new HoldfastError(
      'unavailable',
      "The session's node is still rejoining the cluster. Try again.",
    );
}

interface ShardRequestsDeps {
  identity: NodeIdentity;
  settings: Settings;
  bus: Pick<CommandBus, 'listenAsSession' | 'responder' | 'canReply'>;
  sessions: Pick<ResidentSessions, 'get'>;
  toError(error: unknown): HoldfastError;
}

export class ShardRequests {
  readonly abortableCalls = new AbortableCalls();
  /** For each unfinished session, the function that unsubscribes from its subject. */
  readonly #subscriptions = new Map<string, () => void>();

  constructor(private readonly deps: ShardRequestsDeps) {}

  /** Subscribes to the session's subject. Returns false if the subscription already exists. */
  subscribe(owner: string, sessionId: string): boolean {
    if (this.#subscriptions.has(sessionId)) return false;
    const onRequest = (request: IncomingRequest): void => this.#serveDirect(sessionId, request);
    this.#subscriptions.set(sessionId, this.deps.bus.listenAsSession(owner, sessionId, onRequest));
    return true;
  }

  unsubscribe(sessionId: string): void {
    this.#subscriptions.get(sessionId)?.();
    this.#subscriptions.delete(sessionId);
  }

  /** Throws if the shard cannot reply, so that the main thread sends the error instead. */
  serveRouted(routed: RoutedCall): Promise<void> {
    const { replyTo, replayed } = routed;
    this.#requireConnections();
    return this.#reply(replyTo, async (responder) => {
      const result = await this.#dispatch(routed, responder);
      return replayed ? { ...result, replayed } : result;
    });
  }

  #serveDirect(sessionId: string, request: IncomingRequest): void {
    const { settings, identity } = this.deps;
    void this.#reply(request.replyTo, async (responder) => {
      this.#requireConnections();
      const call = checkCall(request, settings, sessionId);
      const deadline = checkDeadline(request, call, identity.instance);
      const { owner, body } = request;
      if (call.method === 'session.abort')
        return { aborted: this.abortableCalls.abort(owner, call.params.requestId, sessionId) };
      // On a session's subject, `checkCall` accepts only methods that have a `sessionId`.
      const sessionCall = call as Call<HandledMethod>;
      const routed = { owner, sessionId, call: sessionCall, bytes: body.length, deadline };
      return this.#dispatch(routed, responder);
    });
  }

  /**
   * After an outage the connections return one by one, and a reply on one that is down would be
   * lost.
   */
  #requireConnections(): void {
    if (this.deps.bus.canReply) return;
    const { node } = this.deps.identity;
    throw new HoldfastError('unavailable', `The node ${node} is reconnecting. Try again.`, {
      node,
    });
  }

  #dispatch(
    { owner, sessionId, call, bytes, deadline }: Omit<RoutedCall, 'replyTo'>,
    responder: Responder,
  ): Promise<object> {
    const session = this.deps.sessions.get(sessionId);
    requireRejoined(session);
    return this.abortableCalls.run(owner, call.params.requestId, sessionId, (signal) =>
      dispatch(session, call, bytes, {
        signal,
        deadline,
        arrivedAt: steadyNow(),
        maxPayload: responder.maxPayload,
        fit: (size, build) => responder.fit(size, build),
      }),
    );
  }

  async #reply(replyTo: ReplyTo, handle: (responder: Responder) => Promise<object>): Promise<void> {
    const responder = this.deps.bus.responder(replyTo);
    try {
      responder.succeed(await handle(responder));
    } catch (error) {
      responder.fail(this.deps.toError(error));
    }
  }
}
