// Forgets nodes: makes their sessions `lost`, finishes what another node began of that, and clears
// their copies away after the retention time.
import pLimit from 'p-limit';
import type { SessionRecord } from '../../bus/session-registry.js';
import type { ForgottenNode, NodeReport } from '../../bus/node-registry.js';
import { HoldfastError } from '../../protocol/errors.js';
import { isFinished } from '../../protocol/lifecycle.js';
import { steadyNow } from '../../system/clock.js';
import type { NodeParts } from '../node-parts.js';
import { declareLost, eraseCopies } from './forgotten-sessions.js';

const SESSIONS_AT_ONCE = 32;

export class Forgetter {
  readonly #underWay = new Map<string, Promise<number>>();
  /** When this node first saw each forgetting complete, by the steady clock. */
  readonly #seenAt = new Map<string, number>();
  #reviewing = false;

  constructor(private readonly parts: NodeParts) {}

  /** Gives the number of sessions that are lost. */
  forget({ node, nodeId }: Pick<NodeReport, 'node' | 'nodeId'>): Promise<number> {
    const work =
      this.#underWay.get(nodeId) ??
      this.#forget(node, nodeId).finally(() => this.#underWay.delete(nodeId));
    this.#underWay.set(nodeId, work);
    return work;
  }

  /** What is due. Of the nodes that answer, the first by name does it. */
  review(): void {
    const { roster, node, epoch } = this.parts;
    if (this.#reviewing || !epoch || roster.responsive.some(({ report }) => report.node < node))
      return;
    this.#reviewing = true;
    this.#review()
      .catch((error: unknown) => error instanceof HoldfastError || this.parts.doubtJetStream(error))
      .finally(() => (this.#reviewing = false));
  }

  async #review(): Promise<void> {
    const { roster, settings } = this.parts;
    for (const member of [...roster.members.values()]) {
      const dueAt = roster.timeoutOf(member) + (settings['fleet.forgetAfter'] ?? Infinity);
      const due =
        roster.members.get(member.report.node) === member && roster.silenceOf(member) >= dueAt;
      if (due) await this.forget(member.report);
    }
    for (const forgetting of [...roster.forgotten.values()]) {
      if (forgetting.lost === undefined) {
        if (!this.#isAtWork(forgetting.by)) await this.forget(forgetting);
      } else if (!forgetting.cleared && this.#hasExpired(forgetting)) await this.#clear(forgetting);
    }
  }

  /** `at` is another machine's date, so a clock that is set forward here must not be enough. */
  #hasExpired({ nodeId, at }: ForgottenNode): boolean {
    const now = steadyNow();
    const seenAt = this.#seenAt.get(nodeId) ?? now;
    this.#seenAt.set(nodeId, seenAt);
    const age = Math.max(now - seenAt, Math.min(now, Date.now()) - at);
    return age > this.parts.settings['limits.retention'];
  }

  #isAtWork(instance: string): boolean {
    return this.parts.roster.responsive.some(({ report }) => report.instance === instance);
  }

  async #forget(node: string, nodeId: string): Promise<number> {
    const { registry, presence, bus, log } = this.parts;
    const { value: earlier, revision } = await registry.getForgotten(nodeId);
    if (earlier?.lost !== undefined) {
      await registry.unregister(node, nodeId);
      this.parts.roster.forget(earlier);
      return earlier.lost;
    }
    const forgetting = { node, nodeId, at: earlier?.at ?? Date.now(), by: presence.instance };
    const taken = earlier && this.#isAtWork(earlier.by);
    if (taken || !(await registry.putForgotten(forgetting, revision)))
      throw new HoldfastError('unavailable', `Another node is forgetting ${node}. Try again.`);
    this.#spread(forgetting);
    await registry.unregister(node, nodeId);
    const records = await this.#recordsOf(
      nodeId,
      ({ lifecycle, lostReason }) => !isFinished(lifecycle) || lostReason === 'node_gone',
    );
    const outcomes = await pLimit(SESSIONS_AT_ONCE).map(records, (record) =>
      declareLost(this.parts, record, nodeId),
    );
    const lost = outcomes.filter(Boolean).length;
    await registry.putForgotten({ ...forgetting, lost });
    this.#spread({ ...forgetting, lost });
    // Requests that were waiting on that node are sent again.
    for (const owner of new Set(records.map((each) => each.owner))) bus.publishResumed(owner);
    log.warn({ node, lost }, 'a node was forgotten');
    return lost;
  }

  async #clear(forgetting: ForgottenNode): Promise<void> {
    const records = await this.#recordsOf(forgetting.nodeId, () => true);
    await pLimit(SESSIONS_AT_ONCE).map(records, (record) => eraseCopies(this.parts, record));
    await this.parts.registry.putForgotten({ ...forgetting, cleared: true });
    this.#spread({ ...forgetting, cleared: true });
  }

  async #recordsOf(
    nodeId: string,
    wanted: (record: SessionRecord) => boolean,
  ): Promise<SessionRecord[]> {
    const records = new Map<string, SessionRecord>();
    await this.parts.sessionRegistry.scan(undefined, (record) => {
      if (record.nodeId === nodeId && wanted(record)) records.set(record.sessionId, record);
    });
    return [...records.values()];
  }

  #spread(forgetting: ForgottenNode): void {
    this.parts.roster.forget(forgetting);
    this.parts.presence.tell({ type: 'registry_changed' });
  }
}
