// What the services' heaps hold after a collection, which tells a leak from garbage.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../src/local/private-nats.js';
import { memoryOf } from '../test/support/processes.js';
import { NATS_SERVER, ROOT } from '../test/support/scratch.js';

/** For every thread of a Node process to have collected. */
const COLLECTION_MS = 1500;

const quoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

export class LiveMemory {
  #directory;
  #profilePort;
  /** How many of each process's threads answered at first. */
  #threads = new Map();

  /** Has the services of `scratch` start in such a way that they can be made to collect. */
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

  /** In bytes: what is `live` in the heaps, and for Node what lies `outside` them. */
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
    const answers = join(this.#directory, `${pid}`);
    rmSync(answers, { force: true });
    process.kill(pid, 'SIGUSR2');
    await sleep(COLLECTION_MS);
    const threads = readFileSync(answers, 'utf8')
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
    // Go's pools keep what they hold through one collection.
    await (await fetch(url)).text();
    const profile = await (await fetch(url)).text();
    const figure = (pattern) => Number(pattern.exec(profile)[1]);
    return { live: figure(/^# HeapAlloc = (\d+)/m) + figure(/^# Stack = (\d+)/m) };
  }
}
