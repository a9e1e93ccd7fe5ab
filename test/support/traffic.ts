// Generates steady SDK traffic, then checks that no call failed and each took effect exactly once.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { eventually } from './processes.js';
import { collect, EXIT, expectSameBytes, numbers, outputOf } from './sessions.js';

const PACE_MS = 25;

export class Traffic {
  sessions = [];
  #loops = [];
  #checks = [];
  #jobs = [];
  #failure;
  #stopping = false;

  constructor(fleet, clients, nodes) {
    Object.assign(this, { fleet, clients, nodes });
    this.ran = fleet.scratch.path('ran');
  }

  async start() {
    const { fleet, clients } = this;
    for (const node of this.nodes) {
      const session = await fleet.sh('cat', { node, pty: false });
      const handles = await Promise.all(clients.map((client) => client.session(session.id)));
      const watched = (work) => (work.catch((error) => (this.#failure ??= error)), work);
      const outputs = handles.map((handle) => watched(outputOf(handle)));
      const events = handles.map((handle) => watched(collect(handle.events())));
      const wait = watched(handles[0].wait(EXIT, { timeoutMs: Infinity }));
      const loop = this.#repeat((round) => handles[round % handles.length].write(`${round}\n`));
      this.sessions.push(session);
      this.#checks.push(async () => {
        await session.write({ eof: true });
        expect(await wait).toEqual({ kind: 'exited', exitCode: 0 });
        for (const output of outputs) expectSameBytes(await output, numbers(loop.done));
        const { lastSeq } = await session.close();
        for (const received of events)
          expect((await received).map(({ seq }) => `${seq}\n`).join('')).toBe(numbers(lastSeq));
      });
    }
    this.#repeat(async (round) => {
      const client = clients[round % clients.length];
      const command = `echo ${round} >> ${this.ran}; exit ${round % 200}`;
      const job = await client.start({
        argv: ['sh', '-c', command],
        pty: false,
        name: 'job',
        until: EXIT,
        timeoutMs: 120_000,
      });
      this.#jobs.push(job);
      expect(job.outcome).toEqual({ kind: 'exited', exitCode: round % 200 });
      expect((await client.session('job')).id).toBe(job.id);
      await client.call('session.list', { limit: 5 });
    });
    return this;
  }

  /** Resolves once each loop has completed a few more iterations. */
  async progress() {
    const goals = this.#loops.map(({ done }) => done + 2 * this.clients.length);
    await eventually(
      'the traffic to make progress',
      () => {
        if (this.#failure) throw this.#failure;
        return this.#loops.every(({ done }, index) => done >= goals[index]);
      },
      120_000,
    );
  }

  async finish() {
    await this.progress();
    this.#stopping = true;
    await Promise.all(this.#loops.map(({ over }) => over));
    if (this.#failure) throw this.#failure;
    for (const check of this.#checks) await check();
    expect(readFileSync(this.ran, 'utf8')).toBe(numbers(this.#jobs.length));
    await this.#checkFeed();
  }

  async #checkFeed() {
    const { client } = this.fleet;
    const sessions = await collect(client.list());
    expect(sessions).toHaveLength(this.#jobs.length + this.sessions.length);
    const expected = new Set(
      sessions.flatMap(({ sessionId, lastSeq }) =>
        Array.from({ length: lastSeq }, (_, index) => `${sessionId} ${index + 1}`),
      ),
    );
    for await (const { events, gap } of client.feed({}, { signal: AbortSignal.timeout(90_000) })) {
      expect(gap).toBeUndefined();
      for (const { sessionId, seq } of events) expected.delete(`${sessionId} ${seq}`);
      if (expected.size === 0) return;
    }
  }

  #repeat(step) {
    const loop = { done: 0 };
    loop.over = (async () => {
      for (; !this.#stopping; await sleep(PACE_MS)) {
        await step(loop.done + 1);
        loop.done++;
      }
    })().catch((error) => (this.#failure ??= error));
    this.#loops.push(loop);
    return loop;
  }
}
