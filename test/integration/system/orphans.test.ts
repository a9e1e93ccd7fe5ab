import { expect, it } from 'vitest';
import { sharedStack } from '../../support/fixtures.js';
import { isRunning } from '../../support/processes.js';
import { EXIT, seen } from '../../support/sessions.js';

const stack = sharedStack();

/** A process without the session marker that ignores SIGHUP. */
const ORPHAN = `env -i /bin/sh -c 'trap "" HUP; echo "pid $$."; exec sleep 600 >&- 2>&- <&-'`;

async function orphanOf(session) {
  return parseInt((await seen(session, /pid \d+\./)).match.slice(4));
}

it.each([
  ['lives', false],
  ['has exited', true],
])('closing kills an orphan in its own process group, when its shell %s', async (_, exits) => {
  const [shell, other] = await Promise.all([stack.shell(), stack.shell()]);
  for (const each of [shell, other])
    await each.write({ text: `bash --norc -c 'set -m; "$@" &' - ${ORPHAN}`, enter: true });
  const [own, others] = await Promise.all([shell, other].map(orphanOf));
  if (exits) await shell.write({ text: 'exit', enter: true, until: EXIT });
  expect(isRunning(own)).toBe(true);
  await shell.close();
  expect([isRunning(own), isRunning(others)]).toEqual([false, true]);
  await other.close();
});

it('closing kills the orphans of programs that exited immediately', async () => {
  const start = () => stack.sh(`trap '' HUP; ${ORPHAN} &`, { pty: false, until: EXIT });
  const sessions = await Promise.all(Array.from({ length: 8 }, start));
  const orphans = await Promise.all(sessions.map(orphanOf));
  expect(orphans.filter(isRunning)).toHaveLength(8);
  await Promise.all(sessions.map((session) => session.close()));
  expect(orphans.filter(isRunning)).toEqual([]);
});
