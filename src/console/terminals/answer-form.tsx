// A line with which to answer a terminal's question. It goes to that question or nowhere.
import type { TerminalFacts } from 'holdfast/browser';
import { CornerDownLeft, Lock } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import type { ActionWork } from '../state/actions.js';
import { hasCode } from '../state/errors.js';
import { useAction, useApp } from '../state/hooks.js';
import { holdsLease, takeLease } from './keyboard-control.js';

interface Props {
  facts: TerminalFacts;
  /** Where the output that the person sees ends. */
  cursor: number;
  likelySecret?: boolean;
}

export function AnswerForm({ facts, cursor, likelySecret }: Props): ReactNode {
  const { client, overview } = useApp();
  const { sessionId, activity, lease } = facts;
  const [run, busy] = useAction();
  /** With the question as it was at the first key. */
  const [draft, setDraft] = useState<{ text: string; answering: number; secret: boolean }>();
  const [doubted, setDoubted] = useState(false);
  const guessed = Boolean(likelySecret) && !activity.secret;
  const { text, answering, secret } = draft ?? {
    text: '',
    answering: cursor,
    secret: activity.secret ?? (guessed && !doubted),
  };
  const isAnothers = lease !== null && !holdsLease(client, facts);
  const write: ActionWork = async (change) => {
    const params = { sessionId, text, enter: true, answering, secret, force: secret && guessed };
    overview.note((await change('terminal.write', params)).session);
  };
  const answer: ActionWork = async (change, signal) => {
    setDraft(undefined);
    try {
      await write(change, signal);
    } catch (error) {
      if (!isAnothers || !hasCode(error, 'lease_conflict')) throw error;
      await takeLease(client, change, facts);
      // If the release fails, the lease runs out by itself.
      await write(change, signal).finally(() =>
        client.call('terminal.lease', { sessionId, action: 'release' }).catch(() => {}),
      );
    }
  };
  return (
    <form
      className="line actions wraps"
      onSubmit={(event) => {
        event.preventDefault();
        run('Send', answer);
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
        onChange={({ target }) =>
          setDraft(target.value ? { text: target.value, answering, secret } : undefined)
        }
      />
      {guessed && (
        <label className="check">
          <input
            type="checkbox"
            checked={!doubted}
            onChange={() => {
              setDoubted(!doubted);
              setDraft(undefined);
            }}
          />
          Secret
        </label>
      )}
      <Button
        type="submit"
        look="primary"
        icon={secret ? Lock : CornerDownLeft}
        busy={busy}
        title={isAnothers ? `This ends the lease of ${lease.caller.id}.` : undefined}
      >
        {isAnothers ? 'Take over and send' : 'Send'}
      </Button>
    </form>
  );
}
