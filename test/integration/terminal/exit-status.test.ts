import { describe, expect, it } from 'vitest';
import { runTethered } from '../../../src/system/tethered.js';
import { sharedStack } from '../../support/fixtures.js';
import { dataOf, EXIT } from '../../support/sessions.js';

const stack = sharedStack();

const EXITS = [
  ['kill -34 $$', { signal: 'SIG34' }],
  ['kill -64 $$', { signal: 'SIG64' }],
  ['kill -ABRT $$', { signal: 'SIGABRT' }],
  ['exit 0', { exitCode: 0 }],
  ['exit 162', { exitCode: 162 }],
];

const statusIn = ({ exitCode, signal }) => ({ exitCode, signal });

describe.each([
  ['pipes', false],
  ['a terminal', true],
])("a session's exit status, with %s,", (_, pty) => {
  it.each(EXITS)(
    'is the same in the facts, the outcome and the event after %s',
    async (command, status) => {
      const session = await stack.sh(`ulimit -c 0; ${command}`, { pty });
      const outcome = await session.wait(EXIT);
      const [event] = await dataOf(session, 'exited');
      expect([outcome, session.facts, event].map(statusIn)).toEqual([status, status, status]);
    },
  );

  it('is not mixed up when many sessions end at once', async () => {
    const sessions = await Promise.all(
      Array.from({ length: 24 }, () =>
        stack.sh('trap "exit 0" USR1; echo ready; while :; do read x; done', { pty }),
      ),
    );
    const signalOf = (index) => (index % 3 === 0 ? 'SIGUSR1' : 35 + index);
    sessions.forEach(({ facts }, index) => process.kill(facts.pid, signalOf(index)));
    const outcomes = await Promise.all(sessions.map((session) => session.wait(EXIT)));
    expect(outcomes.map(statusIn)).toEqual(
      sessions.map((_, index) => (index % 3 ? { signal: `SIG${35 + index}` } : { exitCode: 0 })),
    );
  });
});

it.each(EXITS)(
  'a helper such as git reports its exit status after %s',
  async (command, expected) => {
    const helper = { file: '/bin/sh', args: ['-c', `ulimit -c 0; ${command}`], env: {}, cwd: '/' };
    const { outcome: status } = await runTethered(helper, { timeoutMs: 60_000, maxBytes: 100 });
    expect(status).toBe(expected.signal ?? expected.exitCode);
  },
);
