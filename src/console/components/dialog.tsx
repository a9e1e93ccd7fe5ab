// A modal form. The browser traps the focus in it, and closes it on Escape.
import { X } from 'lucide-react';
import { useEffect, useId, useLayoutEffect, useRef, useState, type ReactNode } from 'react';
import { CANCELLED, type Mutate, type ActionWork } from '../state/actions.js';
import { useObservable } from '../state/observable.js';
import { connectionError } from '../state/login.js';
import { useAction } from '../state/hooks.js';
import { Button } from './button.js';
import { Problem } from './states.js';
import { useRefusal } from './use-refusal.js';

export type Fields = (name: string) => string | undefined;

interface Props {
  title: string;
  onClose(): void;
  /**
   * `run` reads the fields by name. The dialog closes when `run` succeeds, unless `stays` is set.
   * Closing the dialog cancels the action. An error appears beside the field that it names.
   */
  submit?: {
    label: string;
    danger?: boolean;
    stays?: boolean;
    run(field: Fields, mutate: Mutate, signal: AbortSignal): Promise<unknown>;
  };
  children: ReactNode;
}

/** Whether a textarea has been edited. One stray Escape must not discard that text. */
function hasEditedText(dialog: HTMLElement): boolean {
  return [...dialog.querySelectorAll('textarea')].some(
    ({ value, defaultValue }) => value !== defaultValue,
  );
}

export function Dialog({ title, onClose, submit, children }: Props): ReactNode {
  const [ref, titleId] = [useRef<HTMLDialogElement>(null), useId()];
  const refusal = useRefusal(ref);
  const [run, busy] = useAction(refusal.show);
  const [closing] = useState(() => new AbortController());
  const cause = useObservable(connectionError);
  useEffect(() => () => closing.abort(), [closing]);
  // Aborts first: the dialog's `close` event fires later, and no action may be sent meanwhile.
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
    const work: ActionWork = async (mutate, signal) => {
      refusal.clear();
      await submit.run(field, mutate, signal);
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
        event.cancelable && hasEditedText(event.currentTarget)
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
        {refusal.note}
        {busy && cause && <Problem>{cause} Retrying until you cancel.</Problem>}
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

/** A refusal is added after the label, so that it does not become part of the field's name. */
export function Field({ label, children }: { label: string; children: ReactNode }): ReactNode {
  return (
    <div className="field">
      <label>
        <span>{label}</span>
        {children}
      </label>
    </div>
  );
}
