// Property tests for extension archives and skill files.
import { posix } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { Header, Pax } from 'tar';
import { describe, expect, it } from 'vitest';
import { HoldfastError } from '../../../src/protocol/errors.js';
import { skill } from '../../../src/protocol/tooling.js';
import { readArchive } from '../../../src/workspace/extensions/archive.js';
import { readSkill, skillText } from '../../../src/workspace/extensions/skill-file.js';
import { anyText, FEWER, joined, mutated } from '../../support/fuzz-inputs.js';

const LIMIT = 1 << 20;

function tarOf(entries) {
  const blocks = entries.flatMap(({ path, type = 'File', text = '', extended }) => {
    const data = Buffer.from(text);
    const header = new Header({
      path: extended ? 'short' : path,
      type,
      size: data.length,
      mode: 0o644,
      mtime: new Date(0),
    });
    header.encode();
    const before = extended ? [new Pax({ path }).encode()] : [];
    return [...before, header.block, data, Buffer.alloc(-data.length & 511)];
  });
  return Buffer.concat([...blocks, Buffer.alloc(1024)]);
}

/** Returns `undefined` if the archive is rejected. */
async function textsIn(bytes) {
  try {
    return [...(await readArchive(bytes, LIMIT))].map(([path, { data }]) => [path, String(data)]);
  } catch (error) {
    if (!(error instanceof HoldfastError)) throw error;
    return undefined;
  }
}

describe('an archive', () => {
  it('is rejected or has only files inside its directory, for any entries and any corruption', () => {
    const entry = fc.record({
      path: joined(
        fc.constantFrom('a', 'a', 'b/', 'a/', '/', '.', '../', './', '\\', '12', 'é'),
        4,
      ),
      type: fc.oneof(
        { weight: 6, arbitrary: fc.constant('File') },
        fc.constantFrom(
          'Directory',
          'SymbolicLink',
          'Link',
          'FIFO',
          'NextFileHasLongPath',
          'GlobalExtendedHeader',
        ),
      ),
      text: fc.constantFrom('', 'a', '../a', '11 path=12\n', '11 size=-1\n'),
      extended: fc.boolean(),
    });
    const archive = fc.array(entry, { minLength: 1, maxLength: 3 }).map(tarOf);
    return fc.assert(
      fc.asyncProperty(fc.oneof(archive, mutated(archive)), async (bytes) => {
        const paths = ((await textsIn(bytes)) ?? []).map(([path]) => path);
        for (const path of paths) {
          expect(posix.resolve('/top', path)).toBe(`/top/${path}`);
          expect(paths.filter((other) => other.startsWith(`${path}/`))).toEqual([]);
        }
      }),
    );
  });

  it('yields its files from gzip, and after corruption either the same files or an error', () => {
    const entry = fc.record({
      path: fc.stringMatching(/^(?:dir\/)?[a-c1é]{1,4}$/),
      text: anyText,
      extended: fc.boolean(),
    });
    const entries = fc.uniqueArray(entry, {
      minLength: 1,
      maxLength: 4,
      selector: ({ path }) => path,
    });
    return fc.assert(
      fc.asyncProperty(entries, fc.nat(), fc.nat(7), async (given, place, bit) => {
        const files = given.map(({ path, text }) => [path, text]);
        const bytes = gzipSync(tarOf(given));
        expect(await textsIn(bytes)).toEqual(files);
        bytes[place % bytes.length] ^= 1 << bit;
        expect([undefined, files]).toContainEqual(await textsIn(bytes));
      }),
      FEWER,
    );
  });
});

describe("a skill's file", () => {
  it('round-trips, with the description on one line', () =>
    fc.assert(
      fc.property(fc.constantFrom('a-b', '007', 'null'), anyText, anyText, (name, about, text) => {
        const given = skill.parse({
          name,
          description: `a${about}z`,
          body: `${text}\n---\n${text}`,
        });
        const description = given.description.split(/[\s\p{Cc}]+/u).join(' ');
        expect(readSkill(skillText(given))).toEqual({ ...given, description });
      }),
    ));

  it('parses to a valid skill with no extra field, or to an error message', () => {
    const line = fc.constantFrom(
      'hooks: x\n',
      'name: [a]\n',
      '---\n',
      'a: &a [*a]\n',
      'b: *c\n',
      '  more\r\n',
      '- x\n',
      '? [a]\n',
    );
    const files = joined(line, 2).map((more) => `---\nname: a\ndescription: b\n${more}---\nbody`);
    fc.assert(
      fc.property(mutated(files).map(String), (text) => {
        const read = readSkill(text);
        if (typeof read === 'string')
          expect(read).toMatch(/^(?:does not begin|has a bad (?:name|description))/);
        else expect(text.endsWith(skill.parse(read).body)).toBe(true);
      }),
    );
  });
});
