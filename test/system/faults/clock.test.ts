// Tests wall clock jumps while sessions run. libfaketime changes the clock for Holdfast's processes only.
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { asked, newAgent, script, shell } from '../../support/agents.js';
import { installation, newUser } from '../../support/installations.js';
import { describeIf } from '../../support/needs.js';
import { eventOf, EXIT, match } from '../../support/sessions.js';

const HOUR = 3_600_000;

const LIBRARY = readdirSync('/usr/lib')
  .map((directory) => `/usr/lib/${directory}/faketime/libfaketimeMT.so.1`)
  .find(existsSync);

async function withClock() {
  const scratch = newUser();
  const file = scratch.path('clock');
  writeFileSync(file, '+0');
  Object.assign(scratch.env, {
    ...{ LD_PRELOAD: LIBRARY, FAKETIME_TIMESTAMP_FILE: file, FAKETIME_CACHE_DURATION: '1' },
    ...{ FAKETIME_DONT_FAKE_MONOTONIC: '1', FAKETIME_FORCE_MONOTONIC_FIX: '0', NO_FAKE_STAT: '1' },
  });
  const here = installation(scratch);
  await here.ok('up', '-d');
  const client = await here.client({ startServices: false });
  async function setClock(hours) {
    writeFileSync(file, `${hours > 0 ? '+' : ''}${hours}h`);
    const hoursAhead = async () => {
      const session = await client.start({ argv: ['true'], until: EXIT });
      const [{ at }] = (await session.call('session.events', {})).events;
      return Math.round((at - Date.now()) / HOUR);
    };
    await expect.poll(hoursAhead).toBe(hours);
  }
  return { scratch, here, client, setClock };
}

describeIf(LIBRARY, 'libfaketime', 'a clock jump', () => {
  it('back by an hour delays no deadline, even after a restart', async () => {
    const { scratch, here, client, setClock } = await withClock();
    const job = await client.start({ command: 'echo hi; cat', until: match('hi') });
    const capped = await client.start({ argv: ['cat'], maxRuntimeMs: 12_000 });
    const idle = await client.start({ argv: ['cat'], idleTimeoutMs: 12_000 });
    const agent = await newAgent({ scratch, client }, { approvalTimeoutMs: 12_000 });
    await agent.prompt(script(shell('make')));
    await asked(agent);
    await job.call('terminal.lease', { action: 'acquire', ttlMs: 12_000 });
    const waiting = here.run('wait', job.id, '--match', 'never', '--timeout', '8s');
    await setClock(-1);
    const later = await client.start({ argv: ['cat'], maxRuntimeMs: 1000 });
    expect(await job.wait({ kind: 'quiet', durationMs: 500 })).toMatchObject({
      kind: 'condition_met',
    });
    await here.ok('up', '--restart');
    expect((await waiting).status).toBe(124);
    for (const session of [capped, idle, later]) await eventOf(session, 'closed');
    expect(await eventOf(job, 'lease_changed', 2)).toEqual({ lease: null, expired: true });
    await expect.poll(async () => (await here.facts(agent.id)).openActions).toBe(0);
  });

  it('forward past every deadline ends nothing early, and timestamps follow it', async () => {
    const { here, client, setClock } = await withClock();
    const done = await client.start({ argv: ['true'], until: EXIT });
    const job = await client.start({ argv: ['cat'], maxRuntimeMs: HOUR, idleTimeoutMs: HOUR });
    await job.call('terminal.lease', { action: 'acquire', ttlMs: HOUR / 12 });
    await setClock(240);
    await here.ok('up', '--restart');
    await job.write({ text: 'hi', enter: true, until: match('hi') });
    const { lifecycle, lease, lastActive } = await here.facts(job.id);
    const hoursAhead = [lease.expiresAt, lastActive].map((at) =>
      Math.round((at - Date.now()) / HOUR),
    );
    expect([lifecycle, ...hoursAhead]).toEqual(['running', 240, 240]);
    expect((await here.facts(done.id)).lifecycle).toBe('exited');
  });
});
