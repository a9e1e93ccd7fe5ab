// The page-wide shortcuts: single keys for when the person is not typing, and chords for anywhere.
import { useEffect, useEffectEvent } from 'react';
import { startAgent, startTerminal } from '../home/start-dialogs.js';
import { IS_APPLE, KEYS } from '../navigation/keys.js';
import { toggleSidebar } from '../navigation/layout.js';
import { goToNextNeed } from '../navigation/next-need.js';
import { showPalette } from '../navigation/palette.js';
import { useApp } from '../state/hooks.js';
import type { Need } from '../state/needs.js';
import { focusOtherPane, go, HOME } from '../state/route.js';
import { showShortcuts } from './shortcut-list.js';
import { TypingGuard, type KeyPress } from './typing-guard.js';

/** Whatever uses letters itself. A tree jumps to the name that is typed. */
const FIELDS = 'input, textarea, select, [contenteditable], [role=menu], [role=tree], .xterm';

type Chord = 'palette' | 'nextNeed' | 'otherPane';

/** A terminal has no encoding for these with Ctrl and Shift, so no shell can be using them. */
const CHORDS_BY_KEY: Record<string, Chord> = {
  ...{ f: 'palette', '.': 'nextNeed', '>': 'nextNeed' },
  ...{ ',': 'otherPane', '<': 'otherPane' },
};
const CHORDS_BY_POSITION: Record<string, Chord> = {
  KeyF: 'palette',
  Period: 'nextNeed',
  Comma: 'otherPane',
};

function isWithin({ target }: Event, selector: string): boolean {
  return target instanceof Element && target.closest(selector) !== null;
}

function chordOf(event: KeyboardEvent): Chord | undefined {
  const { code, ctrlKey, metaKey, shiftKey, altKey } = event;
  const key = event.key.toLowerCase();
  // A key's position counts only if the layout has no Latin letter there.
  const position = /^[a-z]$/.test(key) ? '' : code;
  if (altKey) return undefined;
  if (ctrlKey && shiftKey) return CHORDS_BY_KEY[key] ?? CHORDS_BY_POSITION[position];
  if (shiftKey || (key !== 'k' && position !== 'KeyK')) return undefined;
  // Ctrl-K deletes the rest of the line in a shell, and in every field on a Mac.
  const edits = isWithin(event, IS_APPLE ? FIELDS : '.driving .xterm');
  return metaKey || (ctrlKey && !edits) ? 'palette' : undefined;
}

function placeOf(event: KeyboardEvent): KeyPress['within'] {
  if (isWithin(event, 'dialog')) return 'dialog';
  return isWithin(event, FIELDS) ? 'field' : 'page';
}

/** Focuses the search field of the page or the active pane. If none shows, opens the palette. */
function search(): void {
  const scope = document.querySelector('.pane.active') ?? document;
  const field = scope.querySelector<HTMLElement>('input[type=search]');
  field?.focus();
  if (field !== document.activeElement) showPalette();
}

export function useShortcuts(needs: readonly Need[]): void {
  const { can } = useApp();
  const nextNeed = useEffectEvent(() => goToNextNeed(needs));
  useEffect(() => {
    if (!can.browse) return;
    const singleKeys = new Map<string, (() => void) | false>([
      [KEYS.home, () => go(HOME)],
      [KEYS.search, search],
      [KEYS.nextNeed, () => nextNeed()],
      [KEYS.otherPane, focusOtherPane],
      [KEYS.sidebar, toggleSidebar],
      [KEYS.terminal, can.operate && startTerminal],
      [KEYS.agent, can.operate && startAgent],
      [KEYS.help, () => showShortcuts(can.operate)],
    ]);
    const chords = { palette: showPalette, nextNeed: () => nextNeed(), otherPane: focusOtherPane };
    const guard = new TypingGuard();
    const onChord = (chord: Chord): void => {
      const dialog = document.querySelector<HTMLDialogElement>('dialog[open]');
      guard.reset();
      // A form in a dialog must not be lost to a shortcut.
      if (!dialog) chords[chord]();
      else if (chord === 'palette' && dialog.matches('.palette')) dialog.close();
    };
    const onKey = (event: KeyboardEvent): void => {
      const { key, timeStamp, ctrlKey, metaKey, altKey, repeat } = event;
      // Autofill sends events that have no key.
      if (!key) return;
      const chord = chordOf(event);
      if (chord) {
        event.preventDefault();
        event.stopPropagation();
        if (!repeat) onChord(chord);
      } else if (ctrlKey || metaKey || altKey) {
        if (key === '\\') guard.reset();
      } else {
        const [within, shortcut] = [placeOf(event), singleKeys.get(key) || undefined];
        if (repeat && within === 'page' && shortcut) return;
        if (guard.press({ key, timeStamp, within }, shortcut)) event.preventDefault();
      }
    };
    const controller = new AbortController();
    // The capture phase comes before a terminal's own handler.
    const options = { capture: true, signal: controller.signal };
    addEventListener('keydown', onKey, options);
    addEventListener('pointerdown', () => guard.point(), options);
    return () => {
      controller.abort();
      guard.reset();
    };
  }, [can]);
}
