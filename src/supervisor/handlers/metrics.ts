// A supervisor's Prometheus metrics. Gateways gather them, and serve them with their own.
import { collectDefaultMetrics, Counter, Gauge, Registry } from 'prom-client';
import { waitAtMost } from '../../system/timers.js';
import type { Member } from '../cluster/roster.js';
import type { NodeParts } from '../node-parts.js';

const SHARD_MS = 100;

export class SupervisorMetrics {
  readonly #registry = new Registry();
  readonly shardStarts = new Counter({
    name: 'holdfast_supervisor_shard_starts_total',
    help: 'Shards that became ready, first starts included.',
    registers: [this.#registry],
  });
  #collectingDefaults = false;

  constructor(private readonly parts: NodeParts) {}

  /** The process's own figures are measured only from the first request on, since that costs wake-ups. */
  async snapshot(): Promise<object> {
    if (!this.#collectingDefaults) this.#register();
    this.#collectingDefaults = true;
    return { node: this.parts.node, metrics: await this.#registry.getMetricsAsJSON() };
  }

  /** A shard that is stuck must not cost the node's other figures. */
  async #countLoaded(): Promise<number> {
    const counts = this.parts.shards.map(async ({ calls }) =>
      calls
        ? waitAtMost(
            SHARD_MS,
            calls.ask('countLoaded').catch(() => 0),
          )
        : 0,
    );
    return (await Promise.all(counts)).reduce((sum: number, count = 0) => sum + count, 0);
  }

  #register(): void {
    const { parts } = this;
    const { index, disk, shards, settings, nodeFile, roster } = parts;
    const members = (): Member[] => [...roster.members.values()];
    const gauges: Record<string, [help: string, value: () => number | Promise<number>]> = {
      live_sessions: ['Sessions that have not finished.', () => index.live],
      stored_sessions: ['All sessions on the disk.', () => index.byId.size],
      loaded_sessions: ['Sessions that have an actor in memory.', () => this.#countLoaded()],
      session_capacity: ['The most live sessions.', () => settings['limits.sessions']],
      output_bytes: ['Output that is kept.', () => index.outputBytes],
      disk_full: ['1 while the disk is full.', () => Number(disk.full)],
      draining: ['1 while it takes no new sessions.', () => Number(nodeFile.state.draining ?? 0)],
      jetstream_up: ['1 while JetStream answers it.', () => Number(parts.epoch !== undefined)],
      known_nodes: ['The nodes that it knows of, itself included.', () => members().length + 1],
      unreachable_nodes: [
        'Those of them that are unreachable.',
        () => members().filter((each) => each.unreachable).length,
      ],
      shards_ready: ['Shards that answer.', () => shards.filter(({ calls }) => calls).length],
    };
    for (const [name, [help, value]] of Object.entries(gauges)) {
      const gauge: Gauge = new Gauge({
        ...{ name: `holdfast_supervisor_${name}`, help, registers: [this.#registry] },
        collect: async () => gauge.set(await value()),
      });
    }
    collectDefaultMetrics({
      register: this.#registry,
      prefix: 'holdfast_supervisor_',
      eventLoopMonitoringPrecision: 100,
    });
  }
}
