// A node whose wall clock is set while it runs.
import { renameSync, writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { ownScratch, ownStack } from '../../support/fixtures.js';
import { eventually } from '../../support/processes.js';
import { collect, EXIT, failsWith } from '../../support/sessions.js';

const HOUR_MS = 3_600_000;

async function withSettableClock() {
  const scratch = ownScratch();
  const [file, preload] = [scratch.path('offset'), scratch.path('clock.cjs')];
  const step = (ms) => {
    writeFileSync(`${file}.new`, String(ms));
    renameSync(`${file}.new`, file);
  };
  step(0);
  writeFileSync(
    preload,
    `const { now } = Date;
    Date.now = () => now() + Number(require('node:fs').readFileSync(${JSON.stringify(file)}));`,
  );
  return { stack: await ownStack({ env: { NODE_OPTIONS: `--require ${preload}` } }), step };
}

it('after a step back and a restart, a new session is still the newest, and is announced', async () => {
  const { stack, step } = await withSettableClock();
  const job = () => stack.sh('true', { name: 'job', until: EXIT });
  const ids = [(await job()).id];
  step(-HOUR_MS);
  ids.unshift((await job()).id);
  await stack.restartSupervisor();
  ids.unshift((await job()).id);
  expect((await collect(stack.client.list())).map(({ sessionId }) => sessionId)).toEqual(ids);
  expect((await stack.client.session('job')).id).toBe(ids[0]);
  await eventually('the events', async () => {
    const { events } = await stack.client.call('session.feed', { types: ['exited'] });
    return events.length === 3;
  });
});

it.each([-72, 72])('keys and tombstones outlast a step of %d hours', async (hours) => {
  const { stack, step } = await withSettableClock();
  const start = (idempotencyKey) => stack.sh('true', { name: 'job', until: EXIT, idempotencyKey });
  const remove = () =>
    stack.client.call('session.delete', { sessionId: 'job', idempotencyKey: 'once' });
  const kept = await start('kept');
  await start('deleted');
  const { operationId } = await remove();
  step(hours * HOUR_MS);
  expect(await remove()).toEqual({ operationId, replayed: true });
  expect((await start('kept')).id).toBe(kept.id);
  await failsWith(start('deleted'), 'session_not_found');
});
