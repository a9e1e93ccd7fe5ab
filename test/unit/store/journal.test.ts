import { appendFileSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { Journal, MAX_RECEIPTS } from '../../../src/store/journal.js';
import { CorruptFile } from '../../../src/store/records.js';
import { inDirectory } from '../../support/directories.js';
import { FEW, FEWER } from '../../support/fuzz-inputs.js';
import { RUNS } from '../../support/seed.js';

const key = fc.constantFrom('a', 'b', 'c');
const change = fc.record({
  value: fc.string(),
  events: fc.nat(2),
  receipt: fc.option(key),
  voided: fc.option(key),
});

function apply(journal, { value, events, receipt, voided }) {
  journal.append({
    set: { value },
    events: Array.from({ length: events }, (_, index) => ({
      seq: journal.lastSeq + index + 1,
      data: value,
    })),
    receipts: receipt ? [[receipt, { fingerprint: value }]] : undefined,
    voided: voided ? [voided] : undefined,
  });
}

function contentsOf(journal) {
  const events = [];
  for (let page; (page = journal.readEvents(events.at(-1)?.seq ?? 0, 5)).length > 0;)
    events.push(...page);
  return {
    state: { ...journal.state },
    receipts: [...journal.receipts],
    lastSeq: journal.lastSeq,
    events,
  };
}

/** Writes a journal, and returns its contents and its length after each record. */
function written(directory, changes) {
  const path = `${directory}/journal.1.1`;
  const journal = Journal.create(directory, { value: 'first' }, { events: [{ seq: 1 }] });
  const history = [{ length: statSync(path).size, contents: contentsOf(journal) }];
  for (const each of changes) {
    apply(journal, each);
    history.push({ length: statSync(path).size, contents: contentsOf(journal) });
  }
  return { path, history, bytes: readFileSync(path) };
}

describe('a journal', () => {
  it('recovers its last complete record when truncated at any byte, and accepts appends', () =>
    fc.assert(
      fc.asyncProperty(fc.array(change, { minLength: 2, maxLength: 3 }), change, (changes, next) =>
        inDirectory((directory) => {
          const { path, history, bytes } = written(directory, changes);
          for (let cut = history[0].length; cut <= bytes.length; cut++) {
            writeFileSync(path, bytes.subarray(0, cut));
            const journal = Journal.open(directory);
            expect(contentsOf(journal)).toEqual(
              history.findLast(({ length }) => length <= cut).contents,
            );
            apply(journal, next);
            expect(contentsOf(Journal.open(directory))).toEqual(contentsOf(journal));
          }
        }),
      ),
      // Each run tries every byte.
      { numRuns: Math.ceil(RUNS / 50) },
    ));

  it('throws on corruption before its last record, and leaves the file unchanged', () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(change, { minLength: 1, maxLength: 5 }),
        fc.nat(),
        fc.integer({ min: 1, max: 255 }),
        (changes, place, flip) =>
          inDirectory((directory) => {
            const { path, history, bytes } = written(directory, changes);
            bytes[place % history.at(-2).length] ^= flip;
            writeFileSync(path, bytes);
            expect(() => Journal.open(directory)).toThrow(CorruptFile);
            expect(readFileSync(path)).toEqual(bytes);
          }),
      ),
      FEWER,
    ));

  it('is absent if there is no file, but corrupt if its checkpoint is truncated', () =>
    inDirectory((directory) => {
      expect(Journal.open(directory)).toBeUndefined();
      const { path, bytes } = written(directory, []);
      for (let cut = 0; cut < bytes.length; cut++) {
        writeFileSync(path, bytes.subarray(0, cut));
        expect(() => Journal.open(directory)).toThrow(CorruptFile);
      }
    }));

  it('drops the zeros that a power cut can leave at its end', () =>
    inDirectory((directory) => {
      const { path, history } = written(directory, [{ value: 'x', events: 1 }]);
      appendFileSync(path, Buffer.alloc(4096));
      expect(contentsOf(Journal.open(directory))).toEqual(history[1].contents);
    }));

  it('stays within its file limit, and keeps its state and its newest events without gaps', () =>
    fc.assert(
      fc.asyncProperty(fc.array(change, { minLength: 30, maxLength: 80 }), (changes) =>
        inDirectory((directory) => {
          const bounds = { fileBytes: 200, files: 3 };
          const journal = Journal.create(directory, { value: '' }, {}, bounds);
          for (const each of changes) apply(journal, each);
          const contents = contentsOf(Journal.open(directory, bounds));
          expect(contents).toEqual(contentsOf(journal));
          expect(readdirSync(directory)).toHaveLength(3);
          const kept = journal.lastSeq - journal.firstSeq + 1;
          expect(contents.events.map(({ seq }) => seq)).toEqual(
            Array.from({ length: kept }, (_, index) => journal.firstSeq + index),
          );
        }),
      ),
      FEW,
    ));

  it('keeps only its newest receipts', () =>
    inDirectory((directory) => {
      const journal = Journal.create(directory, {}, {});
      for (let index = 0; index <= MAX_RECEIPTS; index++)
        journal.append({ receipts: [[`k${index}`, {}]] });
      const { receipts } = Journal.open(directory);
      expect([receipts.size, receipts.has('k0'), receipts.has('k1')]).toEqual([
        MAX_RECEIPTS,
        false,
        true,
      ]);
    }));
});

it('a rewrite replaces the events from any seq on, even past the end, and survives reopening', async () => {
  const bounds = (cached) => ({ fileBytes: 100, files: Infinity, cached });
  await fc.assert(
    fc.asyncProperty(
      fc.array(change, { maxLength: 20 }),
      fc.integer({ min: 1, max: 30 }),
      fc.boolean(),
      (changes, from, cached) =>
        inDirectory((directory) => {
          const journal = Journal.create(
            directory,
            { value: 'first' },
            { events: [{ seq: 1 }] },
            bounds(cached),
          );
          for (const each of changes) apply(journal, each);
          const kept = contentsOf(journal).events.filter(({ seq }) => seq < from);
          journal.rewrite(from, [{ seq: from, data: 'replaced' }], { value: 'rewritten' });
          journal.append({ events: [{ seq: from + 1, data: 'later' }] });
          for (const each of [journal, Journal.open(directory, bounds(cached))]) {
            expect(contentsOf(each)).toMatchObject({
              ...{ state: { value: 'rewritten' }, lastSeq: from + 1 },
              events: [...kept, { seq: from, data: 'replaced' }, { seq: from + 1, data: 'later' }],
            });
          }
        }),
    ),
    FEWER,
  );
});
