// Probes the ports that a wait names, as a monitor would, until one of them opens.
import type { Condition } from '../../protocol/conditions.js';
import { Notifier } from '../../system/timers.js';
import { portProbe } from './network-probes.js';
import { networkSensor } from './sensors.js';
import type { TerminalSession } from '../terminal-session.js';

/** A refused connection costs little, and somebody is waiting. */
const PROBE_INTERVAL_MS = 100;

export class PortWatch {
  readonly probedOnce: Promise<unknown>;
  readonly #open = new Set<Condition>();
  readonly #closing = new AbortController();

  constructor(
    private readonly session: TerminalSession,
    until: Condition[],
  ) {
    const ports = until.filter((each) => each.kind === 'port');
    this.probedOnce = Promise.all(
      ports.map((port) => new Promise<void>((probed) => void this.#poll(port, probed))),
    );
  }

  isOpen(condition: Condition): boolean {
    return this.#open.has(condition);
  }

  close(): void {
    this.#closing.abort();
  }

  async #poll(port: Extract<Condition, { kind: 'port' }>, probed: () => void): Promise<void> {
    const { signal } = this.#closing;
    const sensor = networkSensor(this.session, signal, portProbe(port));
    while (!signal.aborted && (await sensor.observe({ cursor: 0 }, false)).result !== 'holds') {
      probed();
      await new Notifier().wait(PROBE_INTERVAL_MS, signal);
    }
    sensor.close?.();
    if (signal.aborted) return;
    this.#open.add(port);
    probed();
    this.session.changed.notify();
  }
}
