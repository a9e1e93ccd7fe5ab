// A visitor's changes to a session are undone, however the visit ends.
import { readlinkSync, writeFileSync } from 'node:fs';
import { afterAll, describe, expect, it } from 'vitest';
import { holdfast, sharedStack } from '../../support/fixtures.js';
import { CLI, Scratch } from '../../support/scratch.js';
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

const eventuallyHasSize = (session, size) =>
  expect.poll(() => session.refresh()).toMatchObject(size);

describe("a session's own size", () => {
  it('is restored, in the kernel too, when attach detaches', async () => {
    const session = await start();
    const terminal = await attach(session, SMALL);
    await terminal.resize(MEDIUM);
    await eventuallyHasSize(session, MEDIUM);
    await terminal.write('during\r');
    await seen(terminal, 'during 20 70.');
    await detach(terminal);
    await session.write('after\r');
    await seen(session, 'after 40 160.');
  });

  it.each(['SIGKILL', 'SIGHUP'])('is restored when attach gets %s', async (signal) => {
    const session = await start();
    process.kill((await attach(session, SMALL)).facts.pid, signal);
    await eventuallyHasSize(session, OWN);
  });

  it('is restored while attach is stopped, and overridden again when it resumes', async () => {
    const session = await start();
    const terminal = await attach(session, SMALL);
    process.kill(terminal.facts.pid, 'SIGSTOP');
    await eventuallyHasSize(session, OWN);
    process.kill(terminal.facts.pid, 'SIGCONT');
    await eventuallyHasSize(session, SMALL);
    await detach(terminal);
    expect(await session.refresh()).toMatchObject(OWN);
  });

  it.each([
    ['first', 0, MEDIUM],
    ['last', 1, SMALL],
  ])('is restored after several visitors, when the %s leaves first', async (_, index, left) => {
    const session = await start();
    const terminals = [await attach(session, SMALL), await attach(session, MEDIUM)];
    await detach(terminals[index]);
    expect(await session.refresh()).toMatchObject(left);
    await detach(terminals[1 - index]);
    expect(await session.refresh()).toMatchObject(OWN);
  });

  it('survives a restart, whether the visitor stays or dies meanwhile', async () => {
    const [kept, abandoned] = [await start(), await start()];
    const [staying, dying] = [await attach(kept, SMALL), await attach(abandoned, SMALL)];
    await stack.killSupervisor();
    process.kill(dying.facts.pid, 'SIGKILL');
    await stack.startSupervisor();
    await eventuallyHasSize(abandoned, OWN);
    expect(await kept.refresh()).toMatchObject(SMALL);
    await detach(staying);
    await eventuallyHasSize(kept, OWN);
  });

  it('follows a resize during a visit, and an omitted dimension is not taken from the visitor', async () => {
    const session = await start();
    const terminal = await attach(session, SMALL);
    expect(await session.resize({ cols: 132 })).toMatchObject({ rows: 40, cols: 132 });
    await terminal.write('typed\r');
    await seen(terminal, 'typed 12 50.');
    await detach(terminal);
    expect(await session.refresh()).toMatchObject({ rows: 40, cols: 132 });
  });

  it('follows the window of the user who ran the program', async () => {
    const terminal = await window(['run', '-n', 'mine', '-c', 'echo ready; cat'], SMALL);
    await seen(terminal, 'ready');
    const session = await stack.client.session('mine');
    await terminal.resize(MEDIUM);
    await eventuallyHasSize(session, MEDIUM);
    await detach(terminal);
    await detach(await attach(session, SMALL));
    expect(await session.refresh()).toMatchObject(MEDIUM);
  });
});

describe('terminal.visit', () => {
  const visit = (session, action, params) =>
    session.call('terminal.visit', { action, visitorId: 'v', ...params });

  it('expires after its TTL, and a renewal does not make it the latest', async () => {
    const session = await start();
    await visit(session, 'join', SMALL);
    await visit(session, 'join', { ...MEDIUM, visitorId: 'w', ttlMs: 3000 });
    expect((await visit(session, 'renew', SMALL)).session).toMatchObject(MEDIUM);
    await eventuallyHasSize(session, SMALL);
    expect(await visit(session, 'leave')).toMatchObject({ visitors: [], session: OWN });
  });

  it("does not resize under another caller's lease, but still restores the size", async () => {
    const session = await start();
    const caller = { kind: 'human', id: 'ann' };
    await visit(session, 'join', { ...SMALL, caller });
    await session.call('terminal.lease', { action: 'acquire' });
    const second = await visit(session, 'join', { ...MEDIUM, caller, visitorId: 'w' });
    expect(second.session).toMatchObject(SMALL);
    expect((await visit(session, 'leave', { caller })).session).toMatchObject(OWN);
  });

  it('limits the size and the number of visitors', async () => {
    const session = await start();
    await failsWith(visit(session, 'join', { cols: 5000 }), 'invalid_request', 'terminalSize');
    for (let n = 0; n < 256; n++) await visit(session, 'join', { visitorId: `v${n}` });
    await failsWith(visit(session, 'join'), 'capacity_exceeded', '256 visitors');
  });
});

describe("a session's ssh-agent", () => {
  const local = new Scratch();
  afterAll(() => local.remove());
  it.each([
    ["is the visitor's during a visit, and restored afterwards", true],
    ["stays the visitor's if its own is gone", false],
  ])('%s', async (_, ownExists) => {
    const name = `ssh-${ownExists}`;
    const [own, visitors] = [local.path(name), local.path('visitors')];
    if (ownExists) writeFileSync(own, '');
    await holdfast(
      local,
      ['start', '-n', name, '--match', 'ready', '-c', 'echo "$SSH_AUTH_SOCK"; echo ready; cat'],
      { env: { SSH_AUTH_SOCK: own } },
    );
    const [link] = (await holdfast(local, ['logs', name])).stdout.split('\n');
    expect(readlinkSync(link)).toBe(own);
    const terminal = await stack.client.start({
      argv: ['env', `SSH_AUTH_SOCK=${visitors}`, process.execPath, CLI, 'attach', name],
      env: local.env,
    });
    await seen(terminal, 'ready');
    expect(readlinkSync(link)).toBe(visitors);
    await detach(terminal);
    expect(readlinkSync(link)).toBe(ownExists ? own : visitors);
  });
});
