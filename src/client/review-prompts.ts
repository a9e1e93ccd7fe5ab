// The prompts that pass a review's comments, or a merge's conflict, to a worktree's agent.
import type { ReviewComment } from '../protocol/review-methods.js';
import type { Shipment } from '../protocol/workspace.js';

function describeComment({ path, line, side, quote, text }: ReviewComment): string {
  const place = `${path}:${line}${side === 'old' ? ' (a line that you removed)' : ''}`;
  return [place, quote?.trim() && `> ${quote.trim()}`, text].filter(Boolean).join('\n');
}

export function commentsPrompt(comments: readonly ReviewComment[]): string {
  const inOrder = comments.toSorted((a, b) => a.path.localeCompare(b.path) || a.line - b.line);
  return [
    `I reviewed your changes. Address ${comments.length === 1 ? 'this comment' : 'each of these comments'}. Paths start at the top of the repository.`,
    ...inOrder.map(describeComment),
  ].join('\n\n');
}

export function conflictPrompt({ baseBranch = '', failure }: Shipment): string {
  const files = (failure?.files ?? []).map((file) => `- ${file}`).join('\n');
  const merge = baseBranch
    ? `Your work conflicts with the local branch ${JSON.stringify(baseBranch)}. Merge that branch into yours with git merge, unless that merge is already in progress.`
    : 'A merge in your worktree has conflicts.';
  return `${merge} Resolve the conflicts so that the intent of both sides is kept, and check the result. Change no other branch or checkout.\n\nThe conflicts are in:\n${files}`;
}
