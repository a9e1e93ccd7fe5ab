// The supervisor's Prometheus metrics. Gateways collect them over NATS, and serve them with their
// own.
import { collectDefaultMetrics, Counter, Gauge, Registry } from 'prom-client';
import type { Settings } from '../../config/settings.js';
import type { DiskReserve } from '../../store/disk-reserve.js';
import type { NodeFile } from '../../store/node-file.js';
import type { JetStreamStatus } from '../cluster/jetstream-monitor.js';
import type { Roster } from '../cluster/roster.js';
import type { SessionIndex } from '../index/session-index.js';
import type { ShardPool } from '../shard/shard-pool.js';
import type { Notifications } from './notifications.js';

interface MetricsDeps {
  node: string;
  settings: Pick<Settings, 'limits.sessions'>;
  disk: Pick<DiskReserve, 'full'>;
  nodeFile: Pick<NodeFile, 'state'>;
  index: Pick<SessionIndex, 'live' | 'byId' | 'outputBytes'>;
  shards: Pick<ShardPool, 'countLoaded' | 'readyCount'>;
  roster: Pick<Roster, 'members'>;
  jetStreamStatus: JetStreamStatus;
  notifications: Pick<Notifications, 'localStatus'>;
}

export class SupervisorMetrics {
  readonly #registry = new Registry();
  readonly shardStarts = new Counter({
    name: 'holdfast_supervisor_shard_starts_total',
    help: 'Times that a shard became ready, including first starts.',
    registers: [this.#registry],
  });
  #registered = false;

  constructor(private readonly deps: MetricsDeps) {}

  /** Process metrics need timers that wake an idle node, so they start with the first snapshot. */
  async snapshot(): Promise<object> {
    if (!this.#registered) this.#register();
    this.#registered = true;
    return { node: this.deps.node, metrics: await this.#registry.getMetricsAsJSON() };
  }

  #register(): void {
    const { index, disk, shards, settings, nodeFile, roster, jetStreamStatus } = this.deps;
    const gauges: Record<string, [help: string, value: () => number | Promise<number>]> = {
      live_sessions: ['Sessions that have not finished.', () => index.live],
      stored_sessions: ['Sessions stored on disk.', () => index.byId.size],
      loaded_sessions: ['Sessions loaded in memory.', () => shards.countLoaded()],
      session_capacity: ['Maximum number of live sessions.', () => settings['limits.sessions']],
      output_bytes: ['Bytes of output stored on disk.', () => index.outputBytes],
      disk_full: ['1 while the disk is full.', () => Number(disk.full)],
      draining: ['1 while the node is draining.', () => Number(nodeFile.state.draining ?? false)],
      jetstream_up: [
        '1 while JetStream is available.',
        () => Number(jetStreamStatus.epoch !== undefined),
      ],
      known_nodes: ['Known nodes, including this one.', () => roster.members.size + 1],
      unreachable_nodes: [
        'Known nodes that are unreachable.',
        () => [...roster.members.values()].filter(({ unreachable }) => unreachable).length,
      ],
      failing_notify_entries: [
        'Entries of the notify setting whose last attempt failed.',
        () => this.deps.notifications.localStatus.filter(({ state }) => state === 'failing').length,
      ],
      shards_ready: ['Shards that are ready.', () => shards.readyCount],
    };
    for (const [name, [help, value]] of Object.entries(gauges)) {
      const gauge: Gauge = new Gauge({
        name: `holdfast_supervisor_${name}`,
        help,
        registers: [this.#registry],
        collect: async () => gauge.set(await value()),
      });
    }
    this.#registerNotifications();
    collectDefaultMetrics({
      register: this.#registry,
      prefix: 'holdfast_supervisor_',
      eventLoopMonitoringPrecision: 100,
    });
  }

  #registerNotifications(): void {
    const { notifications } = this.deps;
    const outcomes: Counter = new Counter({
      name: 'holdfast_supervisor_notifications_total',
      help: 'Notifications delivered, attempts failed, and notifications dropped.',
      labelNames: ['outcome'],
      registers: [this.#registry],
      collect() {
        outcomes.reset();
        for (const { delivered, failedAttempts: failed, dropped } of notifications.localStatus)
          for (const [outcome, count] of Object.entries({ delivered, failed, dropped }))
            outcomes.inc({ outcome }, count);
      },
    });
  }
}
