// Tests a low hard limit on open files, which Node cannot raise.
import { expect, it } from 'vitest';
import { runProgram } from '../../support/fixtures.js';
import { installation, newUser } from '../../support/installations.js';
import { keepersOf } from '../../support/processes.js';
import { CLI } from '../../support/scratch.js';
import { match } from '../../support/sessions.js';

it('spreads sessions over more keepers, so that all of them start and print', async () => {
  const scratch = newUser();
  const limited = ['-c', 'ulimit -n 128; exec "$@"', 'sh', process.execPath, CLI, 'up', '-d'];
  expect((await runProgram('sh', limited, { env: scratch.env })).status).toBe(0);
  const client = await installation(scratch).client({ startServices: false });
  const sessions = [];
  while (sessions.length < 70) sessions.push(await client.start({ argv: ['cat'] }));
  expect(keepersOf(scratch.home).length).toBeGreaterThan(1);
  for (const session of sessions)
    expect(
      (await session.write({ text: 'hi', enter: true, until: match('hi') })).outcome.kind,
    ).toBe('condition_met');
});
