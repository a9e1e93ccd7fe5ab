// Repeats of a delete that arrive at every stage of it, as they do when a stalled connection
// recovers.
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { sharedStack } from '../../support/fixtures.js';
import { Fleet } from '../../support/fleet.js';
import { EXIT } from '../../support/sessions.js';

const stack = sharedStack();

/**
 * Repeats a delete until the first reply arrives. Returns the distinct operation ids and error
 * codes.
 */
async function deleteRepeatedly(services, sessionId, idempotencyKey) {
  const replies = [];
  let replied = false;
  while (!replied && replies.length < 2000) {
    const reply = services.request('session.delete', { sessionId, idempotencyKey });
    replies.push(reply.finally(() => (replied = true)));
    await yieldToEventLoop();
  }
  const outcomes = await Promise.all(replies);
  return [...new Set(outcomes.map(({ result, error }) => result?.operationId ?? error.code))];
}

it('every repeat gets the result of the first attempt', async () => {
  for (let round = 0; round < 10; round++) {
    const { id } = await stack.sh('true', { until: EXIT });
    expect(await deleteRepeatedly(stack, id, 'once')).toEqual([expect.stringMatching(/^op_/)]);
  }
});

describe('in a cluster', () => {
  const fleet = new Fleet();
  beforeAll(() => fleet.start({ a: {}, b: {} }).then(() => {}));
  afterAll(() => fleet.stop());

  it('a repeat does not delete an older session of the same name', async () => {
    const job = () => fleet.sh('true', { node: 'a', name: 'job', until: EXIT });
    const older = await job();
    for (let round = 0; round < 10; round++) {
      await job();
      const outcomes = await deleteRepeatedly(fleet, 'job', `key${round}`);
      expect(outcomes.filter((each) => each !== 'unavailable')).toHaveLength(1);
      expect((await fleet.client.session('job')).id).toBe(older.id);
    }
  });

  it('a repeat fails, and deletes nothing, while the node that did the delete is down', async () => {
    const older = await fleet.sh('true', { node: 'a', name: 'build', until: EXIT });
    await fleet.sh('true', { node: 'b', name: 'build', until: EXIT });
    const params = { sessionId: 'build', idempotencyKey: 'once' };
    const { operationId } = await fleet.client.call('session.delete', params);
    await fleet.killSupervisor('b');
    expect((await fleet.request('session.delete', params)).error).toMatchObject({
      code: 'unavailable',
      details: { node: 'b' },
    });
    await fleet.nodes.b.restartSupervisor();
    expect(await fleet.client.call('session.delete', params)).toMatchObject({ operationId });
    expect((await fleet.client.session('build')).id).toBe(older.id);
  });
});
