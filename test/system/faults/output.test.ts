// Tests terminal output at its limits: fast exits, split characters, binary data and endless redrawing.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { ownStack, sharedStack } from '../../support/fixtures.js';
import { memoryOf } from '../../support/processes.js';
import {
  EXIT,
  eventsOf,
  expectSameBytes,
  match,
  numbers,
  outputOf,
  textOf,
} from '../../support/sessions.js';

const stack = sharedStack();

describe('output', () => {
  it.each([true, false])(
    'of 60 kB just before exit is complete in 200 runs, ten at a time (pty: %s)',
    async (pty) => {
      const expected = numbers(11_000, pty ? '\r\n' : '\n');
      const tenRuns = async () => {
        for (let run = 0; run < 20; run++) {
          const session = await stack.client.start({ argv: ['seq', '11000'], pty });
          expectSameBytes(await outputOf(session), expected);
          expect((await eventsOf(session)).at(-1)).toMatchObject({
            type: 'exited',
            data: { exitCode: 0, cursor: expected.length },
          });
        }
      };
      await Promise.all(Array.from({ length: 10 }, tenRuns));
    },
  );

  it('has no broken character when it arrives a byte at a time, or straddles a page', async () => {
    const text = 'é漢🙂';
    const session = await stack.sh('stty raw -echo; echo ready; exec cat');
    const partials = [];
    for (const [index, byte] of [...Buffer.from(text)].entries()) {
      await session.write(new Uint8Array([byte]));
      await session.read({ format: 'raw', cursor: 6 + index, waitMs: 30_000 });
      partials.push((await session.read({ cursor: 6 })).partial);
    }
    expect(partials).toEqual(['', 'é', 'é', 'é', 'é漢', 'é漢', 'é漢', 'é漢', text]);
    await session.close();
    for (let maxBytes = 1; maxBytes <= 9; maxBytes++)
      expect(await textOf(session, { maxBytes })).toBe(`ready\n${text}`);
  });

  it('of all 256 byte values is unchanged in raw mode, in both directions', async () => {
    const bytes = Buffer.from(Array.from({ length: 256 }, (_, value) => value));
    const session = await stack.sh('stty raw -echo; echo ready; exec head -c 256');
    await session.write(bytes);
    expect(await outputOf(session, { cursor: 6 })).toEqual(bytes);
    const { result } = await stack.request('terminal.read', {
      sessionId: session.id,
      cursor: 6,
      format: 'raw',
    });
    expect(result.data).toBe(bytes.toString('base64'));
  });

  it('of a 10,000-frame progress bar reads as the last frame followed by the error', async () => {
    const frames = Array.from(
      { length: 10_000 },
      (_, index) => `\r\x1b[K\x1b[32m${index + 1}/10000\x1b[0m`,
    );
    writeFileSync(stack.scratch.path('bar'), `${frames.join('')}\nerror: no space\n`);
    const session = await stack.client.start({
      argv: ['cat', stack.scratch.path('bar')],
      until: EXIT,
    });
    expect((await session.read()).text).toBe('10000/10000\nerror: no space\n');
  });

  it('of a background job does not delay the exit', async () => {
    const session = await stack.sh(`trap '' HUP; yes & sleep 0.1; exit 5`, { until: EXIT });
    expect(session.outcome).toEqual({ kind: 'exited', exitCode: 5 });
    await session.delete();
  });

  it('of endless redrawing with no newline takes bounded disk and memory, and can be read', async () => {
    const small = await ownStack({
      settings: { LIMITS_SESSION_OUTPUT: '2MiB', SUPERVISOR_SHARDS: 1 },
    });
    const frame = `\x1b[H\x1b[1m${'frame '.repeat(300)}`;
    const session = await small.sh(
      `while read n; do yes '${frame}' | tr -d '\\n' | head -c "$n"; printf "<$n>"; done`,
    );
    const searching = session.wait(match('never'), { timeoutMs: Infinity });
    const redraw = async (bytes) => {
      await session.write({ text: `${bytes}\n`, until: match(`<${bytes}>`), timeoutMs: 80_000 });
      return memoryOf(small.supervisor.pid) + memoryOf(small.keeperOf(session));
    };
    const warm = await redraw(60e6);
    expect((await redraw(150e6)) - warm).toBeLessThan(75e6);
    expect(parseInt(execFileSync('du', ['-sk', small.directoryOf(session)]))).toBeLessThan(2600);
    const { text, range } = await session.read();
    expect([text.length > 400_000, range.end - range.start <= 524_288]).toEqual([true, true]);
    await session.close();
    await searching;
  });
});
