// Routes a call that creates a session: admits it on this node, or forwards it to a more suitable
// one.
import { codeOf, type HoldfastError } from '../../protocol/errors.js';
import type { Call, CreatingMethod } from '../../protocol/methods.js';
import type { CreationKey } from '../../store/description.js';
import type { ClaimRegistry } from '../cluster/claim-registry.js';
import type { Placement } from '../cluster/placement.js';
import type { Roster } from '../cluster/roster.js';
import type { WorkspaceLocator } from '../cluster/workspace-locator.js';
import type { ShardPool } from '../shard/shard-pool.js';
import type { AbortableCalls } from './abortable-calls.js';
import type { Admission, Admitted } from './admission.js';
import { creationKeyOf } from './check-call.js';
import { checkHops, type Forwarder } from './forwarder.js';
import { FORWARDED, type RequestContext, type Routed } from './request-context.js';

type StartContext = RequestContext<CreatingMethod>;

interface StartRouterDeps {
  admission: Pick<Admission, 'admit' | 'rejection' | 'hasSeenKey'>;
  placement: Pick<Placement, 'place'>;
  claims: Pick<ClaimRegistry, 'findKeyHolder'>;
  roster: Pick<Roster, 'standalone'>;
  workspaceLocator: Pick<WorkspaceLocator, 'find'>;
  shards: Pick<ShardPool, 'shardFor'>;
  forwarder: Forwarder;
  abortableCalls: Pick<AbortableCalls, 'run'>;
}

export class StartRouter {
  constructor(private readonly deps: StartRouterDeps) {}

  route(context: StartContext): Promise<Routed> {
    const { abortableCalls, forwarder, shards } = this.deps;
    const { owner } = context.request;
    const { requestId } = context.call.params;
    return abortableCalls.run(owner, requestId, undefined, async (signal) => {
      const admitted = await this.#admitOrForward(context);
      if (admitted === FORWARDED) return admitted;
      if ('elsewhere' in admitted) return forwarder.toRemoteSession(admitted.elsewhere, context);
      const { sessionId, replayed } = admitted;
      // The session exists, so the deadline is met. The shard only has to wait and reply.
      const replying = forwarder.toShard(sessionId, { ...context, deadline: undefined }, replayed);
      // An abort that arrived during the spawn must still end the shard's wait.
      if (signal?.aborted) shards.shardFor(sessionId).calls?.tell('abort', owner, requestId);
      return replying;
    });
  }

  /** Why this node would decline the start. A repeat of a local start is never declined. */
  localRejection(
    owner: string,
    call: Call<CreatingMethod>,
    key = creationKeyOf(call),
  ): HoldfastError | undefined {
    const { admission } = this.deps;
    return admission.hasSeenKey(owner, key) ? undefined : admission.rejection(owner, call);
  }

  async #admitOrForward(context: StartContext): Promise<Admitted | typeof FORWARDED> {
    const { admission, roster, workspaceLocator, claims, placement, forwarder } = this.deps;
    const { request, call, forwarding, deadline } = context;
    const { owner } = request;
    const key = creationKeyOf(call);
    const local = {
      rejection: () => this.localRejection(owner, call, key),
      admit: () => this.#admitLocally(context, key),
    };
    if (roster.standalone || admission.hasSeenKey(owner, key) || (forwarding && !local.rejection()))
      return local.admit();

    const { workspaceId } = call.params;
    if (workspaceId) {
      const node = await workspaceLocator.find(owner, { workspaceId });
      return node === 'here' ? local.admit() : forwarder.toMember(node, context);
    }

    // A stale claim on the key may have led the request here. The lookup releases such a claim.
    const holder = forwarding && key && (await claims.findKeyHolder(owner, key));
    if (holder) return { elsewhere: holder };

    const start = { request, call, deadline, hops: checkHops(context) };
    const placed = await placement.place(start, local);
    if ('admitted' in placed) return placed.admitted;
    if ('forwarded' in placed) return FORWARDED;
    // A repeat must succeed even when no node has room for a new session.
    const elsewhere = key && (await claims.findKeyHolder(owner, key));
    if (elsewhere) return { elsewhere };
    throw placed.rejection;
  }

  async #admitLocally(
    { request, call, deadline }: StartContext,
    key: CreationKey | undefined,
  ): Promise<Admitted> {
    const { admission, roster, claims } = this.deps;
    const { owner, body } = request;
    try {
      return await admission.admit(owner, call, key, { bytes: body.length, deadline });
    } catch (error) {
      // The key may have started a session on another node, whose name a local session has since
      // taken.
      const mayBeRepeat = key && codeOf(error) === 'name_taken' && !roster.standalone;
      const elsewhere = mayBeRepeat && (await claims.findKeyHolder(owner, key));
      if (elsewhere) return { elsewhere };
      throw error;
    }
  }
}
