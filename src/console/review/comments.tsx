// Comments on the lines of a diff: writing them, showing them in place, and sending them to the agent.
import type { ReviewComment } from 'holdfast/browser';
import { MessageSquarePlus, Send, X } from 'lucide-react';
import { useState, type MouseEvent, type ReactNode } from 'react';
import { showModal } from '../app/modal.js';
import { Button } from '../components/button.js';
import { CodeLines, UnderRow } from '../components/code-lines.js';
import type { CodeRow } from '../components/code-rows.js';
import { Code } from '../components/code.js';
import { Dialog, Field, type Fields } from '../components/dialog.js';
import { escapeInvisible, pluralize } from '../components/format.js';
import { languageOf } from '../components/syntax.js';
import { displayName } from '../files/paths.js';
import type { Mutate } from '../state/actions.js';
import { Refusal } from '../state/errors.js';
import { useAction } from '../state/hooks.js';
import { useCurrentReview, type Review } from './use-review.js';

const QUOTE_LENGTH = 500;

interface FileRows {
  path: string;
  rows: CodeRow[];
}

function placeOf({
  text,
  oldLine = 0,
  newLine,
}: CodeRow): Pick<ReviewComment, 'line' | 'side' | 'quote'> {
  const quote = text
    .trim()
    .slice(0, QUOTE_LENGTH)
    .replace(/\p{Surrogate}$/u, '');
  return { line: newLine ?? oldLine, side: newLine ? 'new' : 'old', quote };
}

/** Without `row`, it asks for the line. */
function writeComment({ ids, refresh }: Review, { path, rows }: FileRows, row?: CodeRow): void {
  const run = async (field: Fields, mutate: Mutate): Promise<void> => {
    const line = Number(field('line'));
    const chosen =
      row ??
      rows.find(({ newLine }) => newLine === line) ??
      rows.find(({ oldLine }) => oldLine === line);
    if (!chosen) throw new Refusal('The diff does not show that line.', ['line']);
    const text = field('text');
    if (!text) throw new Refusal('Write a comment first.', ['text']);
    await mutate('worktree.comment', { ...ids, add: [{ path, ...placeOf(chosen), text }] });
    refresh();
  };
  const first = rows.find(({ kind }) => kind === 'added' || kind === 'removed');
  showModal((close) => (
    <Dialog
      title={`Comment on ${displayName(path)}${row ? `:${placeOf(row).line}` : ''}`}
      onClose={close}
      submit={{ label: 'Add the comment', run }}
    >
      {row ? (
        <Code>{escapeInvisible(placeOf(row).quote || ' ')}</Code>
      ) : (
        <Field label="Line">
          <input name="line" type="number" min={1} defaultValue={first && placeOf(first).line} />
        </Field>
      )}
      <Field label="Comment">
        <textarea name="text" rows={4} maxLength={4000} />
      </Field>
    </Dialog>
  ));
}

function Comment({
  review,
  comment,
  children,
  onRemoved,
}: {
  review: Review;
  comment: ReviewComment;
  children?: ReactNode;
  onRemoved?(): void;
}): ReactNode {
  const [run, busy] = useAction();
  const remove = (): void =>
    run('Remove the comment', async (mutate) => {
      await mutate('worktree.comment', { ...review.ids, remove: [comment.commentId] });
      review.refresh();
      onRemoved?.();
    });
  return (
    <div className="comment" role="note">
      <p>
        {children}
        {comment.text}
      </p>
      <Button look="quiet" icon={X} label="Remove the comment" busy={busy} onClick={remove} />
    </div>
  );
}

/** A press on a row's numbers starts a comment. `CommentButton` does the same from the keyboard. */
export function CommentedDiff({ path, rows }: FileRows): ReactNode {
  const review = useCurrentReview();
  const lines = <CodeLines rows={rows} language={languageOf(path)} numbered fills />;
  if (!review.handle) return lines;
  const comments = review.comments?.filter((each) => each.path === path) ?? [];
  const under = (row: CodeRow): ReactNode => {
    const place = placeOf(row);
    return comments
      .filter(
        ({ line, side, quote = place.quote }) =>
          line === place.line && side === place.side && quote === place.quote,
      )
      .map((comment) => <Comment key={comment.commentId} {...{ review, comment }} />);
  };
  const onClick = ({ target, clientX }: MouseEvent): void => {
    const element = target instanceof Element && target.closest<HTMLElement>('.code-row');
    if (!element) return;
    const gutter = parseFloat(getComputedStyle(element).paddingLeft);
    if (clientX > element.getBoundingClientRect().left + gutter) return;
    const { old: oldLine, new: newLine } = element.dataset;
    const row = rows.find(
      (each) => each.oldLine?.toString() === oldLine && each.newLine?.toString() === newLine,
    );
    if (row && (oldLine ?? newLine)) writeComment(review, { path, rows }, row);
  };
  return (
    <div className="commentable" onClick={onClick}>
      <UnderRow value={comments.length > 0 ? under : undefined}>{lines}</UnderRow>
    </div>
  );
}

export function CommentButton(file: FileRows): ReactNode {
  const review = useCurrentReview();
  if (!review.handle || file.rows.length === 0) return null;
  return (
    <Button
      look="quiet"
      icon={MessageSquarePlus}
      label="Comment on a line"
      onClick={() => writeComment(review, file)}
    />
  );
}

function SendDialog({ review, close }: { review: Review; close(): void }): ReactNode {
  const { facts, handle, refresh } = review;
  const [comments, setComments] = useState(review.comments ?? []);
  const run = async (_: Fields, mutate: Mutate, signal: AbortSignal): Promise<void> => {
    // What the agent does about the comments is then what is new.
    if (!facts.activeTurnId) await mutate('worktree.markReviewed', review.ids).catch(() => {});
    await mutate.using(async () => handle?.sendComments({ signal }), facts);
    refresh();
  };
  return (
    <Dialog title="Send the comments to the agent?" onClose={close} submit={{ label: 'Send', run }}>
      {comments.map((comment) => (
        <Comment
          key={comment.commentId}
          {...{ review, comment }}
          onRemoved={() => setComments((all) => all.filter((each) => each !== comment))}
        >
          <code>
            {displayName(comment.path)}:{comment.line}
          </code>
        </Comment>
      ))}
      <p className="hint">
        They go as one prompt{facts.activeTurnId && ', after the current turn'}.
      </p>
    </Dialog>
  );
}

export function SendComments(): ReactNode {
  const review = useCurrentReview();
  const count = review.comments?.length;
  if (!review.handle || !count || review.facts.lifecycle !== 'running') return null;
  return (
    <Button icon={Send} onClick={() => showModal((close) => <SendDialog {...{ review, close }} />)}>
      Send {pluralize(count, 'comment')}
    </Button>
  );
}
