// Benchmark: the time from killing the supervisor until every session responds again.
import { setTimeout as sleep } from 'node:timers/promises';
import { Stack } from '../test/support/stack.js';
import { compare, timeOf } from './figures.js';
import { manyTimes } from './services.js';
import { SIZE } from './tmux.js';

const SESSIONS = 1000;
const REST_MS = 1000;

/**
 * Starts two nodes with the settings of `holdfast up`, but without `up`, whose restart backoff
 * would skew the times.
 */
export async function withTwoNodes(use) {
  const settings = {
    SUPERVISOR_SHARDS: '',
    NATS_OUTPUT_COPY: 0,
    LIMITS_SESSIONS_PER_OWNER: SESSIONS,
  };
  const stacks = [new Stack({ settings }), new Stack({ settings })];
  try {
    for (const stack of stacks) await stack.start();
    await use(...stacks);
  } finally {
    await Promise.all(stacks.map((stack) => stack.stop()));
  }
}

export async function timeRecovery(stack, sessions) {
  await sleep(REST_MS);
  return timeOf(async () => {
    await stack.restartSupervisor();
    // A resize goes all the way to the keeper.
    await Promise.all(sessions.map((session) => session.resize(SIZE)));
  });
}

export function recovery() {
  return withTwoNodes(async (full, empty) => {
    const shell = { ...SIZE, until: { kind: 'prompt' } };
    const sessions = await manyTimes(SESSIONS, () => full.shell('bash', shell));
    await compare(
      {
        title: 'Answering again after SIGKILL and an immediate restart',
        digits: 0,
        rounds: 7,
        warmUps: 1,
      },
      {
        [`${SESSIONS} sessions`]: () => timeRecovery(full, sessions),
        'no session': () => timeRecovery(empty, []),
      },
    );
  });
}
