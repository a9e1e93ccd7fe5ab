// Handles `session.abort`. The call to abort may be waiting on the main thread, in a shard or on
// another node.
import type { Parsed, Result } from '../../protocol/methods.js';
import type { PeerCalls } from '../cluster/peer-calls.js';
import type { SessionLocator } from '../cluster/session-locator.js';
import type { SessionIndex } from '../index/session-index.js';
import type { AbortableCalls } from '../routing/abortable-calls.js';
import type { ShardPool } from '../shard/shard-pool.js';

interface AbortHandlerDeps {
  index: Pick<SessionIndex, 'find'>;
  abortableCalls: Pick<AbortableCalls, 'abort'>;
  shards: Pick<ShardPool, 'abort'>;
  peerCalls: Pick<PeerCalls, 'gather'>;
  locator: Pick<SessionLocator, 'find'>;
}

export class AbortHandler {
  constructor(private readonly deps: AbortHandlerDeps) {}

  async abort(
    owner: string,
    { requestId, sessionId: target }: Parsed<'session.abort'>,
  ): Promise<Result<'session.abort'>> {
    const { index, peerCalls, locator } = this.deps;
    const [abortedLocally, { replies }] = await Promise.all([
      this.abortLocally(owner, requestId, target),
      peerCalls.gather('abort', { owner, requestId, target }),
    ]);
    const aborted = abortedLocally || replies.some(({ value }) => value);
    // The lookup throws `session_not_found` if no node has the session.
    if (!aborted && target && !index.find(owner, target)) await locator.find(owner, target);
    return { aborted };
  }

  /** `target` is a session's id or name. Returns whether any call was aborted. */
  async abortLocally(owner: string, requestId?: string, target?: string): Promise<boolean> {
    const { index, abortableCalls, shards } = this.deps;
    const sessionId = target && (index.find(owner, target)?.sessionId ?? target);
    const onMainThread = abortableCalls.abort(owner, requestId, sessionId);
    const inShards = shards.abort(owner, requestId, sessionId);
    if (!onMainThread) return inShards;
    // The result is known already. A shard that dies before it replies has lost its calls anyway.
    inShards.catch(() => {});
    return true;
  }
}
