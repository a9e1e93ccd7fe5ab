// Detects a private NATS server whose JetStream has stopped responding. A full disk can deadlock
// version 2.9 permanently, and only a restart fixes that.
import { existsSync } from 'node:fs';
import { openConnection, type NatsConnection } from '../bus/connection.js';
import { diskSpaceLevel } from '../store/disk-space.js';
import type { Layout } from '../store/layout.js';
import { Notifier } from '../system/timers.js';

const PROBE_INTERVAL_MS = 5000;
const MAX_MISSES = 1;

/**
 * Reuses its connection, because one per probe leaves garbage that takes many minutes to collect.
 */
class JetStreamProbe {
  #connection?: NatsConnection;

  constructor(
    private readonly url: string,
    private readonly privateHome: string,
  ) {}

  async isResponding(): Promise<boolean> {
    try {
      if (!this.#connection || this.#connection.isClosed())
        this.#connection = await openConnection(
          this.url,
          { reconnect: false, timeout: PROBE_INTERVAL_MS },
          { privateHome: this.privateHome },
        );
      const reply = await this.#connection.request('$JS.API.INFO', undefined, {
        timeout: PROBE_INTERVAL_MS,
      });
      return !reply.json<{ error?: object }>().error;
    } catch {
      // Any failure counts as not responding.
      return false;
    }
  }

  async close(): Promise<void> {
    await this.#connection?.close();
  }
}

function isFull(directory: string): boolean {
  return existsSync(directory) && diskSpaceLevel(directory) === 'full';
}

/** Resolves to true when the server is stuck, or to false on abort. */
export async function waitUntilStuck(
  url: string,
  layout: Layout,
  signal: AbortSignal,
): Promise<boolean> {
  const probe = new JetStreamProbe(url, layout.home);
  let misses = 0;
  while (misses <= MAX_MISSES && !signal.aborted) {
    await new Notifier().wait(PROBE_INTERVAL_MS, signal);
    // Never restart on a full disk: a new server might not start, and this one can still carry the
    // delete requests that free space.
    if (!signal.aborted)
      misses = (await probe.isResponding()) || isFull(layout.nats) ? 0 : misses + 1;
  }
  await probe.close();
  return !signal.aborted;
}
