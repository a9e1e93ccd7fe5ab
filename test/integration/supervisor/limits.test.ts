// A node's limits on sessions, output, retention time and supervisors.
import { existsSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { holdfast, ownStack, sharedStack } from '../../support/fixtures.js';
import { eventually, isRunning } from '../../support/processes.js';
import { collect, EXIT, failsWith, textOf } from '../../support/sessions.js';
import { TWO_SHARDS } from '../../support/stack.js';

describe('limits', () => {
  it('the limits on live sessions are exact under concurrent starts, and after a restart', async () => {
    const stack = await ownStack({
      settings: {
        ...TWO_SHARDS,
        LIMITS_SESSIONS: 8,
        LIMITS_SESSIONS_PER_OWNER: 5,
        SUPERVISOR_KEEPER_SESSIONS: 3,
      },
    });
    const start = (owner) => stack.request('terminal.start', { argv: ['cat'] }, { owner });
    const race = async (owner) =>
      (await Promise.all(Array.from({ length: 20 }, () => start(owner)))).filter(({ ok }) => ok)
        .length;
    expect([await race('me'), await race('other')]).toEqual([5, 3]);
    await stack.restartSupervisor();
    expect((await start('third')).error).toMatchObject({
      code: 'capacity_exceeded',
      retryable: true,
    });
    await stack.client.call('terminal.write', {
      sessionId: (await collect(stack.client.list()))[0].sessionId,
      eof: true,
      until: EXIT,
    });
    expect(await race('other')).toBe(1);
  });

  it('output is evicted from finished sessions first, oldest first, and then from the largest log', async () => {
    const stack = await ownStack({ settings: { ...TWO_SHARDS, LIMITS_NODE_OUTPUT: '4MB' } });
    const printer = () => stack.sh('while read n; do head -c "$n" /dev/zero; done', { pty: false });
    const kept = async (session) => (await session.refresh()).cursor - session.facts.retainedFrom;
    const print = async (session, bytes) => {
      const end = session.facts.cursor + bytes;
      await session.write(`${bytes}\n`);
      await eventually('the output', async () => (await session.refresh()).cursor === end);
    };
    const [older, newer, small, large] = [
      await printer(),
      await printer(),
      await printer(),
      await printer(),
    ];
    for (const session of [older, newer]) {
      await session.write('1000000\n');
      await session.write({ eof: true, until: EXIT });
    }
    // Each total exceeds the limit by more than the sessions may leave unreported.
    await print(small, 700_000);
    await print(large, 2_000_000);
    await eventually('an eviction', async () => (await kept(older)) < 1e6);
    expect([await kept(newer), large.facts.retainedFrom]).toEqual([1e6, 0]);
    await print(large, 1_900_000);
    await eventually(
      'a second eviction',
      async () => (await kept(newer)) === 0 && (await large.refresh()).retainedFrom > 0,
    );
    expect([await kept(older), await kept(small)]).toEqual([0, 700_000]);
    await stack.restartSupervisor();
    expect(await older.read({ format: 'raw' })).toMatchObject({
      gap: { start: 0, end: 1e6 },
      range: { start: 1e6, end: 1e6 },
    });
  });
});

describe('a node with a short retention time', () => {
  const stack = sharedStack({ settings: { LIMITS_RETENTION: '1s' } });

  it('erases a finished session without signalling its daemons, and keeps archived and running ones', async () => {
    const [running, archived] = [await stack.sh('cat'), await stack.sh('cat')];
    await archived.close();
    await archived.call('session.archive', {});
    const finished = await stack.sh('sleep 600 >/dev/null 2>&1 & echo $!', {
      pty: false,
      until: EXIT,
    });
    const daemon = Number(await textOf(finished));
    await eventually('the expiry', () => !existsSync(stack.directoryOf(finished)));
    expect(isRunning(daemon)).toBe(true);
    process.kill(daemon);
    await failsWith(finished.refresh(), 'session_not_found');
    expect([(await running.refresh()).lifecycle, (await archived.refresh()).archived]).toEqual([
      'running',
      true,
    ]);
  });

  it('rejects a second supervisor in its state directory', async () => {
    const second = await holdfast(stack.scratch, ['supervisor', '--nats', stack.nats.url]);
    expect(second).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(`(pid ${stack.supervisor.pid}) already runs`),
    });
  });
});
