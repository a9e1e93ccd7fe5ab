// Notices a private NATS server whose JetStream has stopped answering. A full disk can leave 2.9
// deadlocked like that for good, and only a restart cures it.
import { existsSync } from 'node:fs';
import { openConnection, type NatsConnection } from '../bus/connection.js';
import { diskSpaceLevel } from '../store/disk-space.js';
import type { Layout } from '../store/layout.js';
import { Notifier } from '../system/timers.js';

const LOOK_MS = 5000;
const MISSES_ALLOWED = 1;

/** It keeps its connection, since one for each look leaves garbage that is collected only after many minutes. */
class Probe {
  #connection?: NatsConnection;

  constructor(
    private readonly url: string,
    private readonly privateHome: string,
  ) {}

  async answers(): Promise<boolean> {
    try {
      if (!this.#connection || this.#connection.isClosed())
        this.#connection = await openConnection(
          this.url,
          { reconnect: false, timeout: LOOK_MS },
          { privateHome: this.privateHome },
        );
      const reply = await this.#connection.request('$JS.API.INFO', undefined, { timeout: LOOK_MS });
      return !reply.json<{ error?: object }>().error;
    } catch {
      // That is the answer.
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

/** Gives true when the server is stuck, and false on an abort. */
export async function waitUntilStuck(
  url: string,
  layout: Layout,
  signal: AbortSignal,
): Promise<boolean> {
  const probe = new Probe(url, layout.home);
  let misses = 0;
  while (misses <= MISSES_ALLOWED && !signal.aborted) {
    await new Notifier().wait(LOOK_MS, signal);
    // On a full disk a new server might not start, and this one still carries the deletes.
    if (!signal.aborted) misses = (await probe.answers()) || isFull(layout.nats) ? 0 : misses + 1;
  }
  await probe.close();
  return !signal.aborted;
}
