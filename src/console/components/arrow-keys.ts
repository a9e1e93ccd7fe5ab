// Moves the focus among a group's buttons, as menus and tabs do.
import type { KeyboardEvent } from 'react';

/** Gives the button that now has the focus, if the key was one of the group's. */
export function moveFocus(event: KeyboardEvent, back: string, on: string): HTMLElement | undefined {
  const buttons = [...event.currentTarget.querySelectorAll('button')];
  const at = buttons.findIndex((each) => each === document.activeElement);
  const to = { [back]: at - 1, [on]: (at + 1) % buttons.length, Home: 0, End: -1 }[event.key];
  if (to === undefined) return undefined;
  event.preventDefault();
  buttons.at(to)?.focus();
  return buttons.at(to);
}
