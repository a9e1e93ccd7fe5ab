// Measures the services' heaps after garbage collection, to distinguish leaks from garbage.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../src/local/private-nats.js';
import { memoryOf } from '../test/support/processes.js';
import { NATS_SERVER, ROOT } from '../test/support/scratch.js';

/** Time for every thread of a Node process to finish collecting. */
const COLLECTION_MS = 1500;

const quoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

export class LiveMemory {
  #directory;
  #profilePort;
  /** The number of threads of each process that replied to the first sample. */
  #threads = new Map();

  /** Configures the services in `scratch` so that garbage collection can be forced. */
  async prepare(scratch) {
    mkdirSync((this.#directory = scratch.path('live')));
    this.#profilePort = await freePort();
    const node = this.#wrap('node', [
      ...[process.execPath, '--expose-gc'],
      ...['--require', join(ROOT, 'bench/collector.cjs')],
    ]);
    const nats = this.#wrap('nats-server', [NATS_SERVER, '--profile', `${this.#profilePort}`]);
    scratch.env.HOLDFAST_NATS_SERVER = nats;
    process.execPath = node;
  }

  /** Returns bytes: `live` in the heaps and, for Node, `outside` the heaps. */
  async of(service, pid) {
    return service === 'nats' ? this.#ofNats() : this.#ofNode(pid);
  }

  #wrap(name, argv) {
    const path = join(this.#directory, name);
    const script = `#!/bin/sh\nCOLLECTING_NODE=$0 exec ${argv.map(quoted).join(' ')} "$@"\n`;
    writeFileSync(path, script, { mode: 0o700 });
    return path;
  }

  async #ofNode(pid) {
    const reportPath = join(this.#directory, `${pid}`);
    rmSync(reportPath, { force: true });
    process.kill(pid, 'SIGUSR2');
    await sleep(COLLECTION_MS);
    const threads = readFileSync(reportPath, 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    if (!this.#threads.has(pid)) this.#threads.set(pid, threads.length);
    if (threads.length < this.#threads.get(pid))
      throw new Error(`A thread of the process ${pid} did not collect in time`);
    const total = (index) => threads.reduce((sum, figures) => sum + figures[index], 0);
    return { live: total(0), outside: memoryOf(pid) - total(1) };
  }

  async #ofNats() {
    const url = `http://127.0.0.1:${this.#profilePort}/debug/pprof/heap?gc=1&debug=1`;
    // Objects in Go's pools survive one collection, so collect twice.
    await (await fetch(url)).text();
    const profile = await (await fetch(url)).text();
    const figure = (pattern) => Number(pattern.exec(profile)[1]);
    return { live: figure(/^# HeapAlloc = (\d+)/m) + figure(/^# Stack = (\d+)/m) };
  }
}
