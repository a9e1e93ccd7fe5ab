// How the console turns files, patches and paths into what it shows.
import { expect, it } from 'vitest';
import { relativePath } from '../../../src/console/agents/tool-paths.js';
import { blocksOf, colorBlock, rowsOfDiff } from '../../../src/console/components/code-rows.js';
import { colorLines, languageOf } from '../../../src/console/components/syntax.js';
import { collapseRows, rowsOfChanges } from '../../../src/console/files/change-rows.js';
import { decodeFile, isBinary } from '../../../src/console/files/decode-file.js';
import { parsePatch } from '../../../src/console/files/parse-patch.js';

it.each([
  ['/srv/app/src/a.js', 'src/a.js'],
  ['/srv/app', '.'],
  ['/srv/app//etc/passwd', 'etc/passwd'],
  ['/srv/app/~/.ssh', './~/.ssh'],
  ['/srv/app/../secret', '/srv/app/../secret'],
  ['/srv/app-old/a.js', '/srv/app-old/a.js'],
  ['../a.js', '../a.js'],
])('shows the path %s as %s', (path, shown) => expect(relativePath(path, '/srv/app')).toBe(shown));

it.each([
  ['a\r\nb\r\n', ['a', 'b'], ['CRLF']],
  ['a\r\nb\n', ['a\r', 'b'], ['Mixed line ends']],
  ['\xef\xbb\xbfa', ['a'], ['UTF-8 with BOM', 'No final newline']],
  ['caf\xe9\n', ['caf\ufffd'], ['Not valid UTF-8']],
  ['\xff\xfea\0\n\0', ['a'], ['UTF-16']],
  ['', [], []],
])('decodes %j', (content, lines, notes) => {
  const bytes = Buffer.from(content, 'latin1');
  const text = decodeFile(bytes, false);
  expect([isBinary(bytes), text.rows.map((row) => row.text), text.notes]).toEqual([
    false,
    lines,
    notes,
  ]);
});

it('does not blame a file for a character that the size limit cut in two', () => {
  expect(decodeFile(Buffer.from('aé').subarray(0, 2), true).notes).toEqual([]);
});

it('numbers both sides of a patch, and leaves out the files of a directory with the same path', () => {
  const { rows, notes } = parsePatch(
    'diff --git a/x b/x\nold mode 100644\nnew mode 100755\n--- a/x\n+++ b/x\n@@ -7,2 +9,2 @@\n same\n--- a\n+++ b\n' +
      'diff --git a/x/y b/x/y\n@@ -0,0 +1 @@\n+other\n',
  );
  expect(notes).toEqual(['Executable']);
  expect(rows.slice(1)).toEqual([
    { kind: 'context', text: 'same', oldLine: 7, newLine: 9 },
    { kind: 'removed', text: '-- a', oldLine: 8 },
    { kind: 'added', text: '++ b', newLine: 10 },
  ]);
});

it.each([
  ['-a\r\n+b\r\n c\n\\ No newline\n', ['a', 'b', 'c'], ['CRLF']],
  ['-a\n+a\r\n', ['a', 'a\r'], []],
  ['-a\r\n+a\n', ['a\r', 'a'], []],
])('shows the CRs of %j only if its line ends differ', (hunk, lines, expected) => {
  const { rows, notes } = parsePatch(`diff --git a/x b/x\n@@ -1 +1 @@\n${hunk}`);
  expect([rows.slice(1, 4).map(({ text }) => text), notes]).toEqual([lines, expected]);
});

it('colours the two sides of a diff apart', () => {
  const rows = rowsOfDiff(['@@ -1 +1 @@', '-/* open', '+return']);
  const tokens = colorBlock(blocksOf(rows)[0], languageOf('bin/run', '#!/usr/bin/env node'));
  expect(rows.slice(1).map((row) => tokens.get(row)[0].className)).toEqual([
    'hljs-comment',
    'hljs-keyword',
  ]);
});

it('leaves text plain if a grammar would be slow on it', () => {
  expect(colorLines(Array(24).fill('a'.repeat(500)), 'c')).toEqual([]);
  expect(colorLines(['1,'.repeat(600), 'int a;'], 'c').map(Boolean)).toEqual([false, true]);
});

it('keeps the blocks of a long file when a line is inserted above them', () => {
  const rows = Array.from({ length: 3000 }, (_, at) => ({ text: `line ${at}` }));
  const keysOf = (some) => blocksOf(some).map(({ key }) => key);
  expect(blocksOf(rows).flatMap((block) => block.rows)).toEqual(rows);
  expect(keysOf([{ text: 'new' }, ...rows]).slice(-10)).toEqual(keysOf(rows).slice(-10));
});

it('arranges changes as a tree, with single directories joined', () => {
  const rows = rowsOfChanges(['z10', 'z2', 'a', 'a/b/c'].map((path) => ({ path })));
  expect(rows.map(({ id }) => id)).toEqual(['a/b/', 'a/b/c', 'a', 'z2', 'z10']);
  expect(collapseRows(rows, new Set(['a/b/'])).map(({ name }) => name)).toEqual([
    'a/b',
    'a',
    'z2',
    'z10',
  ]);
});
