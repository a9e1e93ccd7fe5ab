// The input for answering a terminal's question. The answer is dropped if the question has changed.
import type { TerminalFacts } from 'holdfast/browser';
import { CornerDownLeft, Lock } from 'lucide-react';
import { useEffect, useRef, useState, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { useRefusal } from '../components/use-refusal.js';
import type { ActionWork } from '../state/actions.js';
import { hasCode, showError, showNotice } from '../state/errors.js';
import { useAction, useApp } from '../state/hooks.js';
import { holdsLease, takeLease } from './keyboard-control.js';

interface Props {
  facts: TerminalFacts;
  /** The end of the output that the person can see, which identifies the question. */
  cursor: number;
  likelySecret?: boolean;
  /** Called with whether the field holds text. */
  onDraft?(hasDraft: boolean): void;
  onSent?(): void;
}

export function AnswerForm({ facts, cursor, likelySecret, onDraft, onSent }: Props): ReactNode {
  const { client, overview } = useApp();
  const { sessionId, activity, lease } = facts;
  const form = useRef<HTMLFormElement>(null);
  const refusal = useRefusal(form);
  /** Captures the question as it was at the first keystroke. */
  const [draft, setDraft] = useState<{ text: string; answering: number; secret: boolean }>();
  useEffect(() => onDraft?.(draft !== undefined), [onDraft, draft]);
  const isStale = draft !== undefined && draft.answering !== cursor;
  useEffect(() => {
    // Someone who is still typing keeps the draft, or the rest would answer the new question.
    if (isStale && !form.current?.contains(document.activeElement)) setDraft(undefined);
  }, [isStale, cursor]);
  const [notSecret, setNotSecret] = useState(false);
  const guessed = Boolean(likelySecret) && !activity.secret;
  const { text, answering, secret } = draft ?? {
    text: '',
    answering: cursor,
    secret: activity.secret ?? (guessed && !notSecret),
  };
  const isLeasedByOther = lease !== null && !holdsLease(client, facts);
  const [run, busy] = useAction((error) => {
    // The form goes away with its question, so it can't show that the question has gone.
    if (hasCode(error, 'terminal_busy') || hasCode(error, 'invalid_lifecycle'))
      return showError(error);
    refusal.show(error);
    setDraft((typedSince) => typedSince ?? draft);
  });
  const write: ActionWork = async (mutate) => {
    const input = { text, enter: true, answer: true, answering, secret, force: secret && guessed };
    const { session, acceptedBytes } = await mutate('terminal.write', { sessionId, ...input });
    overview.note(session);
    const bytes = new TextEncoder().encode(text);
    if (acceptedBytes < bytes.length) {
      const taken = new TextDecoder().decode(bytes.subarray(0, acceptedBytes));
      showNotice(`The program went on after “${taken}”, so the rest of your answer was not sent.`);
    }
    onSent?.();
  };
  const answer: ActionWork = async (mutate, signal) => {
    setDraft(undefined);
    refusal.clear();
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
      ref={form}
      className="line actions wraps answer-form"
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
        autoCorrect="off"
        enterKeyHint="send"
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
      {refusal.note}
      {isStale && (
        <p className="hint" role="status">
          The program has printed more since you began typing. Clear this to answer it.
        </p>
      )}
    </form>
  );
}
