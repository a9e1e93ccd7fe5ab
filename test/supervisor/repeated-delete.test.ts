// Repeats of one delete that arrive at every stage of it, as they do when a stalled link is mended.
import { setImmediate as yieldTurn } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { sharedStack } from '../support/fixtures.js';
import { EXIT } from '../support/sessions.js';

const stack = sharedStack();

it('gives each the answer of the first', async () => {
  for (let round = 0; round < 10; round++) {
    const { id: sessionId } = await stack.sh('true', { until: EXIT });
    const replies = [];
    let answered = false;
    while (!answered && replies.length < 2000) {
      const reply = stack.request('session.delete', { sessionId, idempotencyKey: 'once' });
      replies.push(reply.finally(() => (answered = true)));
      await yieldTurn();
    }
    const answers = (await Promise.all(replies)).map(
      ({ result, error }) => result?.operationId ?? error.code,
    );
    expect([...new Set(answers)]).toEqual([expect.stringMatching(/^op_/)]);
  }
});
