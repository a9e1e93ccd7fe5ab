// Hands a request to its destination: a local shard, another node, or the replicas of an
// unreachable node.
import type { IncomingRequest } from '../../bus/commands.js';
import { decodeParams, encode } from '../../protocol/codec.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { HandledMethod } from '../../session/handler.js';
import type { PeerCalls } from '../cluster/peer-calls.js';
import type { ReplicaReader } from '../cluster/replica-reader.js';
import { NodeUnavailable, type Member } from '../cluster/roster.js';
import type { SessionLocation } from '../cluster/session-locator.js';
import type { SessionIndex } from '../index/session-index.js';
import type { ShardPool } from '../shard/shard-pool.js';
import type { AbortableCalls } from './abortable-calls.js';
import { FORWARDED, type RequestContext, type Routed } from './request-context.js';

/**
 * One hop for an offer and one to the holder of its key, and both again if that holder's claim is
 * stale.
 */
const MAX_HOPS = 4;

/**
 * Returns how many times the request has been forwarded. Throws if it may not be forwarded again.
 */
export function checkHops({ forwarding }: Pick<RequestContext, 'forwarding'>): number {
  const hops = forwarding?.hops ?? 0;
  if (hops < MAX_HOPS) return hops;
  throw new HoldfastError(
    'unavailable',
    'The nodes disagree about which one should handle this call. Try again.',
  );
}

function withSessionId(request: IncomingRequest, sessionId: string): IncomingRequest {
  const body = encode({ ...decodeParams(request.body), sessionId }, request.replyTo.encoding);
  return { ...request, body };
}

interface ForwarderDeps {
  index: Pick<SessionIndex, 'byId'>;
  shards: Pick<ShardPool, 'shardFor'>;
  peerCalls: Pick<PeerCalls, 'forward'>;
  replicaReader: Pick<ReplicaReader, 'serve'>;
  abortableCalls: Pick<AbortableCalls, 'run'>;
}

export class Forwarder {
  constructor(private readonly deps: ForwarderDeps) {}

  /** `replayed` marks a start that repeats an earlier one. */
  async toShard(
    sessionId: string,
    { request, call, deadline }: RequestContext<HandledMethod>,
    replayed?: boolean,
  ): Promise<Routed> {
    const { shards, index } = this.deps;
    const { owner, body, replyTo } = request;
    const routed = { sessionId, owner, call, bytes: body.length, replyTo, deadline, replayed };
    await shards.shardFor(sessionId).whenReady(body.length, (calls) => {
      // If the call waited for a restart, the old shard may have finished this very delete.
      if (call.method === 'session.delete' && !index.byId.has(sessionId))
        throw new HoldfastError('unavailable', 'The session is being deleted. Try again.');
      return calls.ask('call', routed);
    });
    return FORWARDED;
  }

  /** Forwards to the node that has the request's session or workspace. */
  async toMember(member: Member, context: RequestContext): Promise<typeof FORWARDED> {
    const { request, deadline, binding } = context;
    const forwarding = { why: 'owner', hops: checkHops(context) + 1, binding } as const;
    const outgoing = binding ? withSessionId(request, binding.sessionId) : request;
    await this.deps.peerCalls.forward(member, outgoing, forwarding, deadline);
    return FORWARDED;
  }

  /**
   * Forwards to the session's node if that is reachable, and otherwise serves the call from
   * replicas.
   */
  async toRemoteSession(
    location: SessionLocation,
    context: RequestContext<HandledMethod>,
  ): Promise<Routed> {
    const { abortableCalls, replicaReader } = this.deps;
    const { member, node, sessionId } = location;
    if (member && !member.unreachable) {
      // A node that was slow once is worth trying. One that announced its shutdown is not.
      if (!member.report.serving) throw new NodeUnavailable(node, 'unresponsive');
      return this.toMember(member, context);
    }
    const { request, call, responder, deadline } = context;
    const { owner } = request;
    return abortableCalls.run(owner, call.params.requestId, sessionId, (signal) =>
      replicaReader.serve(location, { owner, call, responder, signal, deadline }),
    );
  }
}
