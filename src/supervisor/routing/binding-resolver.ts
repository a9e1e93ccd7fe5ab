// Decides which session a change by name applies to, when the call has an idempotency key.
// A repeat must reach the same session as the first attempt. See index/key-bindings.ts.
import { jetStreamUnavailable } from '../../bus/jetstream.js';
import { HoldfastError, sessionNotFound } from '../../protocol/errors.js';
import { METHODS, type Call, type SessionMethod } from '../../protocol/methods.js';
import { isSessionId } from '../../protocol/names.js';
import type { JetStreamStatus } from '../cluster/jetstream-monitor.js';
import type { KeyBinding } from '../cluster/peer-protocol.js';
import type { SessionLocator } from '../cluster/session-locator.js';
import { bindingHash, type KeyBindings, type NameAndKey } from '../index/key-bindings.js';
import type { SessionIndex } from '../index/session-index.js';

const JETSTREAM_DOWN = Symbol('JetStream is unavailable');

interface NamedCall extends NameAndKey {
  isDelete: boolean;
}

/** Returns `undefined` unless the call changes a session, addresses it by name, and has a key. */
export function asNamedCall(
  owner: string,
  { method, params }: Call<SessionMethod>,
): NamedCall | undefined {
  const { sessionId: name, idempotencyKey: key } = params;
  if (!key || !name || isSessionId(name) || METHODS[method].effect === 'query') return undefined;
  return { owner, name, key, isDelete: method === 'session.delete' };
}

export function nameBeingClaimed(): HoldfastError {
  return new HoldfastError('unavailable', 'A session with that name is still starting. Try again.');
}

interface BindingResolverDeps {
  index: Pick<SessionIndex, 'find' | 'reserved'>;
  keyBindings: Pick<KeyBindings, 'boundSession' | 'getReplicated' | 'claim'>;
  locator: Pick<SessionLocator, 'find'>;
  jetStreamStatus: JetStreamStatus;
}

export class BindingResolver {
  readonly #searches = new Map<string, Promise<KeyBinding>>();

  constructor(private readonly deps: BindingResolverDeps) {}

  /**
   * For a name that can only refer to a local session. Synchronous, so that calls keep their order.
   */
  resolveLocally(call: NamedCall): KeyBinding {
    const { keyBindings, index } = this.deps;
    const sessionId =
      keyBindings.boundSession(call) ?? index.find(call.owner, call.name)?.sessionId;
    if (!sessionId) throw sessionNotFound(call.name);
    return { hash: bindingHash(call), sessionId, replicated: false };
  }

  /** Concurrent repeats, such as those that arrive after a network stall, share one search. */
  resolveInCluster(call: NamedCall): Promise<KeyBinding> {
    const hash = bindingHash(call);
    const id = `${hash} ${call.isDelete}`;
    const search =
      this.#searches.get(id) ?? this.#search(call, hash).finally(() => this.#searches.delete(id));
    this.#searches.set(id, search);
    return search;
  }

  async #search(call: NamedCall, hash: string): Promise<KeyBinding> {
    const { keyBindings, locator, index } = this.deps;
    const { owner, name, key, isDelete } = call;
    const local = keyBindings.boundSession(call);
    if (local) return { hash, sessionId: local, replicated: false };
    const stored = await this.#tryJetStream(call, () => keyBindings.getReplicated(hash));
    if (typeof stored === 'string') return { hash, sessionId: stored, replicated: true };
    // A node that does not reply may hold a binding that JetStream lacks.
    const requireAllNodes = isDelete || stored === JETSTREAM_DOWN;
    const location = await locator.find(owner, name, { key, requireAllNodes });
    const { sessionId } = location === 'here' ? this.resolveLocally(call) : location;
    if (index.reserved.has(sessionId)) throw nameBeingClaimed();
    const winner =
      stored ?? (await this.#tryJetStream(call, () => keyBindings.claim(hash, sessionId)));
    return winner === JETSTREAM_DOWN
      ? { hash, sessionId, replicated: false }
      : { hash, sessionId: winner, replicated: true };
  }

  /** Running sessions must work without JetStream, so only a delete fails during an outage. */
  async #tryJetStream<T>(
    { isDelete }: NamedCall,
    work: () => Promise<T>,
  ): Promise<T | typeof JETSTREAM_DOWN> {
    const { jetStreamStatus } = this.deps;
    let cause: unknown = 'no response';
    try {
      if (jetStreamStatus.epoch) return await work();
    } catch (error) {
      cause = error;
      jetStreamStatus.recheck(error);
    }
    if (isDelete) throw jetStreamUnavailable('Deleting a session by name instead of by id', cause);
    return JETSTREAM_DOWN;
  }
}
