// Tests a supervisor or keeper that temporarily runs out of file descriptors or stalls.
import { connect } from 'node:net';
import { once } from 'node:events';
import { existsSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { ownStack } from '../../support/fixtures.js';
import { eventually, keepersOf, kill, withoutDescriptors } from '../../support/processes.js';
import { collect, EXIT, failsWith, match } from '../../support/sessions.js';

const settings = { SUPERVISOR_SHARDS: 1 };

/** A keeper closes a session's files once it has synced them. */
function filesClosed(keeper) {
  const isFile = (fd) => statSync(`/proc/${keeper}/fd/${fd}`, { throwIfNoEntry: false })?.isFile();
  return eventually("the keeper's files to be closed", () =>
    readdirSync(`/proc/${keeper}/fd`).every((fd) => fd <= 2 || !isFile(fd)),
  );
}

it('tells callers to retry, and then serves them', async () => {
  const stack = await ownStack({ settings });
  const session = await stack.sh('echo ready; cat');
  let starting, searching;
  await withoutDescriptors(stack.supervisor.pid, async () => {
    const requests = [
      ['terminal.start', { argv: ['true'] }],
      ['terminal.search', { sessionId: session.id, pattern: 'ready' }],
    ];
    for (const request of requests)
      expect((await stack.request(...request)).error.code).toBe('unavailable');
    starting = stack.sh('exit 3', { until: EXIT });
    searching = collect(session.search({ pattern: 'ready' }));
  });
  expect((await starting).outcome.exitCode).toBe(3);
  expect(await searching).toHaveLength(1);
});

it('leaves no session directory behind when a start fails halfway', async () => {
  const stack = await ownStack({ settings });
  const { layout } = stack.scratch;
  // The first start reads the hooks, so that the next gets as far as writing files.
  await (await stack.shell('bash')).delete();
  await withoutDescriptors(stack.supervisor.pid, async () => {
    // A shell gets a directory for its start-up file, which takes a descriptor to list.
    const { error } = await stack.request('terminal.start', { shell: 'bash' });
    expect([error.code, layout.storedSessions()]).toEqual(['unavailable', []]);
  });
  await expect.poll(() => readdirSync(layout.trash)).toEqual([]);
});

it.each([1, 2])('starts nothing in a keeper with %i free descriptors', async (spare) => {
  const stack = await ownStack({ settings });
  await stack.client.start({ argv: ['cat'] });
  const [keeper] = keepersOf(stack.scratch.home);
  await filesClosed(keeper);
  const start = async () => (await stack.request('terminal.start', { argv: ['true'] })).error;
  const rejection = { code: 'unavailable', message: expect.stringContaining('ulimit -n') };
  await withoutDescriptors(
    keeper,
    async () => expect(await start()).toMatchObject(rejection),
    spare,
  );
  expect(await start()).toBeUndefined();
});

it.each(['supervisor', 'keeper'])(
  'does not mistake the shell prompt for a question before the %s has read the end of the command',
  async (who) => {
    const stack = await ownStack({ settings });
    const shell = await stack.shell('sh');
    const [keeper] = keepersOf(stack.scratch.home);
    const failures = () => stack.log.split("a session's work failed").length;
    for (let round = 1; round <= 4; round++) {
      const [begun, gate] = ['begun', 'gate'].map((name) => stack.scratch.path(name + round));
      const running = shell.exec(
        `: >${begun}; until [ -e ${gate} ]; do sleep 0.02; done; echo on; sleep 0.3; rm ${gate}`,
      );
      await eventually('the command', () => existsSync(begun));
      await filesClosed(keeper);
      await withoutDescriptors(who === 'keeper' ? keeper : stack.supervisor.pid, async () => {
        const before = failures();
        writeFileSync(gate, '');
        await eventually('the command to end', () =>
          who === 'keeper' ? !existsSync(gate) : failures() > before,
        );
      });
      expect(await running).toMatchObject({ status: 'finished', exitCode: 0 });
    }
  },
);

it('tells an exec to retry when the shell has exited but its keeper has not reported it yet', async () => {
  const stack = await ownStack({ settings });
  const shell = await stack.shell('bash', { until: { kind: 'prompt' } });
  const [keeper] = keepersOf(stack.scratch.home);
  process.kill(keeper, 'SIGSTOP');
  await kill(shell.facts.pid);
  const { error } = await stack
    .request('terminal.exec', { sessionId: shell.id, command: 'true' })
    .finally(() => process.kill(keeper, 'SIGCONT'));
  expect(error.code).toBe('unavailable');
  await shell.wait(EXIT);
  await failsWith(shell.exec('true'), 'invalid_lifecycle');
});

/** Types a key into a shell whose keeper is stopped, and returns the error that an exec gets meanwhile. */
async function execDuringStall(beforeResuming = () => {}) {
  const stack = await ownStack({ settings });
  const shell = await stack.shell('bash', { until: { kind: 'prompt' } });
  const [keeper] = keepersOf(stack.scratch.home);
  const sessionId = shell.id;
  process.kill(keeper, 'SIGSTOP');
  const typing = stack.request('terminal.write', { sessionId, text: '\x15' });
  const { error } = await stack
    .request('terminal.exec', { sessionId, command: 'true' })
    .finally(() => {
      beforeResuming(shell);
      process.kill(keeper, 'SIGCONT');
    });
  await typing;
  return { shell, error };
}

it('tells an exec to retry while the shell cannot be confirmed to be at its prompt', async () => {
  const { shell, error } = await execDuringStall();
  expect(error.code).toBe('unavailable');
  expect((await shell.exec('true')).exitCode).toBe(0);
});

it("starts a shell's settle timeout only once a stalled keeper has delivered the input", async () => {
  const { shell } = await execDuringStall(({ facts }) => process.kill(facts.pid, 'SIGSTOP'));
  const slowShell = sleep(300).then(() => process.kill(shell.facts.pid, 'SIGCONT'));
  expect((await shell.exec('true').finally(() => slowShell)).exitCode).toBe(0);
});

it('finishes a delete that moved the directory to the trash but could not remove it', async () => {
  const stack = await ownStack({ settings });
  const { layout } = stack.scratch;
  const session = await stack.sh('true', { until: EXIT });
  await session.close();
  // The supervisor keeps the journal open after this write, so the delete gets as far as removing files.
  await stack.client.call('session.rename', { sessionId: session.id, title: 'doomed' });
  await withoutDescriptors(stack.supervisor.pid, async () => {
    const first = stack.request('session.delete', {
      sessionId: session.id,
      idempotencyKey: 'once',
    });
    expect([(await first).error.code, readdirSync(layout.trash).length]).toEqual([
      'unavailable',
      1,
    ]);
  });
  await stack.client.call('session.delete', { sessionId: session.id, idempotencyKey: 'once' });
  expect([layout.storedSessions(), readdirSync(layout.trash)]).toEqual([[], []]);
});

it('replaces a shard that died during the shortage', async () => {
  const stack = await ownStack({ settings });
  const session = await stack.sh('echo ready; cat');
  const [name] = readdirSync(stack.faults);
  const shard = connect(`${stack.faults}/${name}`).on('error', () => {});
  await once(shard, 'data');
  await withoutDescriptors(stack.supervisor.pid, async () => {
    shard.write('throw');
    await eventually('a thread to fail to start', () =>
      stack.log.includes('an idle thread failed'),
    );
  });
  expect((await session.write({ text: 'on\n', until: match('on') })).outcome.kind).toBe(
    'condition_met',
  );
});
