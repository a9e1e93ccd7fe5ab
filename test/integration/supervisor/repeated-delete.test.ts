// Repeats of one delete that arrive at every stage of it, as they do when a stalled link is mended.
import { setImmediate as yieldTurn } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { sharedStack } from '../../support/fixtures.js';
import { ownFleet } from '../../support/fleet.js';
import { EXIT } from '../../support/sessions.js';

const stack = sharedStack();

/** Gives the different answers. */
async function deleteOverAndOver(services, sessionId, idempotencyKey) {
  const replies = [];
  let answered = false;
  while (!answered && replies.length < 2000) {
    const reply = services.request('session.delete', { sessionId, idempotencyKey });
    replies.push(reply.finally(() => (answered = true)));
    await yieldTurn();
  }
  const answers = await Promise.all(replies);
  return [...new Set(answers.map(({ result, error }) => result?.operationId ?? error.code))];
}

it('gives each the answer of the first', async () => {
  for (let round = 0; round < 10; round++) {
    const { id } = await stack.sh('true', { until: EXIT });
    expect(await deleteOverAndOver(stack, id, 'once')).toEqual([expect.stringMatching(/^op_/)]);
  }
});

it('spares an older session of the same name', async () => {
  const fleet = await ownFleet({ a: {}, b: {} });
  const job = () => fleet.sh('true', { node: 'a', name: 'job', until: EXIT });
  const older = await job();
  for (let round = 0; round < 10; round++) {
    await job();
    const answers = await deleteOverAndOver(fleet, 'job', `key${round}`);
    expect(answers.filter((each) => each !== 'unavailable')).toHaveLength(1);
    expect((await fleet.client.session('job')).id).toBe(older.id);
  }
});

it('spares a namesake while the node that did the delete is silent', async () => {
  const fleet = await ownFleet({ a: {}, b: {} });
  const older = await fleet.sh('true', { node: 'a', name: 'job', until: EXIT });
  await fleet.sh('true', { node: 'b', name: 'job', until: EXIT });
  const params = { sessionId: 'job', idempotencyKey: 'once' };
  const { operationId } = await fleet.client.call('session.delete', params);
  await fleet.killSupervisor('b');
  expect((await fleet.request('session.delete', params)).error).toMatchObject({
    code: 'unavailable',
    details: { node: 'b' },
  });
  await fleet.nodes.b.restartSupervisor();
  expect(await fleet.client.call('session.delete', params)).toMatchObject({ operationId });
  expect((await fleet.client.session('job')).id).toBe(older.id);
});
