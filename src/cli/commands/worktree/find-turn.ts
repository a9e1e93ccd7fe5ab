// Finds a worktree's turn by the number that `holdfast worktree turns` shows.
import { InvalidArgumentError } from 'commander';
import type { WorktreeHandle } from '../../../client/worktree-handle.js';
import type { WorktreeTurn } from '../../../protocol/review-methods.js';

export type TurnNumber = number | 'last';

export function parseTurnNumber(text: string): TurnNumber {
  if (text === 'last') return text;
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Use a number from "holdfast worktree turns", or "last".');
}

export async function findTurn(
  worktree: WorktreeHandle,
  wanted: TurnNumber,
): Promise<WorktreeTurn> {
  const { turns } = await worktree.call('worktree.review');
  const [first, last] = [turns[0], turns.at(-1)];
  if (!first || !last) throw new Error('The worktree has no checkpoint of a turn yet.');
  const found = wanted === 'last' ? last : turns.find(({ number }) => number === wanted);
  if (found) return found;
  const kept = first === last ? `turn ${last.number}` : `turns ${first.number} to ${last.number}`;
  throw new Error(`There is no checkpoint of turn ${wanted}, only of ${kept}.`);
}
