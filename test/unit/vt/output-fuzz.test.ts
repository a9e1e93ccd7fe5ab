import xterm from '@xterm/headless';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { EchoFilter } from '../../../src/vt/input/echo-filter.js';
import { EscapeParser, MAX_BODY_BYTES } from '../../../src/vt/parser/escape-parser.js';
import { renderExcerpt } from '../../../src/vt/text/excerpt.js';
import { FlatText } from '../../../src/vt/text/flat-text.js';
import { LineRenderer } from '../../../src/vt/text/line-renderer.js';
import { OutputScanner } from '../../../src/vt/parser/output-scanner.js';
import { isDrawnIn } from '../../../src/vt/input/typed-line.js';
import { wholeCharactersEnd } from '../../../src/vt/text/utf8.js';
import { ViewerFilter } from '../../../src/vt/parser/viewer-filter.js';
import {
  chunkSizes,
  cut,
  FEWER,
  joined,
  logOf,
  modeChange,
  mutated,
  output,
  QUERIES,
  SHOWN,
} from '../../support/fuzz-inputs.js';

const START = { cursor: 0, modes: [] };

function emulate(bytes) {
  const terminal = new xterm.Terminal({
    cols: 200,
    rows: 2,
    allowProposedApi: true,
    logLevel: 'off',
  });
  const replies = [];
  terminal.onData((reply) => replies.push(reply));
  // The public `write` waits for a timer.
  terminal._core.writeSync(bytes);
  const line = terminal.buffer.active.getLine(0).translateToString().trimEnd();
  const { modes, buffer } = terminal;
  const seen = { replies, line, modes, screen: buffer.active.type };
  terminal.dispose();
  return seen;
}

function scan(chunks, from = START) {
  const found = [];
  const scanner = new OutputScanner(from, {
    query(query, end) {
      const facts = { rows: 24, cols: 80, modes: scanner.modes };
      found.push({ end, reply: query.fromFacts?.(facts) ?? query.fromPosition([0, 0]) });
    },
    mark: (mark, range) => found.push({ mark, ...range }),
  });
  for (const chunk of chunks) scanner.push(chunk);
  return { found, checkpoint: scanner.checkpoint() };
}

function filtered(chunks) {
  const filter = new ViewerFilter();
  return Buffer.concat(chunks.map((chunk) => filter.push(chunk)));
}

describe('the escape parser', () => {
  function parse(chunks) {
    const [sequences, text] = [[], []];
    const note = (...event) => sequences.push(event);
    const parser = new EscapeParser({
      ...{ csi: note, escape: note, string: note },
      text: (bytes, start, end, cursor) =>
        bytes.subarray(start, end).forEach((byte, at) => text.push(`${cursor + at}:${byte}`)),
    });
    for (const chunk of chunks) parser.push(chunk);
    return { sequences, text: text.join(), settled: parser.settled };
  }

  it('finds the same text and sequences at the same cursors, for any chunking', () =>
    fc.assert(
      fc.property(output, chunkSizes, (bytes, sizes) => {
        expect(parse(cut(bytes, sizes))).toEqual(parse([bytes]));
      }),
    ));

  it('keeps only the start of a long sequence, and finds the one after it', () =>
    fc.assert(
      fc.property(output, fc.constantFrom(...'[]P_'), fc.nat(20_000), (before, opener, less) => {
        const long = Buffer.from(`\x1b${opener}${'1'.repeat(30_000 - less)}m\x07\x1b[5C`);
        const [kept, next] = parse([before, long]).sequences.slice(-2);
        if (opener === '[') expect(kept[0].length).toBe(64);
        else expect(kept[1].length).toBe(Math.min(30_001 - less, MAX_BODY_BYTES));
        expect(next.slice(0, 3)).toEqual(['5', 'C', before.length + long.length]);
      }),
      FEWER,
    ));
});

describe('the scanner', () => {
  it('finds each query and mark once, when it is restarted from a checkpoint at any byte', () =>
    fc.assert(
      fc.property(output, fc.nat(), chunkSizes, (bytes, place, sizes) => {
        const first = scan([bytes.subarray(0, place % (bytes.length + 1))]);
        const rest = scan(cut(bytes.subarray(first.checkpoint.cursor), sizes), first.checkpoint);
        expect({ ...rest, found: [...first.found, ...rest.found] }).toEqual(scan([bytes]));
      }),
    ));

  it('produces replies that trigger no further reply if the program echoes them', () =>
    fc.assert(
      fc.property(output, (bytes) => {
        const replies = scan([bytes]).found.map(({ reply = '' }) => reply);
        const { found } = scan([Buffer.from(replies.join(''))]);
        expect(found.filter(({ reply }) => reply)).toEqual([]);
      }),
    ));

  it('tracks modes as xterm does, and can restore them in a new terminal', () =>
    fc.assert(
      fc.property(joined(modeChange, 12), (text) => {
        const scanner = new OutputScanner(START);
        scanner.push(Buffer.from(text));
        expect(emulate(scanner.modes.sequences())).toMatchObject({
          ...emulate(text),
          replies: expect.anything(),
        });
      }),
      FEWER,
    ));
});

describe("a viewer's output", () => {
  it('triggers no reply from xterm, whatever parameters a sequence has', () => {
    const sequence = fc
      .tuple(
        fc.constantFrom('[', '[', '[?', '[>', 'P'),
        joined(fc.constantFrom(...'0156;:'), 3),
        fc.constantFrom('c', 'n', '$p', 'q', '$qm\x1b\\'),
      )
      .map((parts) => `\x1b${parts.join('')}\x18`);
    fc.assert(
      fc.property(joined(sequence), (text) => {
        expect(emulate(filtered([Buffer.from(text)])).replies).toEqual([]);
      }),
      FEWER,
    );
  });

  it.each(['[6;1n', '[6:1n', '[0;1c', '[?1;2$p', 'P1$qm\x1b\\'])(
    'omits the query %j, whose surplus parameter a terminal would ignore',
    (rest) => expect(filtered([Buffer.from(`a\x1b${rest}b`)]).toString()).toBe('ab'),
  );

  it('is the same for any chunking, and contains no query and no Holdfast mark', () =>
    fc.assert(
      fc.property(output, chunkSizes, (bytes, sizes) => {
        const shown = filtered(cut(bytes, sizes));
        expect(shown.toString('latin1')).toBe(filtered([bytes]).toString('latin1'));
        const left = scan([shown]).found.filter(
          ({ mark }) => mark?.startsWith('A;holdfast=') ?? true,
        );
        expect(left).toEqual([]);
      }),
    ));

  it('loses only its queries, and triggers no reply from xterm', () =>
    fc.assert(
      fc.property(fc.array(fc.constantFrom(...SHOWN, ...QUERIES)), chunkSizes, (pieces, sizes) => {
        const shown = filtered(cut(Buffer.from(pieces.join('')), sizes));
        expect(shown.toString()).toBe(pieces.filter((each) => SHOWN.includes(each)).join(''));
        expect(emulate(shown).replies).toEqual([]);
      }),
      FEWER,
    ));
});

describe('a rendered line', () => {
  it('is what xterm shows', () => {
    const move = fc
      .tuple(fc.constantFrom('', 0, 1, 2, 5), fc.constantFrom(...'CDG@PXm'))
      .map(([count, final]) => `\x1b[${count}${final}`);
    const other = fc.constantFrom(
      'a',
      'bcd',
      'é ',
      '\r',
      '\b',
      '\x1b[K',
      '\x1b[1K',
      '\x1b[2K',
      '\x1b[J',
    );
    fc.assert(
      fc.property(joined(fc.oneof(move, other)), (text) => {
        expect(new LineRenderer().push(Buffer.from(text)).partial.trimEnd()).toBe(
          emulate(text).line,
        );
      }),
      FEWER,
    );
  });

  it('is cut only where a decoder has a whole character', () =>
    fc.assert(
      fc.property(fc.string({ unit: 'binary' }), fc.nat(), (text, place) => {
        const bytes = Buffer.from(text);
        const end = place % (bytes.length + 1);
        const decoder = new TextDecoder('utf-8', { ignoreBOM: true });
        const whole = decoder.decode(bytes.subarray(0, end), { stream: true });
        expect(wholeCharactersEnd(bytes, end)).toBe(Buffer.byteLength(whole));
      }),
    ));
});

describe('flat text', () => {
  function flatten(chunks, dense = false) {
    const flat = new FlatText(0, { dense });
    for (const chunk of chunks) flat.push(chunk);
    const cursors = Array.from(flat.bytes, (_, at) => flat.cursorAt(at));
    return { text: flat.bytes.toString('latin1'), cursors };
  }

  it('is the same for any chunking, and each cursor points to its byte', () =>
    fc.assert(
      fc.property(output, chunkSizes, fc.boolean(), (bytes, sizes, dense) => {
        const { text, cursors } = flatten(cut(bytes, sizes), dense);
        expect({ text, cursors }).toEqual(flatten([bytes], dense));
        expect(cursors).toEqual(cursors.toSorted((a, b) => a - b));
        const isMisplaced = (cursor, at) => text[at] > ' ' && bytes[cursor] !== text.charCodeAt(at);
        expect(cursors.filter(isMisplaced)).toEqual([]);
      }),
    ));

  it('never changes a finished line', () =>
    fc.assert(
      fc.property(output, joined(fc.constantFrom(...'a\b\b\r\x80\xc3\xa9'), 8), (before, after) => {
        const finished = [before, Buffer.from('\x18\n')];
        const { text } = flatten([...finished, Buffer.from(after, 'latin1')]);
        expect(text.startsWith(flatten(finished).text)).toBe(true);
      }),
    ));

  it('keeps the end of a line when a stray byte after it is backspaced over', () =>
    expect(flatten([Buffer.from('a\n\x80\bb', 'latin1')]).text).toBe('a\nb'));
});

describe('an excerpt', () => {
  it('fits its size, contains no control character, and reports what it omits', () =>
    fc.assert(
      fc.asyncProperty(output, fc.nat(200), fc.boolean(), async (bytes, size, complete) => {
        const range = { start: 0, end: bytes.length };
        const cut = await renderExcerpt({ log: logOf(bytes) }, range, size, complete);
        const { text, omitted, end } = cut(size);
        expect(Buffer.byteLength(text)).toBeLessThanOrEqual(size);
        expect(text).not.toMatch(/[^\P{Cc}\n\t]/u);
        const { lines } = new LineRenderer().push(bytes.subarray(0, end));
        if (!omitted) return void expect(text.startsWith(lines)).toBe(true);
        expect(omitted.start <= omitted.end && omitted.end <= end).toBe(true);
        if (text) expect(text).toContain(`[... ${omitted.end - omitted.start} bytes left out`);
      }),
    ));
});

describe('an echo', () => {
  const typed = fc.stringMatching(/^[a-c][a-c ]{0,20}[a-c]$/);

  it("is recognised from the kernel, while the program's own copy counts as output", () =>
    fc.assert(
      fc.property(typed, chunkSizes, (text, sizes) => {
        const filter = new EchoFilter([]);
        filter.expect({ ...START, text: `${text}\r`, echo: true, atPrompt: false });
        let cursor = 0;
        for (const chunk of cut(Buffer.from(`${text}\r\n${text}\r\n`), sizes)) {
          filter.push(chunk, cursor);
          cursor += chunk.length;
        }
        const origins = [text.length, cursor - 2].map((end) =>
          filter.judge(Buffer.from(text), end),
        );
        expect(origins).toEqual(['echo', 'output']);
      }),
    ));

  it('lies within the output, whatever is typed and printed', () => {
    const step = fc.tuple(
      typed,
      fc.boolean(),
      fc.boolean(),
      mutated(joined(fc.oneof(fc.constantFrom(...SHOWN), modeChange), 6)),
    );
    fc.assert(
      fc.property(fc.array(step), chunkSizes, (steps, sizes) => {
        const filter = new EchoFilter([]);
        let cursor = 0;
        for (const [text, echo, atPrompt, noise] of steps) {
          filter.expect({ text, cursor, modes: [], echo, atPrompt });
          for (const chunk of cut(Buffer.concat([noise, Buffer.from(`${text}\r\n`)]), sizes)) {
            filter.push(chunk, cursor);
            cursor += chunk.length;
          }
        }
        const inside = ({ start, end }) => start >= 0 && start < end && end <= cursor;
        expect(filter.echoes.filter(inside)).toEqual(filter.echoes);
      }),
    );
  });

  it('counts as drawn in a line that contains its characters in order', () =>
    fc.assert(
      fc.property(typed, fc.stringMatching(/^[a-c]{1,5}$/), (line, text) => {
        expect(isDrawnIn(line, text)).toBe(new RegExp([...text].join('.*')).test(line));
      }),
    ));
});
