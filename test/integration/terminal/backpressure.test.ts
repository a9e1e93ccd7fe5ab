// While a reader's hold (backpressure) keeps output in the kernel, a lack of output proves nothing.
import { writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { nextEvent } from '../../support/agents.js';
import { sharedStack } from '../../support/fixtures.js';
import { match } from '../../support/sessions.js';

const stack = sharedStack({ settings: { LIMITS_SESSION_OUTPUT: '64KiB' } });

/** Over half of the limit, so that a hold from the first byte pauses the program. */
const PRINT = "printf '%40000s\\n' ready";

/** The hold outlasts both a command's start timeout and the sampling of an unwatched session. */
async function hold(session) {
  await session.read({ cursor: 0, holdMs: 7000 });
  // The keeper has the hold once it has answered this, and stops reading after the next chunk.
  const { cursor } = await session.resize({ rows: session.facts.rows });
  writeFileSync(`/proc/${session.facts.pid}/fd/1`, 'held');
  await session.read({ cursor, format: 'raw', waitMs: 60_000 });
}

it.concurrent('does not drop a command whose start mark is held back', async () => {
  const shell = await stack.shell('bash');
  await shell.exec(PRINT);
  await hold(shell);
  expect(await shell.exec('echo ran')).toMatchObject({ exitCode: 0, output: 'ran\n' });
});

it.concurrent('emits needs_input once the hold has expired', async () => {
  const session = await stack.sh(`${PRINT}; trap 'read x' TERM; while :; do sleep 0.05; done`, {
    until: match('ready'),
  });
  await hold(session);
  process.kill(session.facts.pid, 'SIGTERM');
  expect((await nextEvent(session, 'needs_input')).data.activity.state).toBe('needs_input');
});
