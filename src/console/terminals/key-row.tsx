// The row of keys that an on-screen keyboard lacks. Pressing one leaves the focus, and so that
// keyboard, where it is.
import {
  ArrowDown,
  ArrowLeft,
  ArrowRight,
  ArrowUp,
  ClipboardPaste,
  type LucideIcon,
} from 'lucide-react';
import { useEffect, useRef, type ReactNode } from 'react';
import { useObservable } from '../state/observable.js';
import { pasteFromClipboard } from './clipboard-dialogs.js';
import type { Keyboard, Modifier } from './keyboard.js';

/** As on a desktop keyboard. */
const REPEAT_AFTER_MS = 400;
const REPEAT_EVERY_MS = 60;

interface KeyProps {
  label: string;
  icon?: LucideIcon;
  repeats?: boolean;
  pressed?: boolean;
  onPress(): void;
}

/** It acts when the finger lifts, since a finger that moves is scrolling the row. */
function Key({ label, icon: Icon, repeats, pressed, onPress }: KeyProps): ReactNode {
  const touch = useRef<{ timer?: number; hasRepeated?: boolean }>(undefined);
  const stop = (): void => {
    clearTimeout(touch.current?.timer);
    touch.current = undefined;
  };
  useEffect(() => stop, []);
  const repeat = (): void => {
    touch.current = { timer: window.setTimeout(repeat, REPEAT_EVERY_MS), hasRepeated: true };
    onPress();
  };
  return (
    <button
      type="button"
      aria-label={Icon && label}
      aria-pressed={pressed}
      onPointerDown={() => {
        stop();
        touch.current = { timer: repeats ? window.setTimeout(repeat, REPEAT_AFTER_MS) : undefined };
      }}
      // Not on `click`, which the page ignores when it quickly follows a tap nearby.
      onPointerUp={() => {
        if (touch.current && !touch.current.hasRepeated) onPress();
        stop();
      }}
      onPointerCancel={stop}
      onPointerLeave={stop}
      onClick={({ detail }) => detail === 0 && onPress()}
    >
      {Icon ? <Icon size={17} aria-hidden /> : label}
    </button>
  );
}

export function KeyRow({ keyboard }: { keyboard: Keyboard }): ReactNode {
  const held = useObservable(keyboard.modifiers);
  const key = (label: string, name: string, more?: Partial<KeyProps>): ReactNode => (
    <Key key={label} label={label} onPress={() => keyboard.press(name)} {...more} />
  );
  const modifier = (label: string, name: Modifier): ReactNode => (
    <Key label={label} pressed={held.includes(name)} onPress={() => keyboard.toggle(name)} />
  );
  return (
    <div
      className="key-row"
      role="group"
      aria-label="Terminal keys"
      onMouseDown={(event) => event.preventDefault()}
      onContextMenu={(event) => event.preventDefault()}
    >
      {key('Esc', 'escape')}
      {key('Tab', 'tab')}
      {modifier('Ctrl', 'ctrl')}
      {key('Left', 'left', { icon: ArrowLeft, repeats: true })}
      {key('Down', 'down', { icon: ArrowDown, repeats: true })}
      {key('Up', 'up', { icon: ArrowUp, repeats: true })}
      {key('Right', 'right', { icon: ArrowRight, repeats: true })}
      <button type="button" aria-label="Paste" onClick={() => pasteFromClipboard(keyboard)}>
        <ClipboardPaste size={17} aria-hidden />
      </button>
      {[...'|~/-'].map((character) => key(character, character))}
      {key('^C', 'ctrl+c')}
      {key('^D', 'ctrl+d')}
      {modifier('Alt', 'alt')}
      {key('⇧Tab', 'shift+tab')}
      {key('Home', 'home')}
      {key('End', 'end')}
      {key('PgUp', 'page_up', { repeats: true })}
      {key('PgDn', 'page_down', { repeats: true })}
    </div>
  );
}
