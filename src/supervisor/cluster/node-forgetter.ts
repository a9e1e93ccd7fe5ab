// Forgets a node: marks its sessions `lost`, and erases their replicas after the retention time.
// If the node doing this dies halfway, another node finishes the job.
import pLimit from 'p-limit';
import type { CommandBus } from '../../bus/commands.js';
import type { ForgottenNode, NodeRegistry, NodeReport } from '../../bus/node-registry.js';
import type { SessionRecord, SessionRegistry } from '../../bus/session-registry.js';
import type { Settings } from '../../config/settings.js';
import { HoldfastError } from '../../protocol/errors.js';
import { isFinished } from '../../protocol/lifecycle.js';
import { steadyNow } from '../../system/clock.js';
import type { Logger } from '../../system/logger.js';
import type { ForgottenSessions } from './forgotten-sessions.js';
import type { JetStreamStatus } from './jetstream-monitor.js';
import type { NodeIdentity } from './node-identity.js';
import type { Presence } from './presence.js';
import type { Roster } from './roster.js';

const CONCURRENT_SESSIONS = 32;

interface NodeForgetterDeps {
  identity: NodeIdentity;
  settings: Pick<Settings, 'fleet.forgetAfter' | 'limits.retention'>;
  nodeRegistry: Pick<NodeRegistry, 'getForgotten' | 'putForgotten' | 'unregister'>;
  sessionRegistry: Pick<SessionRegistry, 'scan'>;
  forgottenSessions: Pick<ForgottenSessions, 'markLost' | 'eraseReplicas'>;
  jetStreamStatus: JetStreamStatus;
  roster: Roster;
  presence: Pick<Presence, 'broadcast'>;
  bus: Pick<CommandBus, 'publishResumed'>;
  log: Logger;
}

export class NodeForgetter {
  /** By node id. */
  readonly #inProgress = new Map<string, Promise<number>>();
  /** By node id: when this node first saw it completely forgotten, by the steady clock. */
  readonly #firstSeenAt = new Map<string, number>();
  #reconciling = false;

  constructor(private readonly deps: NodeForgetterDeps) {}

  /** Idempotent. Returns the number of sessions that were lost. */
  forget({ node, nodeId }: Pick<NodeReport, 'node' | 'nodeId'>): Promise<number> {
    const work =
      this.#inProgress.get(nodeId) ??
      this.#forget(node, nodeId).finally(() => this.#inProgress.delete(nodeId));
    this.#inProgress.set(nodeId, work);
    return work;
  }

  /** Starts any work that is due. Only the responsive node whose name sorts first does it. */
  reconcile(): void {
    const { roster, identity, jetStreamStatus } = this.deps;
    if (this.#reconciling || !jetStreamStatus.epoch) return;
    if (roster.responsive.some(({ report }) => report.node < identity.node)) return;
    this.#reconciling = true;
    this.#reconcile()
      .catch((error: unknown) => {
        // A protocol error means that another node got there first.
        if (!(error instanceof HoldfastError)) jetStreamStatus.recheck(error);
      })
      .finally(() => (this.#reconciling = false));
  }

  async #reconcile(): Promise<void> {
    const { roster, settings } = this.deps;
    for (const member of [...roster.members.values()]) {
      const dueAfterMs = roster.timeoutOf(member) + (settings['fleet.forgetAfter'] ?? Infinity);
      // A heartbeat during an earlier iteration would have replaced the member.
      const current = roster.members.get(member.report.node) === member;
      if (current && roster.msSinceHeartbeat(member) >= dueAfterMs)
        await this.forget(member.report);
    }
    for (const forgotten of [...roster.forgotten.values()]) {
      if (forgotten.lost === undefined) {
        if (!this.#isResponsive(forgotten.by)) await this.forget(forgotten);
      } else if (!forgotten.cleared && this.#isPastRetention(forgotten)) {
        await this.#eraseReplicas(forgotten);
      }
    }
  }

  /**
   * `at` comes from another machine. Setting this machine's clock forward must not expire anything.
   */
  #isPastRetention({ nodeId, at }: ForgottenNode): boolean {
    const now = steadyNow();
    const firstSeenAt = this.#firstSeenAt.get(nodeId) ?? now;
    this.#firstSeenAt.set(nodeId, firstSeenAt);
    const age = Math.max(now - firstSeenAt, Math.min(now, Date.now()) - at);
    return age > this.deps.settings['limits.retention'];
  }

  #isResponsive(instance: string): boolean {
    return this.deps.roster.responsive.some(({ report }) => report.instance === instance);
  }

  async #forget(node: string, nodeId: string): Promise<number> {
    const { nodeRegistry, forgottenSessions, roster, identity, bus, log } = this.deps;
    const { value: earlier, revision } = await nodeRegistry.getForgotten(nodeId);
    if (earlier?.lost !== undefined) {
      await nodeRegistry.unregister(node, nodeId);
      roster.forget(earlier);
      return earlier.lost;
    }
    const forgotten = { node, nodeId, at: earlier?.at ?? Date.now(), by: identity.instance };
    const inProgressElsewhere = earlier && this.#isResponsive(earlier.by);
    if (inProgressElsewhere || !(await nodeRegistry.putForgotten(forgotten, revision)))
      throw new HoldfastError('unavailable', `Another node is forgetting ${node}. Try again.`);
    this.#notifyCluster(forgotten);
    await nodeRegistry.unregister(node, nodeId);
    // Sessions that an interrupted attempt already marked are included, so that they are counted.
    const records = await this.#recordsOf(
      nodeId,
      ({ lifecycle, lostReason }) => !isFinished(lifecycle) || lostReason === 'node_gone',
    );
    const outcomes = await pLimit(CONCURRENT_SESSIONS).map(records, (record) =>
      forgottenSessions.markLost(record),
    );
    const lost = outcomes.filter(Boolean).length;
    await nodeRegistry.putForgotten({ ...forgotten, lost });
    this.#notifyCluster({ ...forgotten, lost });
    // Makes clients resend the requests that were waiting on the forgotten node.
    for (const owner of new Set(records.map((record) => record.owner))) bus.publishResumed(owner);
    log.warn({ node, lost }, 'a node was forgotten');
    return lost;
  }

  async #eraseReplicas(forgotten: ForgottenNode): Promise<void> {
    const { forgottenSessions, nodeRegistry } = this.deps;
    const records = await this.#recordsOf(forgotten.nodeId, () => true);
    await pLimit(CONCURRENT_SESSIONS).map(records, (record) =>
      forgottenSessions.eraseReplicas(record),
    );
    await nodeRegistry.putForgotten({ ...forgotten, cleared: true });
    this.#notifyCluster({ ...forgotten, cleared: true });
  }

  async #recordsOf(
    nodeId: string,
    matches: (record: SessionRecord) => boolean,
  ): Promise<SessionRecord[]> {
    const records = new Map<string, SessionRecord>();
    await this.deps.sessionRegistry.scan(undefined, (record) => {
      if (record.nodeId === nodeId && matches(record)) records.set(record.sessionId, record);
    });
    return [...records.values()];
  }

  #notifyCluster(forgotten: ForgottenNode): void {
    this.deps.roster.forget(forgotten);
    this.deps.presence.broadcast({ type: 'registry_changed' });
  }
}
