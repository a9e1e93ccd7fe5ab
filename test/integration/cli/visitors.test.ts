// What a visitor changes in a session is put back, however the visit ends.
import { readlinkSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { holdfast, ownScratch, sharedStack } from '../../support/fixtures.js';
import { CLI } from '../../support/scratch.js';
import { EXIT, failsWith, seen } from '../../support/sessions.js';

const stack = sharedStack();

const OWN = { rows: 40, cols: 160 };
const SMALL = { rows: 12, cols: 50 };
const MEDIUM = { rows: 20, cols: 70 };

const start = () => stack.sh('echo ready; while read x; do echo "$x $(stty size)."; done', OWN);

function window(args, size) {
  return stack.client.start({
    argv: [process.execPath, CLI, '--nats', stack.nats.url, '--owner', 'me', ...args],
    ...size,
  });
}

async function attach(session, size) {
  const terminal = await window(['attach', session.id], size);
  await seen(terminal, 'ready');
  expect(await session.refresh()).toMatchObject(size);
  return terminal;
}

async function detach(terminal) {
  await terminal.write({ controls: ['\\'] });
  expect(await terminal.wait(EXIT)).toEqual({ kind: 'exited', exitCode: 0 });
}

const comesTo = (session, size) => expect.poll(() => session.refresh()).toMatchObject(size);

describe('the size that a program chose', () => {
  it('is back, in the kernel too, when attach detaches', async () => {
    const session = await start();
    const terminal = await attach(session, SMALL);
    await terminal.resize(MEDIUM);
    await comesTo(session, MEDIUM);
    await terminal.write('during\r');
    await seen(terminal, 'during 20 70.');
    await detach(terminal);
    await session.write('after\r');
    await seen(session, 'after 40 160.');
  });

  it.each(['SIGKILL', 'SIGHUP'])('comes back when attach gets %s', async (signal) => {
    const session = await start();
    process.kill((await attach(session, SMALL)).facts.pid, signal);
    await comesTo(session, OWN);
  });

  it('comes back while attach is out of touch, and gives way when it returns', async () => {
    const session = await start();
    const terminal = await attach(session, SMALL);
    process.kill(terminal.facts.pid, 'SIGSTOP');
    await comesTo(session, OWN);
    process.kill(terminal.facts.pid, 'SIGCONT');
    await comesTo(session, SMALL);
    await detach(terminal);
    expect(await session.refresh()).toMatchObject(OWN);
  });

  it.each([
    ['first', 0, MEDIUM],
    ['last', 1, SMALL],
  ])('comes back after several visitors, of which the %s leaves first', async (_, index, left) => {
    const session = await start();
    const terminals = [await attach(session, SMALL), await attach(session, MEDIUM)];
    await detach(terminals[index]);
    expect(await session.refresh()).toMatchObject(left);
    await detach(terminals[1 - index]);
    expect(await session.refresh()).toMatchObject(OWN);
  });

  it('outlasts a restart, whether the visitor stays or dies meanwhile', async () => {
    const [kept, abandoned] = [await start(), await start()];
    const [staying, dying] = [await attach(kept, SMALL), await attach(abandoned, SMALL)];
    await stack.killSupervisor();
    process.kill(dying.facts.pid, 'SIGKILL');
    await stack.startSupervisor();
    await comesTo(abandoned, OWN);
    expect(await kept.refresh()).toMatchObject(SMALL);
    await detach(staying);
    await comesTo(kept, OWN);
  });

  it('is the one that it chose last, with nothing of the visitor in an omitted size', async () => {
    const session = await start();
    const terminal = await attach(session, SMALL);
    expect(await session.resize({ cols: 132 })).toMatchObject({ rows: 40, cols: 132 });
    await terminal.write('typed\r');
    await seen(terminal, 'typed 12 50.');
    await detach(terminal);
    expect(await session.refresh()).toMatchObject({ rows: 40, cols: 132 });
  });

  it("is the window's for the person who ran the program", async () => {
    const terminal = await window(['run', '-n', 'mine', '-c', 'echo ready; cat'], SMALL);
    await seen(terminal, 'ready');
    const session = await stack.client.session('mine');
    await terminal.resize(MEDIUM);
    await comesTo(session, MEDIUM);
    await detach(terminal);
    await detach(await attach(session, SMALL));
    expect(await session.refresh()).toMatchObject(MEDIUM);
  });
});

describe('terminal.visit', () => {
  const visit = (session, action, params) =>
    session.call('terminal.visit', { action, visitorId: 'v', ...params });

  it('ends by its time, and is not put last by a renewal', async () => {
    const session = await start();
    await visit(session, 'join', SMALL);
    await visit(session, 'join', { ...MEDIUM, visitorId: 'w', ttlMs: 3000 });
    expect((await visit(session, 'renew', SMALL)).session).toMatchObject(MEDIUM);
    await comesTo(session, SMALL);
    expect(await visit(session, 'leave')).toMatchObject({ visitors: [], session: OWN });
  });

  it("leaves the size alone under another's lease, and restores it all the same", async () => {
    const session = await start();
    const caller = { kind: 'human', id: 'ann' };
    await visit(session, 'join', { ...SMALL, caller });
    await session.call('terminal.lease', { action: 'acquire' });
    const second = await visit(session, 'join', { ...MEDIUM, caller, visitorId: 'w' });
    expect(second.session).toMatchObject(SMALL);
    expect((await visit(session, 'leave', { caller })).session).toMatchObject(OWN);
  });

  it('is bounded', async () => {
    const session = await start();
    await failsWith(visit(session, 'join', { cols: 5000 }), 'invalid_request', 'terminalSize');
    for (let n = 0; n < 256; n++) await visit(session, 'join', { visitorId: `v${n}` });
    await failsWith(visit(session, 'join'), 'capacity_exceeded', '256 visitors');
  });
});

describe("a session's ssh-agent", () => {
  it.each([
    ['is its own again after a visit', true],
    ["stays the visitor's if its own is gone", false],
  ])('%s', async (_, ownExists) => {
    const local = ownScratch();
    const [own, visitors] = [local.path('own'), local.path('visitors')];
    if (ownExists) writeFileSync(own, '');
    await holdfast(
      local,
      ['start', '-n', 's', '--match', 'ready', '-c', 'echo "$SSH_AUTH_SOCK"; echo ready; cat'],
      { env: { SSH_AUTH_SOCK: own } },
    );
    const [link] = (await holdfast(local, ['logs', 's'])).stdout.split('\n');
    const terminal = await stack.client.start({
      argv: ['env', `SSH_AUTH_SOCK=${visitors}`, process.execPath, CLI, 'attach', 's'],
      env: local.env,
    });
    await seen(terminal, 'ready');
    expect(readlinkSync(link)).toBe(visitors);
    await detach(terminal);
    expect(readlinkSync(link)).toBe(ownExists ? own : visitors);
  });
});
