// This node's beat, and what it hears of the others'.
//
// The beat's echo shows that NATS took it, and so, unless NATS's own cluster is split, that for a while
// nobody can forget this node. Only for that long do its shards publish events, which could contradict `lost`.
import { installedAgents } from '../../agent/process/catalog.js';
import {
  EXPIRED_DEADLINE,
  parseDeadline,
  readClock,
  RemoteClock,
  timeLeft,
  type Deadline,
} from '../../bus/deadline.js';
import type { NodeReport } from '../../bus/node-registry.js';
import { steadyNow } from '../../system/clock.js';
import { version } from '../../system/installation.js';
import { newId } from '../../system/new-id.js';
import { Notifier } from '../../system/timers.js';
import type { NodeParts } from '../node-parts.js';
import { BEATS_PER_TIMEOUT, type Member } from './roster.js';

const VERSION = version();

/** Changes of load are gathered for so long before they are told. */
const CHANGE_MS = 100;

const AGENTS_MS = 10_000;

/** Two short of the timeout, for a beat's way to the others. */
const VOUCHED_BEATS = BEATS_PER_TIMEOUT - 2;

/** Longer than JetStream takes to fail. */
const CONFIRM_MS = 4000;

type Notice =
  | { type: 'beat'; report: NodeReport; clock?: string }
  | { type: 'hello' | 'registry_changed' }
  | { type: 'left'; nodeId: string };

export interface PresenceListener {
  /** Gives true once the registry has been read again, or JetStream has turned out to be away. */
  recheck(): Promise<boolean>;
  rival(report: NodeReport): void;
  echo(newlyUnreachable: Member[]): void;
}

export class Presence {
  readonly instance = newId('run');
  serving = false;
  vouchedUntil = EXPIRED_DEADLINE;
  readonly #startedAt = Date.now();
  readonly #vouched = new Notifier();
  #agents?: { at: number; installed: NodeReport['agents'] };
  #timer?: NodeJS.Timeout;
  #soon?: NodeJS.Timeout;
  #told = '';
  #rechecking = false;
  /** The end of the lease that the last beat to come back has earned. */
  #earned = EXPIRED_DEADLINE;

  constructor(
    private readonly parts: NodeParts,
    private readonly listener: PresenceListener,
  ) {}

  report(): NodeReport {
    const { node, nodeId, settings, index, nodeFile, roster } = this.parts;
    if (!this.#agents || steadyNow() - this.#agents.at > AGENTS_MS)
      this.#agents = { at: steadyNow(), installed: installedAgents(settings) };
    const { draining = false, claimsIn } = nodeFile.state;
    return {
      ...{ node, nodeId, instance: this.instance, startedAt: this.#startedAt, version: VERSION },
      ...{ labels: settings.labels ?? {}, agents: this.#agents.installed },
      ...{ sessions: index.live, capacity: settings['limits.sessions'] },
      ...{ draining, serving: this.serving, claimsIn, beatMs: roster.beatMs },
    };
  }

  listen(): void {
    const { peers, log } = this.parts;
    peers.subscribe<Notice>(
      (notice) => this.#hear(notice),
      (error) => log.warn({ err: error }, "another node's notice could not be read"),
    );
    this.tell({ type: 'hello' });
  }

  start(): void {
    this.serving = true;
    this.#timer = setInterval(() => this.beat(), this.parts.roster.beatMs);
    this.beat();
  }

  stop(): void {
    if (!this.serving) return;
    clearInterval(this.#timer);
    clearTimeout(this.#soon);
    this.serving = false;
    this.#vouch(EXPIRED_DEADLINE);
    this.tell({ type: 'beat', report: this.report(), clock: readClock(this.instance) });
  }

  tell(notice: Notice): void {
    this.parts.peers.broadcast(notice);
  }

  beat(): void {
    if (!this.serving) return;
    const report = this.report();
    this.#told = JSON.stringify(report);
    this.tell({ type: 'beat', report, clock: readClock(this.instance) });
  }

  /** The report may have changed. */
  changed(): void {
    if (this.parts.roster.members.size > 0) this.#beatSoon();
  }

  #beatSoon(): void {
    this.#soon ??= setTimeout(() => {
      this.#soon = undefined;
      if (JSON.stringify(this.report()) !== this.#told) this.beat();
    }, CHANGE_MS);
  }

  connectionChanged(connected: boolean): void {
    if (!connected) return this.#vouch((this.#earned = EXPIRED_DEADLINE));
    this.tell({ type: 'hello' });
  }

  /** Resolves when this node is known not to be forgotten, or that can't be found out now. */
  async confirmed(): Promise<void> {
    if (timeLeft(this.vouchedUntil) > 0) return;
    if (!this.#rechecking) this.beat();
    await this.#vouched.wait(CONFIRM_MS);
  }

  #hear(notice: Notice): void {
    const { roster, node, log } = this.parts;
    if (notice.type === 'hello') this.beat();
    if (notice.type === 'registry_changed') void this.listener.recheck();
    if (notice.type === 'left') roster.drop(notice.nodeId);
    if (notice.type !== 'beat') return;
    const { report, clock = '' } = notice;
    if (report.instance === this.instance) return void this.#echoed(clock);
    if (report.node === node) return this.listener.rival(report);
    const before = roster.members.get(report.node)?.report;
    if (roster.recordHeartbeat(report, clock ? new RemoteClock(clock) : undefined))
      log.info({ node: report.node }, 'a node is back');
    // It may have seen a wipe that this node has not.
    if (before && report.claimsIn !== before.claimsIn) this.parts.doubtJetStream();
  }

  async #echoed(clock: string): Promise<void> {
    if (!this.serving) return;
    this.listener.echo(this.parts.roster.recordOwnHeartbeat());
    const leaseMs = Math.floor(VOUCHED_BEATS * this.parts.roster.beatMs);
    this.#earned = parseDeadline(`${clock}+${leaseMs}`, this.instance);
    this.#storePeers();
    if (this.#rechecking) return;
    if (timeLeft(this.vouchedUntil) <= 0) {
      this.#rechecking = true;
      const checked = await this.listener.recheck();
      this.#rechecking = false;
      if (!checked) return this.#retrySoon();
    }
    if (this.serving) this.#vouch(this.#earned);
  }

  #storePeers(): void {
    const { roster, nodeFile } = this.parts;
    const peers = [...roster.unheard, ...roster.members.keys()].sort();
    try {
      nodeFile.update({ peers: peers.length > 0 ? peers : undefined });
    } catch {
      // As on a full disk. The next beat tries again.
    }
  }

  #retrySoon(): void {
    this.#told = '';
    this.#beatSoon();
  }

  #vouch(until: Deadline): void {
    this.vouchedUntil = until;
    for (const shard of this.parts.shards) shard.calls?.tell('setPublishLease', until);
    if (timeLeft(until) > 0) this.#vouched.notify();
  }
}
