// Sends this node's heartbeats, receives the other nodes', and renews the publish lease.
//
// The lease is a fence. A node that receives its own heartbeat knows that NATS delivered it, so
// (unless the NATS cluster itself is split) no other node can forget this one for a while. Shards
// publish events only during that time, so they cannot contradict a `lost` event that another node
// has published.
import {
  EXPIRED_DEADLINE,
  parseDeadline,
  readClock,
  RemoteClock,
  timeLeft,
  type Deadline,
} from '../../bus/deadline.js';
import type { NodeReport } from '../../bus/node-registry.js';
import type { Peers } from '../../bus/peers.js';
import type { Settings } from '../../config/settings.js';
import type { NodeFile } from '../../store/node-file.js';
import { steadyNow } from '../../system/clock.js';
import { version } from '../../system/installation.js';
import type { Logger } from '../../system/logger.js';
import { Notifier } from '../../system/timers.js';
import type { SessionIndex } from '../index/session-index.js';
import type { JetStreamStatus } from './jetstream-monitor.js';
import type { NodeIdentity } from './node-identity.js';
import type { Notice } from './peer-protocol.js';
import { HEARTBEATS_PER_TIMEOUT, type Member, type Roster } from './roster.js';

const VERSION = version();

/** Changes of load are batched for this long before an extra heartbeat reports them. */
const CHANGE_DELAY_MS = 100;

/** How long the list of installed agents is cached. */
const AGENTS_CACHE_MS = 10_000;

/** The lease ends two heartbeats before the timeout, to allow for a heartbeat's delivery. */
const LEASE_HEARTBEATS = HEARTBEATS_PER_TIMEOUT - 2;

/** Longer than a JetStream request takes to time out. */
const LEASE_WAIT_MS = 4000;

export interface PresenceListener {
  /**
   * Returns true once the registry has been read, or JetStream has turned out to be unavailable.
   */
  rereadRegistry(): Promise<boolean>;
  /** Another supervisor is sending heartbeats under this node's name. */
  onNameConflict(report: NodeReport): void;
  onOwnHeartbeat(newlyUnreachable: Member[]): void;
}

interface PresenceDeps {
  identity: NodeIdentity;
  settings: Pick<Settings, 'labels' | 'limits.sessions'>;
  nodeFile: Pick<NodeFile, 'state' | 'update'>;
  index: Pick<SessionIndex, 'live'>;
  peers: Pick<Peers, 'broadcast' | 'subscribe'>;
  roster: Roster;
  jetStreamStatus: JetStreamStatus;
  log: Logger;
  listInstalledAgents(): NodeReport['agents'];
  onLeaseChanged(until: Deadline): void;
}

export class Presence {
  /** False while the supervisor starts or stops. */
  serving = false;
  /** When the publish lease expires. */
  publishLease = EXPIRED_DEADLINE;
  readonly #startedAt = Date.now();
  readonly #leaseGranted = new Notifier();
  /**
   * The lease that the latest own heartbeat justifies. It is granted once the registry is checked.
   */
  #nextLease = EXPIRED_DEADLINE;
  #agents?: { at: number; installed: NodeReport['agents'] };
  #heartbeatTimer?: NodeJS.Timeout;
  #changeTimer?: NodeJS.Timeout;
  /** As JSON. */
  #lastSentReport = '';
  #readingRegistry = false;

  constructor(private readonly deps: PresenceDeps) {}

  report(): NodeReport {
    const { identity, settings, index, nodeFile, roster } = this.deps;
    if (!this.#agents || steadyNow() - this.#agents.at > AGENTS_CACHE_MS)
      this.#agents = { at: steadyNow(), installed: this.deps.listInstalledAgents() };
    const { draining = false, claimsIn } = nodeFile.state;
    return {
      ...identity,
      startedAt: this.#startedAt,
      version: VERSION,
      labels: settings.labels ?? {},
      agents: this.#agents.installed,
      sessions: index.live,
      capacity: settings['limits.sessions'],
      draining,
      serving: this.serving,
      claimsIn,
      beatMs: roster.heartbeatMs,
    };
  }

  listen(listener: PresenceListener): void {
    const { peers, log } = this.deps;
    peers.subscribe<Notice>(
      (notice) => this.#receive(notice, listener),
      (error) => log.warn({ err: error }, 'could not handle a notice from another node'),
    );
    this.broadcast({ type: 'hello' });
  }

  start(): void {
    this.serving = true;
    this.#heartbeatTimer = setInterval(() => this.sendHeartbeat(), this.deps.roster.heartbeatMs);
    this.sendHeartbeat();
  }

  /** The last heartbeat has `serving: false`, so the other nodes stop sending work at once. */
  stop(): void {
    if (!this.serving) return;
    clearInterval(this.#heartbeatTimer);
    clearTimeout(this.#changeTimer);
    this.serving = false;
    this.#setLease(EXPIRED_DEADLINE);
    this.#broadcastReport();
  }

  broadcast(notice: Notice): void {
    this.deps.peers.broadcast(notice);
  }

  sendHeartbeat(): void {
    if (this.serving) this.#broadcastReport();
  }

  /**
   * Sends an extra heartbeat soon if the report has changed, so that placement sees the new load.
   */
  reportMayHaveChanged(): void {
    if (this.deps.roster.members.size > 0) this.#scheduleHeartbeat();
  }

  onConnectionChanged(connected: boolean): void {
    if (connected) return this.broadcast({ type: 'hello' });
    this.#nextLease = EXPIRED_DEADLINE;
    this.#setLease(EXPIRED_DEADLINE);
  }

  /** Resolves once the node holds the publish lease, or after a timeout if it cannot get it. */
  async waitForLease(): Promise<void> {
    if (timeLeft(this.publishLease) > 0) return;
    if (!this.#readingRegistry) this.sendHeartbeat();
    await this.#leaseGranted.wait(LEASE_WAIT_MS);
  }

  #broadcastReport(): void {
    const report = this.report();
    this.#lastSentReport = JSON.stringify(report);
    this.broadcast({ type: 'beat', report, clock: readClock(report.instance) });
  }

  #scheduleHeartbeat(): void {
    this.#changeTimer ??= setTimeout(() => {
      this.#changeTimer = undefined;
      if (JSON.stringify(this.report()) !== this.#lastSentReport) this.sendHeartbeat();
    }, CHANGE_DELAY_MS);
  }

  #receive(notice: Notice, listener: PresenceListener): void {
    const { roster, identity, jetStreamStatus, log } = this.deps;
    if (notice.type === 'hello') this.sendHeartbeat();
    if (notice.type === 'registry_changed') void listener.rereadRegistry();
    if (notice.type === 'left') roster.remove(notice.nodeId);
    if (notice.type !== 'beat') return;
    const { report, clock = '' } = notice;
    if (report.instance === identity.instance) return void this.#onOwnHeartbeat(clock, listener);
    if (report.node === identity.node) return listener.onNameConflict(report);
    const previous = roster.members.get(report.node)?.report;
    if (roster.recordHeartbeat(report, clock ? new RemoteClock(clock) : undefined))
      log.info({ node: report.node }, 'a node is reachable again');
    // The sender may have noticed a wipe of JetStream before this node has.
    if (previous && report.claimsIn !== previous.claimsIn) jetStreamStatus.recheck();
  }

  /** The lease is counted from `sentAt`, the clock reading in the heartbeat. */
  async #onOwnHeartbeat(sentAt: string, listener: PresenceListener): Promise<void> {
    if (!this.serving) return;
    const { roster, identity } = this.deps;
    listener.onOwnHeartbeat(roster.recordOwnHeartbeat());
    const leaseMs = Math.floor(LEASE_HEARTBEATS * roster.heartbeatMs);
    this.#nextLease = parseDeadline(`${sentAt}+${leaseMs}`, identity.instance);
    this.#storePeers();
    if (this.#readingRegistry) return;
    // While the lease was expired, the cluster may have forgotten this node.
    if (timeLeft(this.publishLease) <= 0) {
      this.#readingRegistry = true;
      const checked = await listener.rereadRegistry();
      this.#readingRegistry = false;
      if (!checked) return this.#retrySoon();
    }
    if (this.serving) this.#setLease(this.#nextLease);
  }

  #storePeers(): void {
    const { roster, nodeFile } = this.deps;
    const peers = [...roster.unseenPeers, ...roster.members.keys()].sort();
    try {
      nodeFile.update({ peers: peers.length > 0 ? peers : undefined });
    } catch {
      // The disk may be full. The next heartbeat tries again.
    }
  }

  /** Forces an extra heartbeat, even though the report has not changed. */
  #retrySoon(): void {
    this.#lastSentReport = '';
    this.#scheduleHeartbeat();
  }

  #setLease(until: Deadline): void {
    this.publishLease = until;
    this.deps.onLeaseChanged(until);
    if (timeLeft(until) > 0) this.#leaseGranted.notify();
  }
}
