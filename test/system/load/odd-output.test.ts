// Tests that pathological output and search patterns cannot stall a shard.
// A shard that stalls for a second is replaced, which fails the test through the stack's log.
import { writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { sharedStack } from '../../support/fixtures.js';
import { EXIT, failsWith, match, onScreen, regex } from '../../support/sessions.js';

const stack = sharedStack({
  settings: {
    SUPERVISOR_SHARDS: 1,
    SUPERVISOR_SHARD_TIMEOUT: '1s',
    LIMITS_SESSION_OUTPUT: '16MiB',
  },
});

/** Checks that another session's waits, screen and search all succeed while `work` runs. */
async function besideABystander(work) {
  const bystander = await stack.sh('while read n; do echo "got $n."; done');
  let over = false;
  const working = work().finally(() => (over = true));
  working.catch(() => {});
  for (let line = 0; line < 20; line++) {
    const until = [match(`got ${line}.`), regex(`got ${line}\\.`), onScreen(`got ${line}.`)][
      line % 3
    ];
    expect((await bystander.write({ text: `${line}\n`, until })).outcome.kind).toBe(
      'condition_met',
    );
  }
  expect((await bystander.call('terminal.search', { pattern: 'got 19' })).matches).toHaveLength(1);
  return { overFirst: over, working };
}

function randomBytes(length) {
  let state = fc.readConfigureGlobal().seed + 1;
  return Buffer.from(
    Uint8Array.from(
      { length },
      () => (state = (Math.imul(state, 1103515245) + 12345) >>> 0) >>> 24,
    ),
  );
}

describe('no output stalls a shard', () => {
  const counts = [...'LMSTIZb@PXAe'].map((final) => `x\x1b[2147483647${final}`).join('');
  const LARGE = { rows: 1000, cols: 1000 };

  it.each([
    ['random bytes', randomBytes(3e6)],
    ['huge counts', counts.repeat(300)],
    ['huge counts on a huge screen', counts.repeat(5), LARGE],
    [
      'resets and clears of a huge screen',
      '\x1bc\x1b[2J\x1b#8\x1b[?1049h\u009b2J\x1b[?1049l'.repeat(20),
      LARGE,
    ],
    ['a string with no end', `\x1b]0;${'x'.repeat(3e6)}`],
    [
      'links, titles and colours',
      `\x1b]8;;http://x/${'y'.repeat(2000)}\x07z\x1b]2;t\x07\x1b[22t\x1b]4;${'1;?;'.repeat(500)}\x07`.repeat(
        500,
      ),
    ],
    ['combining marks', `a${'\u0301'.repeat(500_000)}\x1b[65535b`],
    [
      'repeats of a long cell',
      `e${'\u0301'.repeat(31)}\x1b[9999b\x1b[4hx\x1b[9999b\x1b[4l`.repeat(900),
    ],
    ['queries', '\x1b[6n\x1b[c\x1b]11;?\x07'.repeat(100_000)],
    ['parameters', `\x1b[${'1;'.repeat(500_000)}m`],
    ['false marks', '\x1b]133;D;0;holdfast=0;by=1;\x07'.repeat(100_000)],
  ])('%s', async (name, bytes, size) => {
    const file = stack.scratch.path(name.replace(/\W/g, '-'));
    writeFileSync(file, bytes);
    const { working } = await besideABystander(async () => {
      const monitors = [{ condition: { kind: 'screen_matches', pattern: 'never+' } }];
      const session = await stack.sh(`stty -echo; cat ${file}; printf '\\030\\033cthe end'`, {
        ...size,
        monitors,
        until: EXIT,
      });
      await session.call('terminal.recording', {});
      await session.call('terminal.search', { pattern: 'the end' });
      await session.read();
      return session.screen();
    });
    expect((await working).text.trim()).toBe('the end');
  });
});

describe("no caller's pattern stalls a shard", () => {
  // Each "a" or "b" keeps thousands of the regex engine's threads alive.
  const COSTLY = `${'[ab]*a[ab]{900}'.repeat(8)}\\b\\d`;
  const printer = () => {
    writeFileSync(
      stack.scratch.path('ab'),
      randomBytes(4e6).map((byte) => 97 + (byte & 1)),
    );
    return stack.sh(`cat ${stack.scratch.path('ab')}; echo; echo ready; read x`, {
      rows: 100,
      cols: 200,
    });
  };

  it('in a wait, a monitor or a search, each of which can be cancelled', async () => {
    const session = await printer();
    const definition = { condition: { kind: 'screen_matches', pattern: COSTLY } };
    const { monitorId } = await session.call('terminal.monitor', { action: 'add', definition });
    const requestId = 'costly';
    const { overFirst, working } = await besideABystander(() =>
      Promise.all([
        session.call('terminal.wait', {
          until: regex(COSTLY),
          from: 0,
          timeoutMs: 600_000,
          requestId,
        }),
        failsWith(
          session.call('terminal.search', { pattern: COSTLY, regex: true, requestId }),
          'cancelled',
        ),
      ]),
    );
    expect(overFirst).toBe(false);
    expect(await session.wait(regex(COSTLY), { from: 0, timeoutMs: 0 })).toEqual({
      kind: 'timeout',
      from: 0,
    });
    await session.call('terminal.monitor', { action: 'remove', monitorId });
    await stack.client.call('session.abort', { requestId });
    expect((await working)[0].outcome).toEqual({ kind: 'cancelled' });
    await session.delete();
  });

  it('in many small waits', async () => {
    const session = await printer();
    const from = session.facts.cursor - 20_000;
    const waits = () =>
      Promise.all(
        Array.from({ length: 300 }, () =>
          session.wait(regex('[ab]*a[ab]{12}\\b\\d|ready'), { from }),
        ),
      );
    const { working } = await besideABystander(waits);
    expect(new Set((await working).map((outcome) => outcome.match))).toEqual(new Set(['ready']));
  });

  it('and a pattern that runs in the jobs pool still matches correctly', async () => {
    const session = await stack.sh('seq 200000; echo ready; read x');
    const outcome = await session.wait(regex(`^19999(?:9|${'x'.repeat(200)})\\n\\d+`), { from: 0 });
    expect(outcome).toMatchObject({
      match: '199999\n200000',
      cursor: session.facts.cursor - '\r\nready\r\n'.length,
    });
  });
});
