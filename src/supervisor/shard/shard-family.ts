// Tracks which of a shard's sessions are tasks of an agent, lets the agent call them, and closes
// them when the agent is closing or gone.
import type { ChildSummary, Family } from '../../agent/agent-host.js';
import { AgentSession } from '../../agent/agent-session.js';
import { Responder } from '../../bus/commands.js';
import type { Settings } from '../../config/settings.js';
import { encode } from '../../protocol/codec.js';
import type { Call, CreatingMethod, Result } from '../../protocol/methods.js';
import type { SessionFacts } from '../../protocol/session.js';
import type { Lineage } from '../../session/creation.js';
import { dispatch } from '../../session/dispatch.js';
import type { HandledMethod } from '../../session/handler.js';
import type { Session } from '../../session/session.js';
import type { CreationKey } from '../../store/description.js';
import { steadyNow } from '../../system/clock.js';
import type { IndexEntry } from '../index/index-entry.js';
import { checkCall } from '../routing/check-call.js';
import type { PortCalls } from './port-calls.js';
import type { ResidentSessions } from './resident-sessions.js';
import type { MainThreadProcedures } from './shard-contract.js';
import { requireRejoined } from './shard-requests.js';

const MAX_REPLY_BYTES = 1 << 20;
const RETRY_MS = 500;

/**
 * A task that is already closing gets its parent's deadline only if that is at least this much
 * sooner.
 */
const DEADLINE_TOLERANCE_MS = 100;

export class ShardFamily implements Family {
  complete = false;
  /** By the parent's id, and then by the task's. */
  readonly #children = new Map<string, Map<string, ChildSummary>>();
  /** The tasks that the main thread is still creating. `hash` is that of the creation key. */
  readonly #expected = new Set<{ parentId: string; hash: string }>();
  /** The parents that are waiting to be reconciled. */
  readonly #scheduled = new Set<string>();

  constructor(
    private readonly sessions: Pick<ResidentSessions, 'find' | 'peek' | 'facts' | 'loaded'>,
    private readonly main: PortCalls<MainThreadProcedures>,
    private readonly settings: Settings,
  ) {}

  childrenOf(parentId: string): ChildSummary[] {
    return [...(this.#children.get(parentId)?.values() ?? [])].sort(
      (a, b) => b.createdAt - a.createdAt,
    );
  }

  expectedBy(parentId: string): string[] {
    return [...this.#expected].flatMap((task) => (task.parentId === parentId ? task.hash : []));
  }

  find(sessionId: string): Session | undefined {
    return this.sessions.find(sessionId);
  }

  factsOf(sessionId: string): SessionFacts | undefined {
    return this.sessions.facts(sessionId);
  }

  async create(
    owner: string,
    call: Call<CreatingMethod>,
    key: CreationKey,
    lineage: Lineage,
  ): Promise<string> {
    const expected = { parentId: lineage.parentId, hash: key.hash };
    this.#expected.add(expected);
    try {
      return await this.main.ask('createChild', owner, call, key, lineage);
    } finally {
      this.#expected.delete(expected);
      this.#scheduleReconcile(lineage.parentId);
    }
  }

  parse(owner: string, method: string, params: unknown): Call {
    return checkCall({ owner, method, body: encode(params, 'json') }, this.settings);
  }

  async call<Name extends HandledMethod>(
    session: Session,
    call: Call<Name>,
    signal?: AbortSignal,
  ): Promise<Result<Name>> {
    requireRejoined(session);
    // The result is returned instead of sent, so this responder only sizes pages.
    const responder = new Responder('msgpack', MAX_REPLY_BYTES, () => {});
    const callContext = {
      signal,
      arrivedAt: steadyNow(),
      maxPayload: MAX_REPLY_BYTES,
      fit: responder.fit.bind(responder),
    };
    // Each handler returns the result that the method table declares for it.
    return (await dispatch(session, call as Call<HandledMethod>, 0, callContext)) as Result<Name>;
  }

  /** Also called for each session that the shard finds during recovery. */
  onSessionChanged({
    sessionId,
    parentId,
    kind,
    name,
    lifecycle,
    createdAt,
    key,
  }: IndexEntry): void {
    if (this.#children.has(sessionId)) this.#scheduleReconcile(sessionId);
    if (parentId === undefined) return;
    const siblings = this.#children.get(parentId) ?? new Map<string, ChildSummary>();
    if (siblings.get(sessionId)?.lifecycle !== lifecycle) this.#scheduleReconcile(parentId);
    siblings.set(sessionId, { sessionId, kind, name, lifecycle, createdAt, key });
    this.#children.set(parentId, siblings);
  }

  onSessionErased(sessionId: string, parentId: string | undefined): void {
    if (parentId === undefined) return;
    const siblings = this.#children.get(parentId);
    if (siblings?.delete(sessionId)) this.#scheduleReconcile(parentId);
    if (siblings?.size === 0) this.#children.delete(parentId);
  }

  /** All of the shard's sessions are known, so from here on a missing parent has been deleted. */
  onRecovered(): void {
    this.complete = true;
    for (const parentId of this.#children.keys()) this.#scheduleReconcile(parentId);
    for (const session of this.sessions.loaded)
      if (session instanceof AgentSession) session.reconcileWorkers();
  }

  /** Deferred, because the session that changed is still in the middle of its transition. */
  #scheduleReconcile(parentId: string): void {
    if (!this.complete || this.#scheduled.has(parentId)) return;
    this.#scheduled.add(parentId);
    setImmediate(() => {
      this.#scheduled.delete(parentId);
      this.#reconcile(parentId);
    });
  }

  #reconcile(parentId: string): void {
    // A parent that is not loaded is finished or deleted.
    const parent = this.sessions.peek(parentId);
    if (parent instanceof AgentSession) parent.reconcileWorkers();
    if (parent?.replicator.needsRejoin) return;
    if (parent && !parent.store.finished && parent.store.chart.teardown === 'idle') return;
    // The parent's teardown may be waiting for its tasks.
    parent?.store.transitioned.notify();

    const { teardown, context } = parent?.store.chart ?? {};
    const graceMs =
      teardown === 'killing' ? 0 : context?.deadline && Math.max(0, context.deadline - steadyNow());
    for (const { sessionId, lifecycle } of this.childrenOf(parentId)) {
      if (lifecycle === 'closed') continue;
      try {
        this.#closeTask(sessionId, graceMs);
      } catch {
        // The disk may be full, or the process out of file descriptors.
        setTimeout(() => this.#scheduleReconcile(parentId), RETRY_MS);
      }
    }
  }

  #closeTask(sessionId: string, graceMs: number | undefined): void {
    const task = this.sessions.find(sessionId);
    if (!task || task.replicator.needsRejoin) return;
    const { teardown, context } = task.store.chart;
    const outlastsParent =
      teardown === 'asking' &&
      (context.deadline ?? 0) > steadyNow() + (graceMs ?? Infinity) + DEADLINE_TOLERANCE_MS;
    if (teardown === 'idle' || outlastsParent) task.teardown.begin('parent_closed', graceMs);
  }
}
