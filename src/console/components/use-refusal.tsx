// Shows why a form's action was refused, beside the field at fault, until the person changes it.
import { CircleAlert } from 'lucide-react';
import {
  useCallback,
  useId,
  useLayoutEffect,
  useState,
  type ReactNode,
  type RefObject,
} from 'react';
import { createPortal } from 'react-dom';
import { refusalOf, showError, type Refusal } from '../state/errors.js';
import { Problem } from './states.js';

const CONTROLS = 'input:not([type=file], [type=hidden], [readonly]), textarea, select';

function controlAtFault(form: HTMLElement, { fields }: Refusal): HTMLElement | undefined {
  const controls = [...form.querySelectorAll<HTMLElement>(CONTROLS)];
  const named = fields.flatMap((name) =>
    controls.filter((each) => each.getAttribute('name') === name),
  );
  // A form's only field needs no name.
  return named[0] ?? (fields.length > 0 && controls.length === 1 ? controls[0] : undefined);
}

/** Returns a function that removes the marks. */
function markInvalid(control: HTMLElement, messageId: string): () => void {
  const described = control.getAttribute('aria-describedby');
  control.setAttribute('aria-invalid', 'true');
  control.setAttribute('aria-describedby', `${messageId} ${described ?? ''}`.trim());
  return () => {
    control.removeAttribute('aria-invalid');
    if (described) control.setAttribute('aria-describedby', described);
    else control.removeAttribute('aria-describedby');
  };
}

interface FormRefusal {
  /** Render this in the form. It moves under the field at fault, if that is in a `Field`. */
  note: ReactNode;
  /** Pass this to `useAction`. If the form has gone by then, the error becomes a toast. */
  show(error: unknown): void;
  /** Call this when the form is sent again. */
  clear(): void;
}

/** `form` is any element that contains the fields. */
export function useRefusal(form: RefObject<HTMLElement | null>): FormRefusal {
  const id = useId();
  const [shown, setShown] = useState<{ refusal: Refusal; control?: HTMLElement }>();
  useLayoutEffect(() => {
    const element = form.current;
    if (!shown || !element) return;
    const { refusal, control } = shown;
    const onEdit = ({ target }: Event): void => {
      const name = (target instanceof Element && target.getAttribute('name')) || '';
      // Deferred, because a render before React has seen the edit would undo it in a controlled field.
      if (!control || target === control || refusal.fields.includes(name))
        setTimeout(() => setShown((current) => (current === shown ? undefined : current)));
    };
    element.addEventListener('input', onEdit);
    const unmark = control && markInvalid(control, id);
    const unwatch = refusal.watch?.(() => setShown(undefined));
    // The person may have moved on while the request was under way.
    const { activeElement, body } = document;
    if (activeElement === body || element.contains(activeElement)) {
      control?.focus();
      document.getElementById(id)?.scrollIntoView({ block: 'nearest' });
    }
    return () => {
      element.removeEventListener('input', onEdit);
      unmark?.();
      unwatch?.();
    };
  }, [form, id, shown]);

  const field = shown?.control?.closest('.field');
  const note = field?.isConnected
    ? createPortal(
        <p id={id} className="field-problem" role="alert">
          <CircleAlert size={14} aria-hidden />
          {shown?.refusal.message}
        </p>,
        field,
      )
    : shown && <Problem id={id}>{shown.refusal.message}</Problem>;
  const show = useCallback(
    (error: unknown) => {
      if (!form.current) return showError(error);
      const refusal = refusalOf(error);
      setShown({ refusal, control: controlAtFault(form.current, refusal) });
    },
    [form],
  );
  return { note, show, clear: () => setShown(undefined) };
}
