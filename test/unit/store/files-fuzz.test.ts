import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, describe, expect, it } from 'vitest';
import { RecordingPlayer } from '../../../src/console/terminals/recording-player.js';
import { recordingPage } from '../../../src/jobs/recording.js';
import { CorruptFile, decodeRecords, encodeRecord } from '../../../src/store/records.js';
import {
  readScreenCheckpoint,
  writeScreenCheckpoint,
} from '../../../src/store/screen-checkpoint.js';
import { anyText, FEWER, joined, mutated, SHOWN } from '../../support/fuzz-inputs.js';

const directory = mkdtempSync(join(tmpdir(), 'fuzz-'));
afterAll(() => rmSync(directory, { recursive: true }));

const value = fc.record({ text: anyText, count: fc.nat() }, { noNullPrototype: true });

describe('a file of records', () => {
  it('after any corruption, throws or returns only written records in order', () => {
    const files = fc
      .array(value, { minLength: 1, maxLength: 5 })
      .chain((values) =>
        fc.tuple(
          fc.constant(values),
          mutated(fc.constant(Buffer.concat(values.map(encodeRecord)))),
        ),
      );
    fc.assert(
      fc.property(files, ([values, file]) => {
        let read;
        try {
          read = decodeRecords(file, 'file');
        } catch (error) {
          expect(file.equals(Buffer.concat(values.map(encodeRecord)))).toBe(false);
          return void expect(error).toBeInstanceOf(CorruptFile);
        }
        expect(read.records).toEqual(values.slice(0, read.records.length));
        const dropped = file.subarray(read.length);
        expect(values.filter((each) => dropped.includes(encodeRecord(each)))).toEqual([]);
      }),
    );
  });
});

describe("a screen's checkpoint", () => {
  it('after any corruption, is ignored or reads back unchanged', () =>
    fc.assert(
      fc.asyncProperty(value, fc.nat(), fc.nat(7), async (checkpoint, place, bit) => {
        await writeScreenCheckpoint(directory, checkpoint);
        expect(await readScreenCheckpoint(directory)).toEqual(checkpoint);
        const file = readFileSync(`${directory}/screen`);
        file[place % file.length] ^= 1 << bit;
        writeFileSync(`${directory}/screen`, file);
        expect([undefined, checkpoint]).toContainEqual(await readScreenCheckpoint(directory));
      }),
      FEWER,
    ));
});

describe('a recording', () => {
  it('replays all output in the console, for any timing marks, page size and torn last mark', () => {
    const marks = fc.array(fc.tuple(fc.nat(), fc.nat(10_000), fc.integer({ min: 79, max: 81 })));
    const printed = joined(fc.constantFrom(...SHOWN));
    return fc.assert(
      fc.asyncProperty(
        printed,
        marks,
        fc.nat(15),
        fc.integer({ min: 400, max: 2000 }),
        async (text, given, torn, maxBytes) => {
          const end = Buffer.byteLength(text);
          const placed = given
            .map(([place, ...rest]) => [place % (end + 1), ...rest])
            .sort(([a], [b]) => a - b);
          const timing = [[0, 0, 80], ...placed].map(([offset, at, cols]) => {
            const mark = Buffer.alloc(16);
            mark.writeUInt32BE(offset);
            mark.writeDoubleBE(at, 4);
            mark.writeUInt16BE(24, 12);
            mark.writeUInt16BE(cols, 14);
            return mark;
          });
          writeFileSync(`${directory}/stdout.0`, text);
          writeFileSync(
            `${directory}/stdout.0.timing`,
            Buffer.concat([...timing, Buffer.alloc(torn)]),
          );
          const source = {
            stdout: { directory, stream: 'stdout', keepBytes: 1 << 20, end },
            stderr: { directory, stream: 'stderr', keepBytes: 1 << 20, end: 0 },
          };
          const bounds = { from: { stdout: 0, stderr: 0 }, end: { stdout: end, stderr: 0 } };
          const session = { rows: 24, cols: 80, title: '', createdAt: 0, pty: true };
          function* recording() {
            for (let page; !page || page.next; yield page.recording)
              page = recordingPage({ source, ...bounds, session, maxBytes, place: page?.next });
          }
          const tape = await RecordingPlayer.load({ recording });
          const shown = { text: '', cols: 0 };
          const resize = ({ cols }) => (shown.cols = cols);
          await tape.show(
            { restart: resize, resize, write: (more) => (shown.text += more) },
            tape.length,
          );
          expect(shown).toEqual({ text, cols: placed.at(-1)?.[2] ?? 80 });
        },
      ),
      FEWER,
    );
  });
});
