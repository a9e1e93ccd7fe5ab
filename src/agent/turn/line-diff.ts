// Compares two texts line by line, and formats the hunks of a unified diff.
//
// The cost is bounded by counting work, never by a clock, so a busy node produces the same diff as
// an idle one. As in patience diff, lines that occur once in each text split the comparison into
// small gaps. Only a gap that is too costly to compare is shown as wholly replaced.
import { diffArrays } from 'diff';

const CONTEXT_LINES = 3;

/** Steps of Myers's algorithm that one edit may use. They take some tens of milliseconds. */
const MAX_STEPS = 4_000_000;

/** The work that is left. The files of one edit share it. */
export interface DiffBudget {
  steps: number;
}

export function newDiffBudget(): DiffBudget {
  return { steps: MAX_STEPS };
}

/** The old lines from `oldStart` up to `oldEnd` become the new lines in the other range. */
interface Edit {
  oldStart: number;
  oldEnd: number;
  newStart: number;
  newEnd: number;
}

/** Each line keeps its newline, so that a missing final newline is a difference. */
function linesOf(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

function trimEqualLines(before: string[], after: string[], range: Edit): Edit {
  let { oldStart, oldEnd, newStart, newEnd } = range;
  const hasBoth = (): boolean => oldStart < oldEnd && newStart < newEnd;
  for (; hasBoth() && before[oldStart] === after[newStart]; newStart++) oldStart++;
  for (; hasBoth() && before[oldEnd - 1] === after[newEnd - 1]; newEnd--) oldEnd--;
  return { oldStart, oldEnd, newStart, newEnd };
}

/** Maps each line to its index, or to -1 if it occurs more than once. */
function indexLines(lines: string[], start: number, end: number): Map<string, number> {
  const indexes = new Map<string, number>();
  lines.slice(start, end).forEach((line, at) => {
    indexes.set(line, indexes.has(line) ? -1 : start + at);
  });
  return indexes;
}

interface Anchor {
  oldAt: number;
  newAt: number;
  previous?: Anchor;
}

/** The longest series of lines that occur once in each text, and in the same order. */
function anchorsIn(before: string[], after: string[], range: Edit): Anchor[] {
  const inAfter = indexLines(after, range.newStart, range.newEnd);
  // `ends[n]` is the earliest end of a series of n + 1 anchors.
  const ends: Anchor[] = [];
  for (const [line, oldAt] of indexLines(before, range.oldStart, range.oldEnd)) {
    const newAt = inAfter.get(line) ?? -1;
    if (oldAt < 0 || newAt < 0) continue;
    let [low, high] = [0, ends.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((ends[middle]?.newAt ?? 0) < newAt) low = middle + 1;
      else high = middle;
    }
    ends[low] = { oldAt, newAt, previous: ends[low - 1] };
  }
  const anchors: Anchor[] = [];
  for (let each = ends.at(-1); each; each = each.previous) anchors.push(each);
  return anchors.reverse();
}

function compareGap(before: string[], after: string[], gap: Edit, budget: DiffBudget): Edit[] {
  const [oldLength, newLength] = [gap.oldEnd - gap.oldStart, gap.newEnd - gap.newStart];
  if (oldLength + newLength === 0) return [];
  if (oldLength === 0 || newLength === 0 || oldLength + newLength === 2) return [gap];
  // At worst, each added or removed line costs a pass over the gap, and so does the preparation.
  const passSteps = oldLength + newLength + 100;
  const maxEditLength = Math.floor(budget.steps / passSteps) - 1;
  if (maxEditLength < 1) return [gap];
  const parts = diffArrays(
    before.slice(gap.oldStart, gap.oldEnd),
    after.slice(gap.newStart, gap.newEnd),
    { maxEditLength },
  );
  const editLength = parts?.reduce(
    (sum, { added, removed, count }) => sum + (added || removed ? count : 0),
    0,
  );
  budget.steps -= ((editLength ?? maxEditLength) + 1) * passSteps;
  if (!parts) return [gap];
  let { oldStart: oldEnd, newStart: newEnd } = gap;
  return parts.flatMap(({ added, removed, count }) => {
    const [oldStart, newStart] = [oldEnd, newEnd];
    if (!added) oldEnd += count;
    if (!removed) newEnd += count;
    return added || removed ? { oldStart, oldEnd, newStart, newEnd } : [];
  });
}

function editsBetween(before: string[], after: string[], budget: DiffBudget): Edit[] {
  const whole = { oldStart: 0, oldEnd: before.length, newStart: 0, newEnd: after.length };
  const range = trimEqualLines(before, after, whole);
  const end = { oldAt: range.oldEnd, newAt: range.newEnd };
  let { oldStart, newStart } = range;
  return [...anchorsIn(before, after, range), end].flatMap(({ oldAt, newAt }) => {
    const gap = { oldStart, oldEnd: oldAt, newStart, newEnd: newAt };
    [oldStart, newStart] = [oldAt + 1, newAt + 1];
    return compareGap(before, after, trimEqualLines(before, after, gap), budget);
  });
}

function markLines(mark: string, lines: string[], start: number, end: number): string {
  if (start >= end) return '';
  const text = mark + lines.slice(start, end).join(mark);
  return text.endsWith('\n') ? text : `${text}\n\\ No newline at end of file\n`;
}

function formatRange(start: number, end: number): string {
  return `${end > start ? start + 1 : start},${end - start}`;
}

export function hunksOf(oldText: string, newText: string, budget: DiffBudget): string {
  const [before, after] = [linesOf(oldText), linesOf(newText)];
  const edits = editsBetween(before, after, budget);
  let text = '';
  let hunk: { oldStart: number; newStart: number; body: string } | undefined;
  for (const [at, { oldStart, oldEnd, newStart, newEnd }] of edits.entries()) {
    const lead = Math.min(CONTEXT_LINES, oldStart);
    hunk ??= {
      oldStart: oldStart - lead,
      newStart: newStart - lead,
      body: markLines(' ', before, oldStart - lead, oldStart),
    };
    const untilNext = (edits[at + 1]?.oldStart ?? Infinity) - oldEnd;
    const continues = untilNext <= 2 * CONTEXT_LINES;
    const trail = continues ? untilNext : Math.min(CONTEXT_LINES, before.length - oldEnd);
    hunk.body +=
      markLines('-', before, oldStart, oldEnd) +
      markLines('+', after, newStart, newEnd) +
      markLines(' ', before, oldEnd, oldEnd + trail);
    if (continues) continue;
    const oldRange = formatRange(hunk.oldStart, oldEnd + trail);
    text += `@@ -${oldRange} +${formatRange(hunk.newStart, newEnd + trail)} @@\n${hunk.body}`;
    hunk = undefined;
  }
  return text;
}
