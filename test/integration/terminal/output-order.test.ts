import { rmSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { sharedStack } from '../../support/fixtures.js';
import { collect, EXIT, expectSameBytes, failsWith, numbers } from '../../support/sessions.js';
import { IN_TURNS, printInTurns } from '../../support/two-streams.js';

const stack = sharedStack();

describe('a read of both streams', () => {
  it('follows them in the order in which they were printed, and resumes from a pair of cursors', async () => {
    const session = await stack.sh(IN_TURNS, { pty: false });
    const following = collect(session.output({ stream: 'both' }));
    await printInTurns(session, 'e1', 'o2', 'e3', 'o4');
    await session.write({ eof: true });
    const shown = (chunks) =>
      chunks.map(({ stream, offset, data }) => `${stream} ${offset} ${Buffer.from(data)}`);
    const all = ['stderr 0 e1\n', 'stdout 0 o2\n', 'stderr 3 e3\n', 'stdout 3 o4\n'];
    expect(shown(await following)).toEqual(all);
    const rest = session.output({ stream: 'both', cursor: 3, stderrCursor: 3 });
    expect(shown(await collect(rest))).toEqual(all.slice(2));
    expect((await session.read({ stream: 'both', tailLines: 3 })).text).toBe('o2\ne3\no4\n');
  });

  it('puts an error between the floods before and after it', async () => {
    // A full pipe holds 64 KiB, so the error can overtake no more than that.
    const session = await stack.sh('seq 200000; echo oops >&2; seq 200000', { pty: false });
    const chunks = await collect(session.output({ stream: 'both' }));
    const at = chunks.findIndex(({ stream }) => stream === 'stderr');
    const stdout = (some) =>
      Buffer.concat(some.filter(({ stream }) => stream === 'stdout').map(({ data }) => data));
    expectSameBytes(stdout(chunks), numbers(200_000).repeat(2));
    expect(stdout(chunks.slice(0, at)).length).toBeGreaterThanOrEqual(
      numbers(200_000).length - 65_536,
    );
  });

  it("is a terminal's one stream, and rejects invalid cursors", async () => {
    const session = await stack.sh('echo a; echo b >&2', { until: EXIT });
    expect(await session.read({ stream: 'both' })).toMatchObject({
      text: 'a\nb\n',
      parts: [{ stream: 'stdout', range: { start: 0, end: 6 }, bytes: 4 }],
    });
    await failsWith(session.read({ stream: 'both', stderrCursor: 1 }), 'cursor_gap');
    await failsWith(session.read({ stderrCursor: 0 }), 'invalid_request', 'both');
    await failsWith(session.read({ stream: 'both', end: 3 }), 'invalid_request', 'single stream');
    await failsWith(session.read({ cursor: 3, end: 2 }), 'invalid_request', 'before');
  });
});

it('the order survives a restart and the exit, and without it the streams are read one after the other', async () => {
  const session = await stack.sh(IN_TURNS, { pty: false });
  const text = async () => (await session.read({ stream: 'both' })).text;
  await printInTurns(session, 'e1', 'o2');
  await stack.restartSupervisor();
  await printInTurns(session, 'e3', 'o4');
  await session.close();
  await stack.restartSupervisor();
  expect(await text()).toBe('e1\no2\ne3\no4\n');
  rmSync(`${stack.scratch.layout.session(session.facts)}/stderr.0.order`);
  expect(await text()).toBe('o2\no4\ne1\ne3\n');
});
