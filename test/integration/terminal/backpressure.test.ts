// While a reader's hold keeps output in the kernel, silence proves nothing.
import { writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { nextEvent } from '../../support/agents.js';
import { sharedStack } from '../../support/fixtures.js';
import { match } from '../../support/sessions.js';

const stack = sharedStack({ settings: { LIMITS_SESSION_OUTPUT: '64KiB' } });

/** Over half of the limit, so that a hold from the first byte pauses the program. */
const PRINT = "printf '%40000s\\n' ready";

/** It lasts longer than a command gets to start, and than a session is sampled when nobody waits. */
async function hold(session) {
  await session.read({ cursor: 0, holdMs: 7000 });
  // The keeper has the hold once it has answered this, and stops reading after the next chunk.
  const { cursor } = await session.resize({ rows: session.facts.rows });
  writeFileSync(`/proc/${session.facts.pid}/fd/1`, 'held');
  await session.read({ cursor, format: 'raw', waitMs: 60_000 });
}

it.concurrent('does not give up a command whose start has yet to be read', async () => {
  const shell = await stack.shell('bash');
  await shell.exec(PRINT);
  await hold(shell);
  expect(await shell.exec('echo ran')).toMatchObject({ exitCode: 0, output: 'ran\n' });
});

it.concurrent('announces a question once the hold has run out', async () => {
  const session = await stack.sh(`${PRINT}; trap 'read x' TERM; while :; do sleep 0.05; done`, {
    until: match('ready'),
  });
  await hold(session);
  process.kill(session.facts.pid, 'SIGTERM');
  expect((await nextEvent(session, 'needs_input')).data.activity.state).toBe('needs_input');
});
