import { readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { LogReader } from '../../../src/store/log-reader.js';
import { LogWriter, segmentBytesFor } from '../../../src/store/log-writer.js';
import { MARK_BYTES } from '../../../src/store/timing-file.js';
import { inDirectory } from '../../support/directories.js';
import { FEWER } from '../../support/fuzz-inputs.js';

const SIZE = { rows: 24, cols: 80 };

/** No part of this repeats, so a byte read from the wrong offset is detected. */
const STREAM = Buffer.from(Array.from({ length: 60_000 }, (_, index) => `${index},`).join(''));

function logIn(directory, keepBytes) {
  const writer = new LogWriter(directory, 'stdout', keepBytes, SIZE);
  const append = (length) => writer.append(STREAM.subarray(writer.end, writer.end + length));
  return { writer, append, reader: new LogReader(directory, 'stdout', keepBytes) };
}

describe('an output log', () => {
  it('returns exactly the retained bytes, for any appends, reads and limit', () => {
    const step = fc.record({
      append: fc.nat(12_000),
      at: fc.nat(100),
      maxBytes: fc.integer({ min: 1, max: 20_000 }),
      restart: fc.boolean(),
    });
    return fc.assert(
      fc.asyncProperty(
        fc.integer({ min: 1024, max: 80_000 }),
        fc.array(step, { maxLength: 25 }),
        (keepBytes, steps) =>
          inDirectory((directory) => {
            const log = logIn(directory, keepBytes);
            for (const { append, at, maxBytes, restart } of steps) {
              log.append(append);
              const { end } = log.writer;
              if (restart) (log.reader = new LogReader(directory, 'stdout', keepBytes)).refresh();
              else log.reader.advanceTo(end);
              const cursor = Math.floor((end * at) / 100);
              const { start, data } = log.reader.read(cursor, maxBytes);
              expect([log.reader.end, log.reader.retainedFrom]).toEqual([
                end,
                Math.max(0, end - keepBytes),
              ]);
              expect(start).toBe(Math.max(cursor, end - keepBytes));
              expect(data.equals(STREAM.subarray(start, Math.min(end, start + maxBytes)))).toBe(
                true,
              );
              const segments = readdirSync(directory).filter((name) => /^stdout\.\d+$/.test(name));
              const onDisk = segments.reduce(
                (sum, name) => sum + statSync(`${directory}/${name}`).size,
                0,
              );
              expect(onDisk).toBeLessThan(keepBytes + segmentBytesFor(keepBytes));
            }
          }),
      ),
      FEWER,
    );
  });

  it("skips what the keeper has evicted since the reader's last refresh", () =>
    inDirectory((directory) => {
      const { append, reader } = logIn(directory, 8192);
      append(16_384);
      reader.refresh();
      append(4096);
      expect(reader.read(0, 10)).toEqual({ start: 12_288, data: STREAM.subarray(12_288, 12_298) });
    }));

  it('continues past a missing segment', () =>
    inDirectory((directory) => {
      const { append, reader } = logIn(directory, 65_536);
      append(10_000);
      rmSync(`${directory}/stdout.4096`);
      reader.refresh();
      expect(reader.read(0, 10_000).data.length).toBe(4096);
      expect(reader.read(4096, 10).start).toBe(8192);
    }));

  it("keeps a running session's last segment in a trim, and its end cursor after a full trim", () =>
    inDirectory((directory) => {
      const { append, reader } = logIn(directory, 65_536);
      append(10_000);
      reader.refresh();
      reader.trim(10_000, { finished: false });
      expect(reader.retainedFrom).toBe(8192);
      reader.trim(10_000, { finished: true });
      const later = new LogReader(directory, 'stdout', 65_536);
      later.refresh(10_000);
      expect([later.retainedFrom, later.end]).toEqual([10_000, 10_000]);
    }));

  it('records the time of output, and the cursor of each resize', () =>
    inDirectory((directory) => {
      const { append, writer } = logIn(directory, 65_536);
      const before = Date.now();
      append(100);
      writer.resize({ rows: 50, cols: 132 });
      writer.flushTiming();
      const file = readFileSync(`${directory}/stdout.0.timing`);
      const markAt = (at) => [
        file.readUInt32BE(at),
        file.readUInt16BE(at + 12),
        file.readUInt16BE(at + 14),
      ];
      expect([file.length, markAt(0), markAt(MARK_BYTES)]).toEqual([
        2 * MARK_BYTES,
        [0, 24, 80],
        [100, 50, 132],
      ]);
      expect(file.readDoubleBE(4)).toBeGreaterThanOrEqual(before);
    }));
});
