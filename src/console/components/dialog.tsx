// A modal form. The browser keeps the focus in it, and closes it on Escape.
import { X } from 'lucide-react';
import { useEffect, useId, useLayoutEffect, useRef, useState, type ReactNode } from 'react';
import { CANCELLED, type Mutate, type ActionWork } from '../state/actions.js';
import { useObservable } from '../state/observable.js';
import { messageOf } from '../state/errors.js';
import { connectionError } from '../state/login.js';
import { useAction } from '../state/hooks.js';
import { Button } from './button.js';
import { Problem } from './states.js';

export type Fields = (name: string) => string | undefined;

interface Props {
  title: string;
  onClose(): void;
  /** `run` is given the fields by their names. The dialog closes once it has succeeded, unless it `stays`. Closing it cancels the action. */
  submit?: {
    label: string;
    danger?: boolean;
    stays?: boolean;
    run(field: Fields, change: Mutate, signal: AbortSignal): Promise<unknown>;
  };
  children: ReactNode;
}

/** One stray Escape must not throw that away. */
function hasWriting(dialog: HTMLElement): boolean {
  return [...dialog.querySelectorAll('textarea')].some(
    ({ value, defaultValue }) => value !== defaultValue,
  );
}

export function Dialog({ title, onClose, submit, children }: Props): ReactNode {
  const [ref, titleId] = [useRef<HTMLDialogElement>(null), useId()];
  const [error, setError] = useState<string>();
  const [run, busy] = useAction((thrown) => setError(messageOf(thrown)));
  const [closing] = useState(() => new AbortController());
  const cause = useObservable(connectionError);
  useEffect(() => () => closing.abort(), [closing]);
  // The dialog's `close` event comes later, and an action must not go out meanwhile.
  const close = (): void => {
    closing.abort(CANCELLED);
    ref.current?.close();
  };
  useLayoutEffect(() => {
    ref.current?.showModal();
    ref.current?.querySelector<HTMLElement>('.fields :is(input, textarea, select)')?.focus();
  }, [ref]);
  const send = (form: HTMLFormElement): void => {
    if (!submit || closing.signal.aborted) return;
    const fields = new FormData(form);
    const field: Fields = (name) => String(fields.get(name) ?? '').trim() || undefined;
    const work: ActionWork = async (change, signal) => {
      setError(undefined);
      await submit.run(field, change, signal);
      if (!submit.stays) ref.current?.close();
    };
    run(submit.label, work, closing.signal);
  };
  return (
    <dialog
      ref={ref}
      aria-labelledby={titleId}
      onClose={onClose}
      onCancel={(event) =>
        event.cancelable && hasWriting(event.currentTarget)
          ? event.preventDefault()
          : closing.abort(CANCELLED)
      }
    >
      <form
        onSubmit={(event) => {
          event.preventDefault();
          send(event.currentTarget);
        }}
        onKeyDown={({ key, ctrlKey, metaKey, currentTarget }) => {
          if (key === 'Enter' && (ctrlKey || metaKey)) currentTarget.requestSubmit();
        }}
      >
        <div className="dialog-head">
          <h2 id={titleId}>{title}</h2>
          <Button look="quiet" icon={X} label="Close this dialog" onClick={close} />
        </div>
        <div className="fields">{children}</div>
        {error && <Problem>{error}</Problem>}
        {busy && cause && <Problem>{cause} It is tried until you cancel.</Problem>}
        {submit && (
          <div className="dialog-foot">
            <Button onClick={close}>{submit.stays ? 'Done' : 'Cancel'}</Button>
            <Button type="submit" look={submit.danger ? 'danger' : 'primary'} busy={busy}>
              {submit.label}
            </Button>
          </div>
        )}
      </form>
    </dialog>
  );
}

export function Field({ label, children }: { label: string; children: ReactNode }): ReactNode {
  return (
    <label className="field">
      <span>{label}</span>
      {children}
    </label>
  );
}
