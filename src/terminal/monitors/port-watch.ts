// Probes the ports in a wait's conditions until they open.
import type { Condition } from '../../protocol/conditions.js';
import { Notifier } from '../../system/timers.js';
import { portProbe } from './network-probes.js';
import type { SensorDeps } from './sensor.js';
import { networkSensor } from './sensors.js';

/** Short, because a refused connection is cheap and a caller is waiting. */
const PROBE_INTERVAL_MS = 100;

export class PortWatch {
  /** Resolves when every port has been probed at least once. */
  readonly probedOnce: Promise<unknown>;
  readonly #open = new Set<Condition>();
  readonly #closing = new AbortController();

  constructor(
    private readonly deps: SensorDeps,
    until: Condition[],
  ) {
    const ports = until.filter((each) => each.kind === 'port');
    this.probedOnce = Promise.all(
      ports.map((port) => new Promise<void>((onProbed) => void this.#poll(port, onProbed))),
    );
  }

  isOpen(condition: Condition): boolean {
    return this.#open.has(condition);
  }

  close(): void {
    this.#closing.abort();
  }

  async #poll(port: Extract<Condition, { kind: 'port' }>, onProbed: () => void): Promise<void> {
    const { signal } = this.#closing;
    const sensor = networkSensor(this.deps, signal, portProbe(port));
    while (!signal.aborted && (await sensor.observe({ cursor: 0 }, false)).result !== 'holds') {
      onProbed();
      await new Notifier().wait(PROBE_INTERVAL_MS, signal);
    }
    sensor.close?.();
    if (signal.aborted) return;
    this.#open.add(port);
    onProbed();
    this.deps.store.changed.notify();
  }
}
