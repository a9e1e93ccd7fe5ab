// The command palette, which jumps to any session or runs any action by its name.
import { Search, X } from 'lucide-react';
import {
  useId,
  useLayoutEffect,
  useRef,
  useState,
  type KeyboardEvent,
  type ReactNode,
} from 'react';
import { showModal } from '../app/modal.js';
import { Button } from '../components/button.js';
import { Loading } from '../components/states.js';
import { useApp } from '../state/hooks.js';
import { useObservable } from '../state/observable.js';
import { activePane } from '../state/route.js';
import { fitsTwoPanes } from './layout.js';
import { useSections, type Option } from './palette-sections.js';

const PAGE_OPTIONS = 8;

function Palette({ onlyBeside, onClose }: { onlyBeside: boolean; onClose(): void }): ReactNode {
  const [dialog, id] = [useRef<HTMLDialogElement>(null), useId()];
  const [text, setText] = useState('');
  const [chosen, choose] = useState<string>();
  const { loaded } = useObservable(useApp().overview.listing);
  const offersBeside = useObservable(fitsTwoPanes) && activePane.get() !== undefined;
  const sections = useSections(text, onlyBeside, () => showPalette({ beside: true }));
  const options = sections.flatMap((section) => section.options);
  const selected = options.find(({ key }) => key === chosen) ?? options[0];
  const idOf = (option: Option): string => `${id}-${options.indexOf(option)}`;
  useLayoutEffect(() => dialog.current?.showModal(), [dialog]);
  useLayoutEffect(
    () => void dialog.current?.querySelector('[role=listbox]')?.scroll(0, 0),
    [dialog, text],
  );

  const closed = useRef(false);
  /** The `close` event fires later, when it would close a dialog that an action has opened. */
  const close = (): void => {
    if (closed.current) return;
    closed.current = true;
    dialog.current?.close();
    onClose();
  };
  const pick = (option: Option, beside: boolean): void => {
    close();
    option.pick(onlyBeside || (beside && offersBeside));
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (!selected || event.nativeEvent.isComposing) return;
    const [at, last] = [options.indexOf(selected), options.length - 1];
    const to = {
      ArrowUp: at === 0 ? last : at - 1,
      ArrowDown: at === last ? 0 : at + 1,
      PageUp: Math.max(0, at - PAGE_OPTIONS),
      PageDown: Math.min(last, at + PAGE_OPTIONS),
    }[event.key];
    if (to === undefined && event.key !== 'Enter') return;
    event.preventDefault();
    if (to === undefined) return pick(selected, event.shiftKey);
    choose(options[to]?.key);
    dialog.current?.querySelectorAll('[role=option]')[to]?.scrollIntoView({ block: 'nearest' });
  };
  const label = onlyBeside ? 'Open a session beside this one' : 'Jump to a session or an action';
  return (
    <dialog
      ref={dialog}
      className="palette"
      aria-label="Palette"
      onClose={close}
      onClick={({ target }) => target === dialog.current && close()}
    >
      <div className="palette-head">
        <Search size={16} aria-hidden />
        <input
          role="combobox"
          aria-label={label}
          aria-expanded={selected !== undefined}
          aria-controls={id}
          aria-activedescendant={selected && idOf(selected)}
          placeholder={label}
          {...{ autoComplete: 'off', autoCapitalize: 'off', autoCorrect: 'off' }}
          spellCheck={false}
          enterKeyHint="go"
          maxLength={200}
          value={text}
          onChange={({ target }) => {
            setText(target.value);
            choose(undefined);
          }}
          onKeyDown={onKeyDown}
        />
        <Button look="quiet" icon={X} label="Close the palette" onClick={close} />
      </div>
      <div
        id={id}
        role="listbox"
        aria-label="Matches"
        hidden={!selected}
        tabIndex={-1}
        // The field keeps the focus.
        onMouseDown={(event) => event.preventDefault()}
      >
        {sections.map(({ title, options: some, more }) => (
          <div key={title} role="group" aria-label={title}>
            <div className="palette-heading" aria-hidden>
              {title}
              {more ? <span>Type to search {more.toLocaleString('en')} more</span> : null}
            </div>
            {some.map((option) => (
              <div
                key={option.key}
                id={idOf(option)}
                role="option"
                className={option.danger ? 'danger' : undefined}
                aria-selected={option === selected}
                onClick={({ shiftKey, altKey, detail }) =>
                  detail < 2 && pick(option, shiftKey || altKey)
                }
              >
                {option.content}
              </div>
            ))}
          </div>
        ))}
      </div>
      {!loaded && <Loading what="the sessions" />}
      {loaded && !selected && (
        <p className="palette-empty" role="status">
          {text
            ? 'Nothing matches. Try a title, a directory or a branch.'
            : 'There is no other session.'}
        </p>
      )}
      <div className="palette-foot" aria-hidden>
        <span>
          <kbd>↑ ↓</kbd> Move
        </span>
        <span>
          <kbd>Enter</kbd> {onlyBeside ? 'Open beside' : 'Open'}
        </span>
        {offersBeside && !onlyBeside && (
          <span>
            <kbd>Shift Enter</kbd> Open beside
          </span>
        )}
        {!onlyBeside && (
          <span>
            <kbd>&gt;</kbd> Only actions
          </span>
        )}
      </div>
    </dialog>
  );
}

let timesOpened = 0;

/** With `beside`, the palette lists only sessions, and opens the choice in the other pane. */
export function showPalette({ beside = false } = {}): void {
  // A new key, because one palette can open the next before React has removed it.
  const key = ++timesOpened;
  showModal((close) => <Palette key={key} onlyBeside={beside} onClose={close} />);
}
