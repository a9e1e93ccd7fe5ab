// Which of a shard's sessions are an agent's tasks. It closes them when their parent is closing or gone.
import type { ChildSummary, Family } from '../../agent/agent-host.js';
import { AgentSession } from '../../agent/agent-session.js';
import { Responder } from '../../bus/commands.js';
import type { Settings } from '../../config/settings.js';
import { encode } from '../../protocol/codec.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { Call, CreatingMethod, Result } from '../../protocol/methods.js';
import type { SessionFacts } from '../../protocol/session.js';
import type { Lineage } from '../../session/creation.js';
import { dispatch } from '../../session/dispatch.js';
import type { HandledMethod } from '../../session/handler.js';
import type { Session } from '../../session/session.js';
import type { CreationKey } from '../../store/description.js';
import { steadyNow } from '../../system/clock.js';
import { checkCall } from '../routing/check-call.js';
import type { PortCalls } from './port-calls.js';
import type { IndexEntry, MainThreadProcedures } from './shard-contract.js';
import type { ResidentSessions } from './resident-sessions.js';

const MAX_REPLY_BYTES = 1 << 20;
const RETRY_MS = 500;

/** A task that is closing already is hurried only if its parent's deadline is so much sooner. */
const HASTE_MS = 100;

export class ShardFamily implements Family {
  complete = false;
  /** By parent. */
  readonly #children = new Map<string, Map<string, ChildSummary>>();
  readonly #expected = new Set<{ parentId: string; hash: string }>();
  readonly #due = new Set<string>();

  constructor(
    private readonly sessions: ResidentSessions,
    private readonly main: PortCalls<MainThreadProcedures>,
    private readonly settings: Settings,
  ) {}

  childrenOf(parentId: string): ChildSummary[] {
    return [...(this.#children.get(parentId)?.values() ?? [])].sort(
      (a, b) => b.createdAt - a.createdAt,
    );
  }

  expectedBy(parentId: string): string[] {
    return [...this.#expected].flatMap((each) => (each.parentId === parentId ? each.hash : []));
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
      this.#reviewSoon(lineage.parentId);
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
    if (session.replicator.needsRejoin)
      throw new HoldfastError('unavailable', "The session's node has just returned. Try again.");
    const responder = new Responder('msgpack', MAX_REPLY_BYTES, () => {});
    const answering = {
      signal,
      arrivedAt: steadyNow(),
      maxPayload: MAX_REPLY_BYTES,
      fit: responder.fit.bind(responder),
    };
    // Each handler answers with the result that the table gives its method.
    return (await dispatch(session, call as Call<HandledMethod>, 0, answering)) as Result<Name>;
  }

  /** A session has been taken up, or has changed. */
  note({ sessionId, parentId, kind, name, lifecycle, createdAt, key }: IndexEntry): void {
    if (this.#children.has(sessionId)) this.#reviewSoon(sessionId);
    if (parentId === undefined) return;
    const siblings = this.#children.get(parentId) ?? new Map<string, ChildSummary>();
    if (siblings.get(sessionId)?.lifecycle !== lifecycle) this.#reviewSoon(parentId);
    this.#children.set(
      parentId,
      siblings.set(sessionId, { sessionId, kind, name, lifecycle, createdAt, key }),
    );
  }

  forget({ id, description: { parentId = '' } }: Session): void {
    const siblings = this.#children.get(parentId);
    if (siblings?.delete(id)) this.#reviewSoon(parentId);
    if (siblings?.size === 0) this.#children.delete(parentId);
  }

  /** The shard has taken up all of its sessions, so a parent that is missing is gone. */
  begin(): void {
    this.complete = true;
    for (const parentId of this.#children.keys()) this.#reviewSoon(parentId);
    for (const session of this.sessions.loaded)
      if (session instanceof AgentSession) session.reconcileWorkers();
  }

  /** Not at once, since the session that has changed is in the middle of that. */
  #reviewSoon(parentId: string): void {
    if (!this.complete || this.#due.has(parentId)) return;
    this.#due.add(parentId);
    setImmediate(() => {
      this.#due.delete(parentId);
      this.#review(parentId);
    });
  }

  #review(parentId: string): void {
    // One that is not loaded is finished.
    const parent = this.sessions.all.get(parentId)?.session;
    if (parent instanceof AgentSession) parent.reconcileWorkers();
    if (
      parent &&
      (parent.replicator.needsRejoin || (!parent.finished && parent.chart.teardown === 'idle'))
    )
      return;
    parent?.transitioned.notify();

    const { teardown, context } = parent?.chart ?? {};
    const graceMs =
      teardown === 'killing' ? 0 : context?.deadline && Math.max(0, context.deadline - steadyNow());
    for (const { sessionId, lifecycle } of this.childrenOf(parentId)) {
      if (lifecycle === 'closed') continue;
      try {
        const child = this.sessions.find(sessionId);
        const { deadline = 0 } = child?.chart.context ?? {};
        const hastens =
          child?.chart.teardown === 'asking' &&
          deadline > steadyNow() + (graceMs ?? Infinity) + HASTE_MS;
        if (child && !child.replicator.needsRejoin && (child.chart.teardown === 'idle' || hastens))
          child.teardown.begin('parent_closed', graceMs);
      } catch {
        // As on a full disk, or with no descriptor left.
        setTimeout(() => this.#reviewSoon(parentId), RETRY_MS);
      }
    }
  }
}
