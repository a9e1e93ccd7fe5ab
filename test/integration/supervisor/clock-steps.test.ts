// A node whose wall clock is set while it runs.
import { renameSync, writeFileSync } from 'node:fs';
import { afterAll, beforeEach, expect, it } from 'vitest';
import { sharedStack } from '../../support/fixtures.js';
import { eventually } from '../../support/processes.js';
import { Scratch } from '../../support/scratch.js';
import { collect, EXIT, failsWith } from '../../support/sessions.js';

const HOUR_MS = 3_600_000;

const scratch = new Scratch();
const [offsetFile, preload] = [scratch.path('offset'), scratch.path('clock.cjs')];

/** Sets the node's wall clock this far from the true time. */
function step(ms) {
  writeFileSync(`${offsetFile}.new`, String(ms));
  renameSync(`${offsetFile}.new`, offsetFile);
}

step(0);
writeFileSync(
  preload,
  `const { now } = Date;
  Date.now = () => now() + Number(require('node:fs').readFileSync(${JSON.stringify(offsetFile)}));`,
);
// `afterAll` hooks run in reverse order, so the stack stops before these files are removed.
afterAll(() => scratch.remove());
const stack = sharedStack({ env: { NODE_OPTIONS: `--require ${preload}` } });
beforeEach(() => step(0));

it('a session started after the clock is set back is still the newest, and its events are published', async () => {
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

it.each([-72, 72])(
  'idempotency keys and tombstones survive a clock change of %d hours',
  async (hours) => {
    const client = await stack.connect({ owner: `hours${hours}` });
    const start = (idempotencyKey) =>
      client.start({ argv: ['true'], name: 'job', until: EXIT, idempotencyKey });
    const remove = () =>
      client.call('session.delete', { sessionId: 'job', idempotencyKey: 'once' });
    const kept = await start('kept');
    await start('deleted');
    const { operationId } = await remove();
    step(hours * HOUR_MS);
    expect(await remove()).toEqual({ operationId, replayed: true });
    expect((await start('kept')).id).toBe(kept.id);
    await failsWith(start('deleted'), 'session_not_found');
  },
);
