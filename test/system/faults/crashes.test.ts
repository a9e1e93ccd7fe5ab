// Tests that terminal sessions survive crashes of shards, the supervisor, NATS and keepers.
import {
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
  appendFileSync,
} from 'node:fs';
import { describe, expect, it } from 'vitest';
import { processPath, readProcessRecord } from '../../../src/store/process-record.js';
import { encodeRecord } from '../../../src/store/records.js';
import { ownStack } from '../../support/fixtures.js';
import { eventually, isRunning, keepersOf, kill } from '../../support/processes.js';
import { ROOT } from '../../support/scratch.js';
import {
  collect,
  eventsOf,
  eventTypesOf,
  isUntimed,
  EXIT,
  expectSameBytes,
  match,
  numbers,
  outputOf,
  seen,
  textOf,
} from '../../support/sessions.js';
import { TWO_SHARDS } from '../../support/stack.js';

/** Prints numbered lines until told to stop, with a copy in `printed`, and logs its input in `typed`. */
const WORKLOAD = `stty -echo -opost; echo ready
{ i=0; until [ -e stop ]; do seq $((i + 1)) $((i + 500)); i=$((i + 500)); sleep 0.005; done | tee printed; } &
cat >typed; touch stop; wait; exit 42`;

const range = (count) => Array.from({ length: count }, (_, index) => index + 1);

describe('while a session prints a numbered stream and receives numbered writes', () => {
  it('nothing is lost or duplicated when a shard, the supervisor and NATS are killed in turn', async () => {
    const stack = await ownStack({
      settings: {
        ...TWO_SHARDS,
        SUPERVISOR_SHARD_TIMEOUT: '2s',
        SUPERVISOR_SHARD_MEMORY: '128MiB',
      },
    });
    const session = await stack.sh(WORKLOAD);
    const { pid } = session.facts;
    const following = Promise.all([
      outputOf(session),
      collect(session.events()),
      session.wait(EXIT, { timeoutMs: Infinity }),
    ]);
    let [acknowledged, renames, done] = [0, 0, false];
    const writing = (async () => {
      while (!done) {
        // Alternates between a single write and a batch of queued writes.
        await Promise.all(
          range(acknowledged % 2 ? 1 : 5).map((step) => session.write(`${acknowledged + step}\n`)),
        ).then(({ length }) => (acknowledged += length));
      }
    })();
    const renaming = (async () => {
      while (!done)
        await session
          .call('session.rename', { title: String(++renames) })
          .then(() => session.wait(EXIT, { timeoutMs: 10 }));
    })();
    const restartNats = () => stack.nats.kill().then(() => stack.startNats());
    const faults = [
      () => stack.breakShards('throw'),
      () => stack.restartSupervisor(),
      restartNats,
      () => stack.breakShards('hang'),
      () => stack.breakShards('exhaust'),
      () =>
        stack
          .killSupervisor()
          .then(restartNats)
          .then(() => stack.startSupervisor()),
      () => stack.killSupervisor('SIGTERM').then(() => stack.startSupervisor()),
      ...range(4).flatMap(() => [
        () => stack.breakShards('throw'),
        () => stack.restartSupervisor(),
      ]),
    ];
    for (const fault of [...faults, () => {}]) {
      const before = acknowledged;
      await eventually('more writes', () => acknowledged > before + 30, 60_000);
      expect([(await session.refresh()).pid, isRunning(pid)]).toEqual([pid, true]);
      await fault();
    }
    done = true;
    await Promise.all([writing, renaming]);
    await session.write({ eof: true, until: EXIT });
    await session.close();

    const [output, events, outcome] = await following;
    const file = (name) => readFileSync(`${stack.scratch.user}/${name}`, 'utf8');
    expect(outcome).toEqual({ kind: 'exited', exitCode: 42 });
    expectSameBytes(output, `ready\n${file('printed')}`);
    expectSameBytes(file('typed'), numbers(acknowledged));
    expect(events.map(({ seq }) => seq)).toEqual(range(events.length));
    expect(
      events
        .filter(isUntimed)
        .slice(2, -2)
        .map(({ data }) => Number(data.title)),
    ).toEqual(range(renames));
    const copied = new Set();
    for await (const page of stack.client.feed()) {
      for (const { seq } of page.events) copied.add(seq);
      if (copied.has(events.length)) break;
    }
    expect([...copied]).toEqual(range(events.length));
    expect(stack.log).toMatch(/an injected fault[^]*stopped responding[^]*memory limit/);
  }, 180_000);
});

describe('a write whose reply was lost in a supervisor crash', () => {
  it('is not resent if the keeper received it, even if it made the child exit', async () => {
    const stack = await ownStack();
    const session = await stack.sh('read x; echo "$x"', { pty: false });
    const keeper = stack.keeperOf(session);
    process.kill(keeper, 'SIGSTOP');
    const write = { sessionId: session.id, text: 'once\n', idempotencyKey: 'k' };
    stack.raw.publish(`holdfast.cmd.me.${session.id}.terminal.write`, JSON.stringify(write));
    await stack.request('session.get', {}, { target: session.id });
    await stack.killSupervisor();
    process.kill(keeper, 'SIGCONT');
    await eventually('the exit', () => readProcessRecord(stack.directoryOf(session)).exit);
    await stack.startSupervisor();
    expect((await stack.request('terminal.write', write)).result).toMatchObject({
      replayed: true,
      acceptedBytes: 5,
    });
    expect(await textOf(session)).toBe('once\n');
  });

  it('is resent if the keeper never received it, although its intent was journalled', async () => {
    const stack = await ownStack();
    const session = await stack.sh('cat', { pty: false });
    await stack.killSupervisor();
    const intent = {
      set: { lastOp: 1 },
      receipts: [['k', { fingerprint: 'terminal.write', op: 1, acceptedBytes: 4 }]],
    };
    appendFileSync(`${stack.directoryOf(session)}/journal.1.1`, encodeRecord(intent));
    await stack.startSupervisor();
    expect((await session.write({ text: 'once', idempotencyKey: 'k' })).replayed).toBeUndefined();
    await session.write({ eof: true });
    expect(String(await outputOf(session))).toBe('once');
  });
});

describe('starts that race with crashes', () => {
  it('each run their program exactly once, and leave no other session', async () => {
    const stack = await ownStack({ settings: TWO_SHARDS });
    let [started, done] = [0, false];
    const starter = async (pty) => {
      while (!done) await stack.sh(`echo ${++started} >>ran`, { pty, until: EXIT });
    };
    const starters = Promise.all([true, true, true, false].map(starter));
    for (let fault = 0; fault < 8; fault++) {
      const before = started;
      await eventually('more starts', () => started > before + 12, 60_000);
      await (fault % 2 ? stack.restartSupervisor() : stack.breakShards());
    }
    done = true;
    await starters;
    const ran = readFileSync(`${stack.scratch.user}/ran`, 'utf8').trim().split('\n');
    expect(ran.map(Number).sort((a, b) => a - b)).toEqual(range(started));
    expect(await collect(stack.client.list())).toHaveLength(started);
    expect(readdirSync(stack.scratch.layout.sessions)).toHaveLength(started);
  }, 180_000);
});

describe('while the supervisor is down', () => {
  it.each([true, false])(
    'a child prints and exits, and its output and exit code are recorded later (pty: %s)',
    async (pty) => {
      const stack = await ownStack();
      const session = await stack.sh('until [ -e go ]; do sleep 0.02; done; seq 200000; exit 17', {
        pty,
      });
      const waiting = session.wait(EXIT, { timeoutMs: Infinity });
      await stack.killSupervisor();
      writeFileSync(`${stack.scratch.user}/go`, '');
      await eventually('the keeper to end', () => keepersOf(stack.scratch.home).length === 0);
      await stack.startSupervisor();
      expect(await waiting).toEqual({ kind: 'exited', exitCode: 17 });
      expectSameBytes(await outputOf(session), numbers(200_000, pty ? '\r\n' : '\n'));
      expect(await eventTypesOf(session)).toEqual(['created', 'running', 'exited']);
    },
  );

  it('terminal mode changes and echoed input are tracked after the restart', async () => {
    const stack = await ownStack();
    const session = await stack.sh(
      `read x; until [ -e go ]; do sleep 0.02; done; stty raw -echo; printf '\\033[?1h%s' "$x"; touch set; exec cat`,
    );
    await session.write({ text: 'PING', enter: true });
    await stack.killSupervisor();
    writeFileSync(`${stack.scratch.user}/go`, '');
    await eventually('the mode', () => existsSync(`${stack.scratch.user}/set`));
    await stack.startSupervisor();
    const { cursor } = await seen(session, 'PING');
    expect(cursor).toBe('PING\r\n\x1b[?1hPING'.length);
    await session.write({ keys: ['arrow_up'] });
    expect(String((await session.read({ format: 'raw', cursor, waitMs: 30_000 })).data)).toBe(
      '\x1bOA',
    );
  });

  it('a pending close and a deadline still take effect', async () => {
    const stack = await ownStack();
    const stubborn = await stack.sh(`trap '' HUP TERM; echo ready; sleep 600`);
    const limited = await stack.sh('sleep 600', { maxRuntimeMs: 1000 });
    stack.raw.publish(`holdfast.cmd.me.${stubborn.id}.session.close`, '{}');
    await stack.request('session.get', {}, { target: stubborn.id });
    await stack.restartSupervisor();
    expect((await collect(stubborn.events())).slice(-2).map(({ data }) => data)).toMatchObject([
      { signal: 'SIGKILL' },
      { reason: 'requested' },
    ]);
    expect((await collect(limited.events())).at(-1).data).toEqual({ reason: 'max_runtime' });
  });

  it('the machine reboots, and its sessions are lost with the reason "rebooted"', async () => {
    const stack = await ownStack();
    const session = await stack.sh('echo ready; exec sleep 600');
    const { keeper, child } = readProcessRecord(stack.directoryOf(session));
    await stack.killSupervisor();
    await kill(keeper.pid);
    writeFileSync(
      processPath(stack.directoryOf(session)),
      encodeRecord({ keeper: { ...keeper, boot: 'earlier' }, child }),
    );
    await stack.startSupervisor();
    expect(await session.read()).toMatchObject({
      text: 'ready\n',
      session: { lifecycle: 'lost', lostReason: 'rebooted' },
    });
  });
});

describe('killing a keeper', () => {
  it('loses only its own sessions, whose output stays readable', async () => {
    const stack = await ownStack({
      settings: { SUPERVISOR_SHARDS: 1, SUPERVISOR_KEEPER_SESSIONS: 2 },
    });
    const sessions = [];
    for (const index of range(4))
      sessions.push(await stack.sh(`echo ${index}; echo ready; exec cat`));
    const [doomed, spared] = [sessions.slice(0, 2), sessions.slice(2)];
    const waiting = Promise.all([doomed[0].wait(match('never')), outputOf(doomed[1])]);
    await kill(stack.keeperOf(doomed[0]));
    expect(await waiting).toEqual([{ kind: 'lost' }, Buffer.from('2\r\nready\r\n')]);
    await stack.restartSupervisor();
    for (const [index, session] of doomed.entries()) {
      expect(await textOf(session)).toBe(`${index + 1}\nready\n`);
      expect((await eventsOf(session)).slice(2)).toMatchObject([
        { type: 'lost', data: { reason: 'keeper_died' } },
      ]);
      expect((await session.close()).lifecycle).toBe('closed');
    }
    for (const session of [...spared, await stack.sh('cat')]) {
      expect((await session.write({ text: 'on\n', until: match('on') })).outcome.kind).toBe(
        'condition_met',
      );
    }
    expect(readdirSync(stack.scratch.layout.keepers)).toHaveLength(2);
  });
});

describe('a keeper that has stalled', () => {
  it('does not block reads, and applies a retried write once when it resumes', async () => {
    const stack = await ownStack();
    const session = await stack.sh('echo ready; exec cat', { pty: false });
    const keeper = stack.keeperOf(session);
    process.kill(keeper, 'SIGSTOP');
    const call = (method, params) => stack.request(method, params, { target: session.id });
    const writes = [1, 2].map(() => call('terminal.write', { text: 'once', idempotencyKey: 'k' }));
    const read = await call('terminal.read').finally(() => process.kill(keeper, 'SIGCONT'));
    expect(read.result.text).toBe('ready\n');
    expect((await Promise.all(writes)).map(({ result }) => result.replayed)).toEqual([
      undefined,
      true,
    ]);
    await session.write({ eof: true });
    expect(String(await outputOf(session))).toBe('ready\nonce');
  });
});

describe('an upgrade', () => {
  it('adopts the keepers of a deleted build, and starts new sessions in new keepers', async () => {
    const stack = await ownStack({ settings: { SUPERVISOR_SHARDS: 1 } });
    const old = stack.scratch.path('old');
    for (const name of ['dist', 'package.json'])
      cpSync(ROOT + name, `${old}/${name}`, { recursive: true });
    symlinkSync(`${ROOT}node_modules`, `${old}/node_modules`);
    appendFileSync(`${old}/dist/keeper.js`, '// another build\n');
    await stack.killSupervisor();
    await stack.startSupervisor({ cli: `${old}/dist/holdfast.cjs` });
    const earlier = await stack.sh('read x; exit "$x"');
    await stack.killSupervisor('SIGTERM');
    rmSync(old, { recursive: true });
    stack.scratch.env.HOLDFAST_SUPERVISOR_SHARDS = '3';
    await stack.startSupervisor();
    for (const later of await Promise.all(range(8).map(() => stack.sh('cat')))) {
      expect(stack.keeperOf(later)).not.toBe(stack.keeperOf(earlier));
    }
    expect((await earlier.write({ text: '6\n', until: EXIT })).outcome).toEqual({
      kind: 'exited',
      exitCode: 6,
    });
  });
});
