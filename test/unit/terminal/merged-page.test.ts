import { readdirSync, statSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { LogReader } from '../../../src/store/log-reader.js';
import { LogWriter, segmentBytesFor } from '../../../src/store/log-writer.js';
import { runsBetween } from '../../../src/store/order-reader.js';
import { readMergedPage } from '../../../src/terminal/output/merged-page.js';
import { inDirectory } from '../../support/directories.js';
import { FEWER } from '../../support/fuzz-inputs.js';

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

describe('the stored order of stdout and stderr', () => {
  const write = fc.tuple(fc.constantFrom('stdout', 'stderr'), fc.integer({ min: 20, max: 300 }));

  it('returns every line in order, in pages of any size and as a tail', () =>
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

  it('withholds output that was printed after output that the keeper has not reported yet', () =>
    inDirectory((directory) => {
      const { print, read } = logsIn(directory, 4096);
      for (const letter of 'aBcD') print(letter < 'a' ? 'stderr' : 'stdout', letter);
      const known = (ends) =>
        String(
          read({ format: 'raw' }, { stdout: 0, stderr: 0 }, 9, { finished: false, ...ends }).data,
        );
      expect([known({ stderr: 0 }), known({ stdout: 1 })]).toEqual(['a', 'aB']);
    }));

  it('is bounded, is evicted with the output, and is correct for the retained output', () =>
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
