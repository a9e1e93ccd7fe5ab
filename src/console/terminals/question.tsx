// What a terminal is asking, and a line to answer it with.
import type { TerminalFacts } from 'holdfast/browser';
import { CornerDownLeft, Lock } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Button } from '../parts/button.js';
import { Code } from '../parts/code.js';
import { sessionHref } from '../state/route.js';
import { useAction, useQuery, useVisit } from '../state/visit.js';
import { holdsLease, takeLease } from './control.js';

const CONTEXT_ROWS = 4;
const FULL_SCREEN_ROWS = 12;

/** Through `ssh`, only its words tell a password prompt from any other. */
const ASKS_SECRET = /pass(?:word|phrase)[^\n]*:\s*$/i;

export function AnswerForm({
  facts,
  likelySecret,
}: {
  facts: TerminalFacts;
  likelySecret?: boolean;
}): ReactNode {
  const { client, overview } = useVisit();
  const { sessionId, activity } = facts;
  const [run, busy] = useAction();
  const [text, setText] = useState('');
  const secret = activity.secret || likelySecret;
  const answer = async (): Promise<void> => {
    const now = (await client.call('terminal.inspect', { sessionId, maxEvents: 0 })).session;
    overview.note(now);
    // Else a shell could run the answer, or a later question could take it.
    if (now.activity.state !== 'needs_input' || now.cursor !== facts.cursor)
      throw new Error('The terminal has moved on, so nothing was sent. Look at it again.');
    const borrows = now.lease && !holdsLease(client, now);
    if (borrows) await takeLease(client, now);
    try {
      const force = secret && !now.activity.secret;
      overview.note(
        (await client.call('terminal.write', { sessionId, text, enter: true, secret, force }))
          .session,
      );
      setText('');
    } finally {
      // If this fails, the lease runs out by itself.
      if (borrows)
        await client.call('terminal.lease', { sessionId, action: 'release' }).catch(() => {});
    }
  };
  return (
    <form
      className="line actions"
      onSubmit={(event) => {
        event.preventDefault();
        run(answer);
      }}
    >
      <input
        className="mono"
        type={secret ? 'password' : 'text'}
        aria-label={secret ? 'Password' : 'Answer'}
        placeholder={secret ? 'Password, not stored' : 'Your answer'}
        autoComplete="off"
        autoCapitalize="off"
        spellCheck={false}
        value={text}
        onChange={({ target }) => setText(target.value)}
      />
      <Button type="submit" look="primary" icon={secret ? Lock : CornerDownLeft} busy={busy}>
        Send
      </Button>
    </form>
  );
}

export function Question({ facts }: { facts: TerminalFacts }): ReactNode {
  const { may } = useVisit();
  const { sessionId, pty, cursor } = facts;
  const { screen } =
    useQuery('terminal.screen', pty ? { sessionId } : undefined, cursor).data ?? {};
  const tail = useQuery(
    'terminal.read',
    pty ? undefined : { sessionId, tailLines: CONTEXT_ROWS, peek: true },
    cursor,
  ).data;
  const whole = screen?.modes.alternateScreen;
  const rows = (screen?.text ?? `${tail?.text ?? ''}${tail?.partial ?? ''}`)
    .split('\n')
    .filter((row) => row.trim());
  const shown = (whole ? rows.slice(0, FULL_SCREEN_ROWS) : rows.slice(-CONTEXT_ROWS)).join('\n');
  return (
    <>
      {shown ? (
        <Code>{shown}</Code>
      ) : (
        (screen ?? tail) && <p className="hint">It has printed nothing, and reads its input.</p>
      )}
      {whole ? (
        <p className="hint">
          It is a full-screen program. <a href={sessionHref(sessionId)}>Open it</a> to see all of
          it.
        </p>
      ) : (
        may.operate && <AnswerForm facts={facts} likelySecret={ASKS_SECRET.test(shown)} />
      )}
    </>
  );
}
