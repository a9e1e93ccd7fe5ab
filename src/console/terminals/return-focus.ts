// Gives the focus back to a terminal after its controller has pressed something else in the session.
// Otherwise their next keys would miss the terminal, and act as the page's shortcuts.
import type { Display } from './display.js';
import { isTouchScreen } from './touch.js';

/** These have their own use for keys. */
const TAKES_KEYS = 'input, textarea, select, dialog, [popover]';

/** A `mousedown` handler for controls outside a session, which leaves a controlled terminal focused. */
export function keepTerminalFocus(event: Pick<Event, 'preventDefault'>): void {
  if (document.activeElement?.matches('.driving .xterm textarea')) event.preventDefault();
}

export function returnFocus({ terminal, box }: Display, signal: AbortSignal): void {
  const session = box.closest<HTMLElement>('.session') ?? box;
  const refocus = (): void => {
    const { activeElement } = document;
    // A click on plain text moves the focus to an ancestor of the session.
    const isHere = session.contains(activeElement) || activeElement?.contains(session);
    const isFree = !activeElement?.closest(TAKES_KEYS) && getSelection()?.isCollapsed !== false;
    if (isHere && isFree && !signal.aborted) terminal.focus();
  };
  // What was pressed may move the focus itself, so it goes first.
  const refocusSoon = (): void => void setTimeout(refocus);
  const onClick = ({ target, detail }: MouseEvent): void => {
    if (!(target instanceof Element) || target.closest('.xterm, [popovertarget]')) return;
    // Beyond the toolbar, a keyboard user keeps their place, and a tap raises no on-screen keyboard.
    if (target.closest('.screen-bar') || (detail > 0 && !isTouchScreen())) refocusSoon();
  };
  const onClosed = ({ target }: Event): void => {
    const isOverlay = target instanceof Element && target.matches('dialog, [popover]');
    if (isOverlay && session.contains(document.activeElement)) refocusSoon();
  };
  session.addEventListener('click', onClick, { signal });
  // Neither event bubbles.
  for (const type of ['close', 'toggle'])
    document.addEventListener(type, onClosed, { signal, capture: true });
  // iOS raises its keyboard only when a tap moves the focus, and taking control has moved it already.
  const onTap = (): void => {
    if (!isTouchScreen() || box.closest('[data-above-keyboard]')) return;
    terminal.blur();
    terminal.focus();
  };
  box.addEventListener('click', onTap, { signal });
}
