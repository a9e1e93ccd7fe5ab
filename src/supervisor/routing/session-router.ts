// Routes a call about an existing session: resolves the id or name, and finds the session's shard
// or node.
import { sessionNotFound } from '../../protocol/errors.js';
import { isFinished } from '../../protocol/lifecycle.js';
import type { Call, SessionMethod } from '../../protocol/methods.js';
import { isSessionId } from '../../protocol/names.js';
import type { KeyBinding } from '../cluster/peer-protocol.js';
import type { Roster } from '../cluster/roster.js';
import type { SessionLocator } from '../cluster/session-locator.js';
import type { KeyBindings } from '../index/key-bindings.js';
import type { SessionIndex } from '../index/session-index.js';
import type { Tombstones } from '../index/tombstones.js';
import type { Admission } from './admission.js';
import { asNamedCall, nameBeingClaimed, type BindingResolver } from './binding-resolver.js';
import type { Forwarder } from './forwarder.js';
import type { RequestContext, Routed } from './request-context.js';

type SessionContext = RequestContext<SessionMethod>;

function withBinding(context: SessionContext, binding: KeyBinding): SessionContext {
  const { method, params } = context.call;
  const bound = { method, params: { ...params, sessionId: binding.sessionId } };
  // Only the value of `sessionId` changes, so the params still fit the method.
  return { ...context, call: bound as Call<SessionMethod>, binding };
}

interface SessionRouterDeps {
  index: Pick<SessionIndex, 'find'>;
  tombstones: Pick<Tombstones, 'resultFor'>;
  keyBindings: Pick<KeyBindings, 'record'>;
  bindingResolver: Pick<BindingResolver, 'resolveLocally' | 'resolveInCluster'>;
  admission: Pick<Admission, 'pending'>;
  roster: Pick<Roster, 'standalone'>;
  locator: Pick<SessionLocator, 'find' | 'findCached'>;
  forwarder: Pick<Forwarder, 'toShard' | 'toRemoteSession'>;
}

export class SessionRouter {
  constructor(private readonly deps: SessionRouterDeps) {}

  /**
   * The path to a running local session has no `await`, so such calls keep their order of arrival.
   */
  async route(context: SessionContext): Promise<Routed> {
    const { index, tombstones, keyBindings, bindingResolver, locator, forwarder } = this.deps;
    const { request, call, binding } = context;
    const { owner } = request;
    // The router sends only calls that have a `sessionId` here.
    const target = call.params.sessionId as string;
    const fromTombstone = tombstones.resultFor(owner, call);
    if (fromTombstone) return fromTombstone;

    // A pending start may fail, and another start with the same name may follow it.
    while (this.#pendingStart(owner, target)) await this.#pendingStart(owner, target);

    const named = asNamedCall(owner, call);
    if (named) {
      const resolved = this.#mustBeLocal(context)
        ? bindingResolver.resolveLocally(named)
        : await bindingResolver.resolveInCluster(named);
      return this.route(withBinding(context, resolved));
    }

    let entry = index.find(owner, target);
    // If the local session of that name has finished, another node may have a newer one.
    const certain = entry && (isSessionId(target) || !isFinished(entry.lifecycle));
    if (!certain && !this.#mustBeLocal(context)) {
      const location = locator.findCached(owner, target) ?? (await locator.find(owner, target));
      if (location !== 'here') return forwarder.toRemoteSession(location, context);
      while (this.#pendingStart(owner, target)) await this.#pendingStart(owner, target);
      entry = index.find(owner, target);
      // The local match was a start that has since lost the name to another node.
      if (!entry && !isSessionId(target)) throw nameBeingClaimed();
    }

    // The session may have been deleted during any of the waits above.
    const fromNewTombstone = tombstones.resultFor(owner, call);
    if (fromNewTombstone) return fromNewTombstone;
    if (!entry) throw sessionNotFound(target);
    if (binding) keyBindings.record(binding);
    return forwarder.toShard(entry.sessionId, context);
  }

  #mustBeLocal({ forwarding }: SessionContext): boolean {
    return forwarding !== undefined || this.deps.roster.standalone;
  }

  #pendingStart(owner: string, target: string): Promise<unknown> | undefined {
    const entry = this.deps.index.find(owner, target);
    return entry && this.deps.admission.pending.get(entry.sessionId);
  }
}
