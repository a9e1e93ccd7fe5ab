// The other nodes, as this one knows them, and how long each has been silent.
import type { RemoteClock } from '../../bus/deadline.js';
import type { ForgottenNode, NodeReport, Registration } from '../../bus/node-registry.js';
import type { NodeFacts } from '../../protocol/node.js';
import { Notifier } from '../../system/timers.js';

export const BEATS_PER_TIMEOUT = 10;

/** A node that has missed so many beats is given no work. */
const QUIET_BEATS = 3;

/** `quiet` is not answering, and not yet for long enough to be called unreachable. */
type Standing = 'answering' | 'quiet' | 'unreachable';

export interface Member {
  report: NodeReport;
  /** From its last beat. Absent until one is heard, and if it is too old to know deadlines. */
  clock?: RemoteClock;
  /** On the roster's clock. */
  heardAt: number;
  /** It has left a request unanswered since then, or is known only from the registry. */
  suspect: boolean;
  unreachable: boolean;
}

export function nodeFactsOf(report: NodeReport, standing: Standing): NodeFacts {
  const { node, labels, sessions, capacity, version, draining } = report;
  const state = standing === 'unreachable' ? standing : draining ? 'draining' : 'up';
  const agents = Object.keys(report.agents).filter((agentId) => report.agents[agentId]);
  const silent = standing !== 'answering' || undefined;
  return { node, state, labels, sessions, capacity, version, agents, silent };
}

export class Roster {
  /** By name. */
  readonly members = new Map<string, Member>();
  /** By id. */
  readonly forgotten = new Map<string, ForgottenNode>();
  readonly heartbeatReceived = new Notifier();
  /** Fires when a node becomes unreachable, returns or is forgotten. */
  readonly membershipChanged = new Notifier();
  readonly beatMs: number;
  /** It runs only while this node hears itself, so its own absence is held against nobody. */
  #clock = 0;
  #echoAt?: number;

  constructor(
    private readonly node: string,
    private readonly unreachableMs: number,
    /** The nodes that this one knew before its start. The registry replaces them, once it is read. */
    public remembered: string[] = [],
  ) {
    this.beatMs = unreachableMs / BEATS_PER_TIMEOUT;
  }

  get responsive(): Member[] {
    return [...this.members.values()].filter((member) => this.statusOf(member) === 'answering');
  }

  /** The remembered nodes of which there has been no word. */
  get unheard(): string[] {
    return this.remembered.filter((name) => !this.members.has(name));
  }

  /** It knows of no other node. */
  get empty(): boolean {
    return this.members.size === 0 && this.remembered.length === 0;
  }

  byId(nodeId: string): Member | undefined {
    return [...this.members.values()].find(({ report }) => report.nodeId === nodeId);
  }

  silenceOf({ heardAt }: Member): number {
    return this.#clock - heardAt;
  }

  /** By the other's setting if that is longer, since it goes on publishing for that long. */
  timeoutOf({ report }: Member): number {
    return Math.max(this.unreachableMs, report.beatMs * BEATS_PER_TIMEOUT);
  }

  statusOf(member: Member): Standing {
    if (member.unreachable) return 'unreachable';
    const { suspect: doubted, report } = member;
    const late = this.silenceOf(member) > QUIET_BEATS * report.beatMs;
    return doubted || late || !report.serving ? 'quiet' : 'answering';
  }

  /** Gives true if it was unreachable. */
  recordHeartbeat(report: NodeReport, clock?: RemoteClock): boolean {
    if (this.forgotten.has(report.nodeId)) return false;
    const returned = this.members.get(report.node)?.unreachable ?? false;
    const heardAt = this.#clock + this.#sinceEcho();
    this.members.set(report.node, { report, clock, heardAt, suspect: false, unreachable: false });
    this.heartbeatReceived.notify();
    if (returned) this.membershipChanged.notify();
    return returned;
  }

  /** What a node says itself is newer than what the registry has. */
  recordRegistration({ unreachable = false, ...report }: Registration): void {
    const known = this.members.get(report.node);
    if (report.node === this.node || this.forgotten.has(report.nodeId)) return;
    if (known && (known.report.nodeId === report.nodeId || !known.unreachable)) return;
    this.members.set(report.node, { report, heardAt: this.#clock, suspect: true, unreachable });
  }

  forget(forgetting: ForgottenNode): void {
    this.forgotten.set(forgetting.nodeId, forgetting);
    this.drop(forgetting.nodeId);
  }

  drop(nodeId: string): void {
    const member = this.byId(nodeId);
    if (member) this.members.delete(member.report.node);
    this.membershipChanged.notify();
  }

  /** This node has heard its own beat. Gives those that are unreachable from now on. */
  recordOwnHeartbeat(): Member[] {
    this.#clock += this.#sinceEcho();
    this.#echoAt = performance.now();
    const overdue = [...this.members.values()].filter(
      (member) => !member.unreachable && this.silenceOf(member) >= this.timeoutOf(member),
    );
    for (const member of overdue) member.unreachable = true;
    if (overdue.length > 0) this.membershipChanged.notify();
    return overdue;
  }

  #sinceEcho(): number {
    return Math.min(performance.now() - (this.#echoAt ?? performance.now()), 2 * this.beatMs);
  }
}
