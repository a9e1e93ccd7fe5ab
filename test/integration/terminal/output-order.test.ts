import { readdirSync, rmSync, statSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { readMergedPage } from '../../../src/terminal/output/merged-page.js';
import { LogReader } from '../../../src/store/log-reader.js';
import { LogWriter, segmentBytesFor } from '../../../src/store/log-writer.js';
import { runsBetween } from '../../../src/store/order-reader.js';
import { FEWER } from '../../support/fuzz-inputs.js';
import { ownStack, sharedStack } from '../../support/fixtures.js';
import { inDirectory } from '../../support/directories.js';
import { collect, EXIT, expectSameBytes, failsWith, numbers } from '../../support/sessions.js';
import { IN_TURNS, printInTurns } from '../../support/two-streams.js';

function logsIn(directory, keepBytes) {
  const size = { rows: 24, cols: 80 };
  const stdout = new LogWriter(directory, 'stdout', keepBytes, size);
  const writers = {
    stdout,
    stderr: new LogWriter(directory, 'stderr', keepBytes, size, stdout),
  };
  const read = (params, from, maxBytes, { finished = true, ...known } = {}) => {
    const ends = { stdout: writers.stdout.end, stderr: writers.stderr.end, ...known };
    const sourceOf = (stream) => {
      const log = new LogReader(directory, stream, keepBytes);
      log.advanceTo(ends[stream]);
      return { log, finished };
    };
    const runs = (starts) => runsBetween(directory, starts, ends, finished);
    const source = { stdout: sourceOf('stdout'), stderr: sourceOf('stderr'), runs };
    return readMergedPage(source, params, from, maxBytes);
  };
  return { read, print: (stream, text) => writers[stream].append(Buffer.from(text)) };
}

describe('the stored order', () => {
  const write = fc.tuple(fc.constantFrom('stdout', 'stderr'), fc.integer({ min: 20, max: 300 }));

  it('gives every line in its turn, in pages of any size and as a tail', () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(write, { maxLength: 80, size: 'max' }),
        fc.constantFrom('raw', 'text'),
        fc.integer({ min: 400, max: 6000 }),
        fc.integer({ min: 1, max: 9 }),
        (writes, format, maxBytes, tailLines) =>
          inDirectory((directory) => {
            const { print, read } = logsIn(directory, 64 << 10);
            const lines = writes.map(
              ([stream, length], at) => `${`${stream} ${at} é`.padEnd(length, '.')}\n`,
            );
            writes.forEach(([stream], at) => print(stream, lines[at]));
            const own = { stdout: [], stderr: [] };
            const all = [];
            for (
              let from = { stdout: 0, stderr: 0 }, page;
              (page = read({ format }, from, maxBytes)).parts[0];
            ) {
              const bytes = Buffer.from(page.data ?? page.text);
              expect(bytes.length).toBeLessThanOrEqual(maxBytes);
              all.push(bytes);
              page.parts.reduce((at, part) => {
                own[part.stream].push(bytes.subarray(at, at + part.bytes));
                return at + part.bytes;
              }, 0);
              from = { stdout: page.range.end, stderr: page.stderrRange.end };
            }
            expect(String(Buffer.concat(all))).toBe(lines.join(''));
            for (const [stream, pieces] of Object.entries(own))
              expect(String(Buffer.concat(pieces))).toBe(
                lines.filter((line) => line.startsWith(stream)).join(''),
              );
            const tail = read({ format, tailLines }, { stdout: 0, stderr: 0 }, 4096);
            expect(String(tail.data ?? tail.text)).toBe(lines.slice(-tailLines).join(''));
          }),
      ),
      FEWER,
    ));

  it('keeps lines whole as text, and bytes in their place as raw', () =>
    inDirectory((directory) => {
      const { print, read } = logsIn(directory, 4096);
      for (const [at, text] of ['com', 'oops\nName: ', 'piling\nlink'].entries())
        print(at === 1 ? 'stderr' : 'stdout', text);
      const from = { stdout: 0, stderr: 0 };
      expect(String(read({ format: 'raw' }, from, 99).data)).toBe('comoops\nName: piling\nlink');
      expect(read({ format: 'text' }, from, 99, { finished: false })).toMatchObject({
        text: 'oops\ncompiling\n',
        partial: 'link',
        stderrPartial: 'Name: ',
      });
    }));

  it('holds back what came after output that the reader has not heard of', () =>
    inDirectory((directory) => {
      const { print, read } = logsIn(directory, 4096);
      for (const letter of 'aBcD') print(letter < 'a' ? 'stderr' : 'stdout', letter);
      const known = (ends) =>
        String(
          read({ format: 'raw' }, { stdout: 0, stderr: 0 }, 9, { finished: false, ...ends }).data,
        );
      expect([known({ stderr: 0 }), known({ stdout: 1 })]).toEqual(['a', 'aB']);
    }));

  it('is bounded, is evicted with the output, and is right for what is kept', () =>
    inDirectory((directory) => {
      const keepBytes = 8192;
      const { print, read } = logsIn(directory, keepBytes);
      const orderFiles = () => readdirSync(directory).filter((name) => name.endsWith('.order'));
      for (let count = 0; count < 10_000; count++)
        for (const stream of ['stdout', 'stderr']) print(stream, '.');
      for (const name of orderFiles())
        expect(statSync(`${directory}/${name}`).size).toBeLessThanOrEqual(
          segmentBytesFor(keepBytes),
        );
      const lines = Array.from({ length: 2000 }, (_, at) => `${String(at).padStart(31)}\n`);
      lines.forEach((line, at) => print(at % 2 ? 'stderr' : 'stdout', line));
      expect(orderFiles().length).toBeLessThanOrEqual(3);
      const page = read({ format: 'raw' }, { stdout: 0, stderr: 0 }, 1 << 20);
      expect(String(page.data)).toBe(lines.slice(-512).join(''));
      expect([page.gap, page.stderrGap]).toEqual(
        Array(2).fill({ start: 0, end: 42_000 - keepBytes }),
      );
    }));
});

describe('a read of both streams', () => {
  const stack = sharedStack();

  it('follows them in the order in which they came, and resumes from a pair of cursors', async () => {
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

  it("is a terminal's one stream, and refuses cursors that make no sense", async () => {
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

it('the order outlasts a restart and the end, and a session that has none reads whole', async () => {
  const stack = await ownStack();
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
