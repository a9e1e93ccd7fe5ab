// Shows the question that a terminal is asking, with the form to answer it.
import type { TerminalFacts } from 'holdfast/browser';
import type { ReactNode } from 'react';
import { Code } from '../components/code.js';
import { Loading, Problem } from '../components/states.js';
import { sessionHref } from '../state/route.js';
import { useQuery, useApp } from '../state/hooks.js';
import { AnswerForm } from './answer-form.js';

const CONTEXT_ROWS = 4;
const FULL_SCREEN_ROWS = 12;
const SHOWN_LENGTH = 2000;

/** Behind `ssh`, only the prompt's wording shows that it asks for a password. */
const ASKS_SECRET = /pass(?:word|phrase)[^\n]*:\s*$/i;

/**
 * Returns the screen's text or, with pipes, the end of the output. `cursor` is where the text
 * ends.
 */
function useLatestText({ sessionId, pty, cursor, stderrCursor = 0 }: TerminalFacts): {
  text: string;
  cursor?: number;
  fullScreen?: boolean;
  error?: string;
} {
  const version = cursor + stderrCursor;
  const tail = { sessionId, stream: 'both', tailLines: CONTEXT_ROWS, peek: true } as const;
  const shown = useQuery('terminal.screen', pty ? { sessionId } : undefined, version);
  const piped = useQuery('terminal.read', pty ? undefined : tail, version);
  if (shown.data) {
    const { text = '', offset, modes } = shown.data.screen;
    return { text, cursor: offset, fullScreen: modes.alternateScreen };
  }
  if (!piped.data) return { text: '', error: shown.error ?? piped.error };
  const { text = '', partial = '', stderrPartial = '', session } = piped.data;
  return {
    text: `${text}${partial}\n${stderrPartial}`,
    cursor: session.cursor + (session.stderrCursor ?? 0),
  };
}

export function Question({ facts }: { facts: TerminalFacts }): ReactNode {
  const { can } = useApp();
  const { text, cursor, fullScreen, error } = useLatestText(facts);
  if (cursor === undefined)
    return error ? <Problem>{error}</Problem> : <Loading what="its question" />;
  const rows = text.split('\n').filter((row) => row.trim());
  const chosen = fullScreen
    ? rows.slice(0, FULL_SCREEN_ROWS)
    : rows.slice(-CONTEXT_ROWS * (facts.pty ? 1 : 2));
  const shown = chosen.join('\n').slice(-SHOWN_LENGTH);
  return (
    <>
      {shown ? (
        <Code>{shown}</Code>
      ) : (
        <p className="hint">It has printed nothing, and reads its input.</p>
      )}
      {fullScreen ? (
        <p className="hint">
          It is a full-screen program. <a href={sessionHref(facts.sessionId)}>Open it</a> to see all
          of it.
        </p>
      ) : (
        can.operate && (
          <AnswerForm facts={facts} cursor={cursor} likelySecret={ASKS_SECRET.test(shown)} />
        )
      )}
    </>
  );
}
