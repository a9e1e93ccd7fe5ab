// The input for answering a terminal's question. The answer is dropped if the question has changed.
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
  /** The end of the output that the person can see, which identifies the question. */
  cursor: number;
  likelySecret?: boolean;
}

export function AnswerForm({ facts, cursor, likelySecret }: Props): ReactNode {
  const { client, overview } = useApp();
  const { sessionId, activity, lease } = facts;
  const [run, busy] = useAction();
  /** Captures the question as it was at the first keystroke. */
  const [draft, setDraft] = useState<{ text: string; answering: number; secret: boolean }>();
  const [notSecret, setNotSecret] = useState(false);
  const guessed = Boolean(likelySecret) && !activity.secret;
  const { text, answering, secret } = draft ?? {
    text: '',
    answering: cursor,
    secret: activity.secret ?? (guessed && !notSecret),
  };
  const isLeasedByOther = lease !== null && !holdsLease(client, facts);
  const write: ActionWork = async (mutate) => {
    const params = { sessionId, text, enter: true, answering, secret, force: secret && guessed };
    overview.note((await mutate('terminal.write', params)).session);
  };
  const answer: ActionWork = async (mutate, signal) => {
    setDraft(undefined);
    try {
      await write(mutate, signal);
    } catch (error) {
      if (!isLeasedByOther || !hasCode(error, 'lease_conflict')) throw error;
      await takeLease(client, mutate, facts);
      // If the release fails, the lease expires by itself.
      await write(mutate, signal).finally(() =>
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
            checked={!notSecret}
            onChange={() => {
              setNotSecret(!notSecret);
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
        title={isLeasedByOther ? `This ends the lease of ${lease.caller.id}.` : undefined}
      >
        {isLeasedByOther ? 'Take over and send' : 'Send'}
      </Button>
    </form>
  );
}
