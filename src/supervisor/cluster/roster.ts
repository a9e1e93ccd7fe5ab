// The failure detector: this node's view of the other nodes, and the time since each one's last
// heartbeat.
import type { RemoteClock } from '../../bus/deadline.js';
import type { ForgottenNode, NodeRegistration, NodeReport } from '../../bus/node-registry.js';
import { HoldfastError } from '../../protocol/errors.js';
import { Notifier } from '../../system/timers.js';

/** A node sends this many heartbeats per `fleet.unreachableAfter`. */
export const HEARTBEATS_PER_TIMEOUT = 10;

/** A node that has missed this many heartbeats is sent no more work. */
const UNRESPONSIVE_AFTER_HEARTBEATS = 3;

/** An `unresponsive` node has not been silent for long enough to count as `unreachable`. */
export type MemberStatus = 'responsive' | 'unresponsive' | 'unreachable';

/** Another node of the cluster. */
export interface Member {
  report: NodeReport;
  /** The node's clock, from its last heartbeat. Absent until a heartbeat carries a reading. */
  clock?: RemoteClock;
  /** By the roster's own clock. */
  lastHeartbeatAt: number;
  /** A request has failed since the last heartbeat, or the node is known only from the registry. */
  suspect: boolean;
  unreachable: boolean;
}

export class NodeUnavailable extends HoldfastError {
  constructor(
    node: string,
    readonly status: Exclude<MemberStatus, 'responsive'>,
    /** The request was sent, so the node may still carry it out. */
    readonly outcomeUnknown = false,
  ) {
    const message =
      status === 'unresponsive'
        ? `The node ${node} is not responding. Try again.`
        : `The node ${node} is unreachable. Its sessions continue when it returns. To give them up, run "holdfast node forget ${node}".`;
    super('unavailable', message, { node });
  }
}

/** The error for a member that did not reply. */
export function memberUnavailable({ report, unreachable }: Member): NodeUnavailable {
  return new NodeUnavailable(report.node, unreachable ? 'unreachable' : 'unresponsive');
}

export class Roster {
  /** By name. */
  readonly members = new Map<string, Member>();
  /** By node id. */
  readonly forgotten = new Map<string, ForgottenNode>();
  readonly heartbeatReceived = new Notifier();
  /** Fires when a node becomes unreachable, returns or is forgotten. */
  readonly membershipChanged = new Notifier();
  readonly heartbeatMs: number;
  /**
   * Advances only while this node receives its own heartbeats. Time for which this node was
   * disconnected or suspended therefore does not count as the other nodes' silence.
   */
  #clock = 0;
  #ownHeartbeatAt?: number;

  constructor(
    private readonly ownName: string,
    private readonly unreachableMs: number,
    /**
     * The peers' names from before this start. They are dropped once the registry has been read.
     */
    public storedPeers: string[] = [],
  ) {
    this.heartbeatMs = unreachableMs / HEARTBEATS_PER_TIMEOUT;
  }

  get responsive(): Member[] {
    return [...this.members.values()].filter((member) => this.statusOf(member) === 'responsive');
  }

  /** The stored peers that have not been seen since this start. */
  get unseenPeers(): string[] {
    return this.storedPeers.filter((name) => !this.members.has(name));
  }

  /** No other node is known. */
  get empty(): boolean {
    return this.members.size === 0 && this.storedPeers.length === 0;
  }

  /**
   * Every session is on this node: no other node is known, and no forgotten node has replicas left.
   */
  get standalone(): boolean {
    return this.empty && [...this.forgotten.values()].every(({ cleared }) => cleared);
  }

  byId(nodeId: string): Member | undefined {
    return [...this.members.values()].find(({ report }) => report.nodeId === nodeId);
  }

  /**
   * Throws if a stored peer (or the one called `only`) is unseen, since it could change the result.
   */
  requirePeersSeen(only?: string): void {
    const node = this.unseenPeers.find((name) => only === undefined || only === name);
    if (node) throw new NodeUnavailable(node, 'unresponsive');
  }

  msSinceHeartbeat({ lastHeartbeatAt }: Member): number {
    return this.#clock - lastHeartbeatAt;
  }

  /** The member's own timeout applies if it is longer, since its publish lease is based on that. */
  timeoutOf({ report }: Member): number {
    return Math.max(this.unreachableMs, report.beatMs * HEARTBEATS_PER_TIMEOUT);
  }

  statusOf(member: Member): MemberStatus {
    if (member.unreachable) return 'unreachable';
    const { suspect, report } = member;
    const late = this.msSinceHeartbeat(member) > UNRESPONSIVE_AFTER_HEARTBEATS * report.beatMs;
    return suspect || late || !report.serving ? 'unresponsive' : 'responsive';
  }

  /** Returns true if the sender was unreachable until now. */
  recordHeartbeat(report: NodeReport, clock?: RemoteClock): boolean {
    if (this.forgotten.has(report.nodeId)) return false;
    const wasUnreachable = this.members.get(report.node)?.unreachable ?? false;
    const lastHeartbeatAt = this.#clock + this.#msSinceOwnHeartbeat();
    const member = { report, clock, lastHeartbeatAt, suspect: false, unreachable: false };
    this.members.set(report.node, member);
    this.heartbeatReceived.notify();
    if (wasUnreachable) this.membershipChanged.notify();
    return wasUnreachable;
  }

  /** Adds a node from the registry. Heartbeats are more recent, so they take precedence. */
  recordRegistration({ unreachable = false, ...report }: NodeRegistration): void {
    const known = this.members.get(report.node);
    if (report.node === this.ownName || this.forgotten.has(report.nodeId)) return;
    if (known && (known.report.nodeId === report.nodeId || !known.unreachable)) return;
    const member = { report, lastHeartbeatAt: this.#clock, suspect: true, unreachable };
    this.members.set(report.node, member);
  }

  forget(forgotten: ForgottenNode): void {
    this.forgotten.set(forgotten.nodeId, forgotten);
    this.remove(forgotten.nodeId);
  }

  remove(nodeId: string): void {
    const member = this.byId(nodeId);
    if (member) this.members.delete(member.report.node);
    this.membershipChanged.notify();
  }

  /** Advances the roster's clock, and returns the members that have just become unreachable. */
  recordOwnHeartbeat(): Member[] {
    this.#clock += this.#msSinceOwnHeartbeat();
    this.#ownHeartbeatAt = performance.now();
    const overdue = [...this.members.values()].filter(
      (member) => !member.unreachable && this.msSinceHeartbeat(member) >= this.timeoutOf(member),
    );
    for (const member of overdue) member.unreachable = true;
    if (overdue.length > 0) this.membershipChanged.notify();
    return overdue;
  }

  #msSinceOwnHeartbeat(): number {
    const now = performance.now();
    return Math.min(now - (this.#ownHeartbeatAt ?? now), 2 * this.heartbeatMs);
  }
}
