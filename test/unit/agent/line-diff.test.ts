// The diffs of an agent's edits: small for a small change, however large the file.
import { applyPatch } from 'diff';
import fc from 'fast-check';
import { expect, it, vi } from 'vitest';
import { diffOf } from '../../../src/agent/turn/diffs.js';
import { hunksOf, newDiffBudget } from '../../../src/agent/turn/line-diff.js';

const changedIn = (diff) => diff.split('\n').filter((line) => /^[-+]\w/.test(line));
const textOf = (lines) => lines.map((line) => `${line}\n`).join('');
const LINES = Array.from({ length: 9000 }, (_, at) => `export const value${at} = compute(${at});`);

it('shows one changed line of a large file, however slowly the node runs', () => {
  let now = 0;
  const clock = vi.spyOn(Date, 'now').mockImplementation(() => (now += 1000));
  const change = { path: 'a', oldText: textOf(LINES), newText: textOf(LINES.with(4500, 'new')) };
  const { text } = diffOf({ cwd: '/' }, [change], false, () => false);
  clock.mockRestore();
  expect(changedIn(text)).toEqual([`-${LINES[4500]}`, '+new']);
  expect(text).toContain('@@ -4498,7 +4498,7 @@');
});

it('shows only the changed lines of scattered edits, even with no budget left', () => {
  const after = LINES.map((line, at) => (at % 10 ? line : `new${at}`));
  expect(changedIn(hunksOf(textOf(LINES), textOf(after), { steps: 0 }))).toHaveLength(1800);
});

it('finds distant changes among lines that all repeat', () => {
  const before = LINES.map((_, at) => `line${at % 7}`);
  const after = before.with(5, 'first').with(8990, 'last');
  expect(changedIn(hunksOf(textOf(before), textOf(after), newDiffBudget()))).toHaveLength(4);
});

it('always turns the old text into the new, whatever the budget', () => {
  const text = fc
    .array(fc.constantFrom(...'abcdefgh', '\n', '\n', '\n', '\n', '\n'), { size: 'medium' })
    .map((characters) => characters.join(''));
  fc.assert(
    fc.property(text, text, text, text, fc.nat(5000), (start, before, after, end, steps) => {
      const [oldText, newText] = [start + before + end, start + after + end];
      const patch = `--- a\n+++ a\n${hunksOf(oldText, newText, { steps })}`;
      expect(applyPatch(oldText, patch)).toBe(newText);
    }),
  );
});
