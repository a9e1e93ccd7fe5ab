// Tests corrupt session files, sessions that crash their shard, and a full disk.
import {
  appendFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { freeBytes } from '../../../src/store/disk-space.js';
import { agentsSetting, ended, newAgent, processesOf, script } from '../../support/agents.js';
import { ownStack } from '../../support/fixtures.js';
import { describeIf } from '../../support/needs.js';
import { eventually, isRunning } from '../../support/processes.js';
import {
  eventTypesOf,
  EXIT,
  expectSameBytes,
  failsWith,
  match,
  numbers,
  outputOf,
  textOf,
} from '../../support/sessions.js';
import { Stack } from '../../support/stack.js';
import { canMount, mountDisk } from '../../support/small-disk.js';

async function expectWorking(session) {
  expect((await session.write({ text: 'works\n', until: match('works') })).outcome.kind).toBe(
    'condition_met',
  );
}

describe('a session with a corrupt file', () => {
  it('is lost but readable, affects no other session, and recovers once the untouched file is fixed', async () => {
    const stack = await ownStack();
    const damages = [
      [
        'journal.1.1',
        (bytes) => Buffer.concat([bytes.subarray(0, 20), Buffer.from('xx'), bytes.subarray(22)]),
      ],
      ['session.json', () => Buffer.from('{')],
      ['session.json', (bytes) => Buffer.from(String(bytes).replace('"format":1', '"format":99'))],
      ['process', () => Buffer.alloc(0)],
    ];
    const [healthy, ...sessions] = await Promise.all(
      [0, ...damages].map(() => stack.sh('echo ready; exec cat')),
    );
    await stack.killSupervisor();
    const files = damages.map(([name, damage], index) => {
      const path = `${stack.directoryOf(sessions[index])}/${name}`;
      const original = readFileSync(path);
      writeFileSync(path, damage(original));
      return { path, original, damaged: damage(original) };
    });
    await stack.startSupervisor();
    await expectWorking(healthy);
    for (const [index, session] of sessions.entries()) {
      expect(await session.read()).toMatchObject({
        text: 'ready\n',
        session: { lifecycle: 'lost', lostReason: 'state_corrupt' },
      });
      await failsWith(session.write('x'), 'invalid_lifecycle', "files can't be read");
      expect(readFileSync(files[index].path)).toEqual(files[index].damaged);
    }
    const deleted = sessions.shift();
    await deleted.delete();
    expect([isRunning(deleted.facts.pid), existsSync(stack.directoryOf(deleted))]).toEqual([
      false,
      false,
    ]);
    await stack.killSupervisor();
    for (const { path, original } of files.slice(1)) writeFileSync(path, original);
    await stack.startSupervisor();
    for (const session of sessions) await expectWorking(session);
  });

  it('can still be closed if the corruption happens while the supervisor runs', async () => {
    const stack = await ownStack();
    const session = await stack.sh('exec sleep 600');
    const path = `${stack.directoryOf(session)}/process`;
    writeFileSync(path, readFileSync(path).fill(0, 10, 12));
    expect(await session.close()).toMatchObject({
      lifecycle: 'closed',
      lostReason: 'state_corrupt',
    });
    expect(isRunning(session.facts.pid)).toBe(false);
  });

  it('keeps running if only the last journal record is torn', async () => {
    const stack = await ownStack();
    const session = await stack.sh('cat');
    await stack.killSupervisor();
    appendFileSync(
      `${stack.directoryOf(session)}/journal.1.1`,
      Buffer.from('000001000badc0de85a3', 'hex'),
    );
    await stack.startSupervisor();
    await expectWorking(session);
    await stack.restartSupervisor();
    await session.close();
    expect(await eventTypesOf(session)).toEqual(['created', 'running', 'exited', 'closed']);
  });
});

describe('a session that keeps crashing its shard', () => {
  it('is quarantined until the supervisor restarts, so that other sessions keep running', async () => {
    const stack = await ownStack({ settings: { SUPERVISOR_SHARDS: 1 } });
    const [poisoned, other] = [await stack.sh('cat'), await stack.sh('cat')];
    stack.poison(poisoned.id);
    stack.raw.publish(`holdfast.cmd.me.${poisoned.id}.terminal.write`, '{"keys":["x"]}');
    await eventually('the session to be quarantined', () => stack.log.includes('is quarantined'));
    await expectWorking(other);
    expect(await poisoned.refresh()).toMatchObject({
      lifecycle: 'running',
      reachable: false,
      pid: poisoned.facts.pid,
    });
    await failsWith(poisoned.write('x'), 'invalid_lifecycle', 'quarantined');
    rmSync(`${stack.faults}/poison`);
    await stack.restartSupervisor();
    await expectWorking(poisoned);
  });
});

describeIf(canMount, 'permission to mount a tmpfs', 'on a full disk', () => {
  async function onSmallDisk() {
    const stack = new Stack({ homeName: 'disk/state', settings: { AGENTS: agentsSetting() } });
    const disk = stack.scratch.path('disk');
    const unmount = mountDisk(disk);
    onTestFinished(() => stack.stop(unmount));
    await stack.start();
    return { stack, ballast: `${disk}/ballast` };
  }

  const untilFull = (stack, session) =>
    eventually(
      'the disk to be full',
      async () =>
        (await stack.request('session.rename', { sessionId: session.id, title: 'x' })).error
          ?.code === 'storage_full',
    );

  it('a child is paused without losing output, and resumes when space is freed', async () => {
    const { stack, ballast } = await onSmallDisk();
    writeFileSync(ballast, Buffer.alloc(20 << 20));
    const session = await stack.sh('seq 2000000');
    await untilFull(stack, session);
    await failsWith(stack.sh('true'), 'storage_full');
    await failsWith(session.write('x'), 'storage_full');
    expect((await session.wait([EXIT, { kind: 'quiet', durationMs: 1000 }])).index).toBe(1);
    await stack.restartSupervisor();
    rmSync(ballast);
    expectSameBytes(await outputOf(session), numbers(2_000_000, '\r\n'));
    await eventually(
      'changes to work again',
      async () => (await stack.request('terminal.start', { argv: ['true'] })).ok,
    );
    expect(existsSync(stack.scratch.layout.reserve)).toBe(true);
  });

  it("an agent's turn waits and drops nothing, and another agent can be deleted", async () => {
    const { stack, ballast } = await onSmallDisk();
    writeFileSync(ballast, Buffer.alloc(25 << 20));
    const [agent, other] = [await newAgent(stack), await newAgent(stack)];
    await other.prompt(script({ gate: 'never' }));
    const turnId = await agent.prompt(script({ count: 15_000 }));
    await untilFull(stack, agent);
    await failsWith(agent.call('agent.queue', { action: 'submit', text: 'x' }), 'storage_full');
    await other.delete();
    expect([(await agent.refresh()).phase, processesOf(other)]).toEqual(['agent_running', []]);
    rmSync(ballast);
    expectSameBytes((await ended(agent, turnId, 'completed')).text, numbers(15_000, ' '));
  });

  it('many flooding sessions with pending output can all be deleted', async () => {
    const { stack } = await onSmallDisk();
    const floods = await Promise.all(
      Array.from({ length: 48 }, () =>
        stack.sh('until [ -e go ]; do sleep 0.2; done; exec yes', { pty: false }),
      ),
    );
    writeFileSync(`${stack.scratch.user}/go`, '');
    await untilFull(stack, floods[0]);
    await Promise.all(floods.map((flood) => flood.delete()));
    expect(stack.scratch.layout.storedSessions()).toEqual([]);
  });

  it('read, signal, close and delete still work after another program fills the disk', async () => {
    const { stack, ballast } = await onSmallDisk();
    const [signalled, closed, deleted] = await Promise.all(
      [1, 2, 3].map(() => stack.sh(`trap 'echo bye; exit 1' INT; echo ready; read x`)),
    );
    expect(() => writeFileSync(ballast, Buffer.alloc(32 << 20))).toThrow('ENOSPC');
    await untilFull(stack, closed);
    await signalled.signal('interrupt');
    expect(await signalled.wait(EXIT)).toEqual({ kind: 'exited', exitCode: 1 });
    expect(await textOf(signalled)).toBe('ready\nbye\n');
    expect((await closed.close()).lifecycle).toBe('closed');
    await deleted.delete();
    expect(existsSync(stack.directoryOf(deleted))).toBe(false);
  });

  it('signal, close and delete still work while a program keeps filling the disk', async () => {
    const { stack, ballast } = await onSmallDisk();
    const { layout } = stack.scratch;
    const sessions = await Promise.all(Array.from({ length: 12 }, () => stack.sh('exec cat')));
    // Journals of many lengths, so that some need a new block for their next records.
    for (const [index, session] of sessions.entries()) {
      for (let count = 0; count < index; count++)
        await session.call('session.rename', { title: `${count}` });
    }
    const filler = await stack.sh('read go; while :; do cat /dev/zero >> "$BALLAST"; done 2>&-', {
      env: { BALLAST: ballast },
    });
    await filler.write('\n');
    await untilFull(stack, filler);
    await eventually('the freed space to be used up', () => freeBytes(dirname(ballast)) === 0);
    const blocks = () =>
      sessions.reduce(
        (sum, each) => sum + statSync(`${stack.directoryOf(each)}/journal.1.1`).blocks,
        0,
      );

    const beforeSignals = blocks();
    for (let count = 0; count < 50; count++) await sessions[0].signal('continue');
    const beforeCloses = blocks();
    expect(beforeCloses).toBeGreaterThan(beforeSignals);
    for (const session of sessions) expect((await session.close()).lifecycle).toBe('closed');
    expect(blocks()).toBeGreaterThan(beforeCloses);
    for (const session of [...sessions, filler]) await session.delete();
    expect([layout.storedSessions(), isRunning(filler.facts.pid)]).toEqual([[], false]);

    expect(readdirSync(layout.spares).length).toBeLessThan(64);
    rmSync(ballast);
    await eventually(
      'the spare files to be recreated',
      () => readdirSync(layout.spares).length === 64,
    );
  });
});
