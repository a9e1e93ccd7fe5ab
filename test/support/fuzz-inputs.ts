// Generators of nearly valid input, since random bytes seldom get past a parser's first state.
import fc from 'fast-check';
import { RUNS } from './seed.js';

/** For a property that touches the disk, or is otherwise costly. */
export const FEWER = { numRuns: Math.ceil(RUNS / 4) };

/** For a property that spawns processes. */
export const FEW = { numRuns: Math.ceil(RUNS / 20) };

export function joined(piece, maxLength = 30) {
  return fc.array(piece, { maxLength, size: 'max' }).map((pieces) => pieces.join(''));
}

/** Replaces, inserts or removes a few bytes of `source`. */
export function mutated(source, minEdits = 0) {
  const edit = fc.tuple(fc.noBias(fc.nat()), fc.nat(2), fc.uint8Array({ maxLength: 2 }));
  return fc
    .tuple(source, fc.array(edit, { minLength: minEdits, maxLength: 3 }))
    .map(([given, edits]) =>
      edits.reduce((bytes, [place, removed, added]) => {
        const at = place % (bytes.length + 1);
        return Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + removed)]);
      }, Buffer.from(given)),
    );
}

export const chunkSizes = fc.array(fc.integer({ min: 1, max: 24 }), { minLength: 1 });

export function cut(bytes, sizes) {
  const chunks = [];
  for (let at = 0; at < bytes.length; at += chunks.at(-1).length)
    chunks.push(bytes.subarray(at, at + sizes[chunks.length % sizes.length]));
  return chunks;
}

export const anyText = joined(
  fc.oneof(
    fc.constantFrom(...'\n\r\t\0 "\'\\%;:,=#-`$\x1b\x85\u2028\ufeff'),
    fc.string({ unit: 'binary', maxLength: 2 }),
    fc.string({ maxLength: 3 }),
  ),
  10,
);

const csi = (...rests) => rests.map((rest) => `\x1b[${rest}`);

export const QUERIES = [
  ...csi('c', '0c', '>c', '5n', '6n', '06n', '6;n', '?6n', '?2004$p', '4$p', '18t', '>q', '?u'),
  ...['\x1bZ', '\x1b]11;?\x07', '\x1b]4;1;?;200;?\x1b\\', '\x1bP$qm\x1b\\', '\x1b_Ga=q\x1b\\'],
];

export const SHOWN = [
  ...['a', 'ls -l', '$ ', ' ', '\t', 'é', '日本', '😀', '\r', '\n', '\r\n', '\b', '\x07'],
  ...csi('m', '1;31m', 'K', '1K', '2K', 'J', 'A', '3C', '999C', '2D', 'G', '5G', '2@', 'P', '2X'),
  ...['\x1b(B', '\x1b7', '\x1b]0;title é\x07', '\x1b]8;;http://a\x1b\\'],
];

export const modeChange = fc.oneof(
  fc.constantFrom('\x1bc', '\x1b=', '\x1b>', '\x1b[!p'),
  fc
    .tuple(
      fc.subarray([1, 7, 9, 25, 47, 66, 1000, 1002, 1003, 1004, 1047, 1049, 2004], {
        maxLength: 3,
      }),
      fc.constantFrom('h', 'l'),
    )
    .map(([modes, final]) => `\x1b[?${modes.join(';')}${final}`),
);

const BROKEN = ['\x1b', '\x1b[', '\x1b[6', '\x1b]', '\x1bP', '\x1b(', '\x1b\\', '\x18', 'n', '[c'];

/** Plausible terminal output, including truncated escape sequences and characters. */
export const output = mutated(
  joined(
    fc.oneof(
      { weight: 3, arbitrary: fc.constantFrom(...SHOWN) },
      fc.constantFrom(...QUERIES, '\x1b]133;A;holdfast=key;by=1;\x07'),
      fc.constantFrom(...BROKEN),
      modeChange,
    ),
  ),
);

/** A fake `LogReader`. Each read returns at most the next of `sizes` bytes. */
export function logOf(bytes, sizes = [Infinity]) {
  let reads = 0;
  return {
    end: bytes.length,
    retainedFrom: 0,
    read(start, most) {
      const size = Math.min(most, sizes[reads++ % sizes.length], this.end - start);
      return { start, data: bytes.subarray(start, start + size) };
    },
  };
}
