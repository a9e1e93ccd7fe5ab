// Arrow-key navigation among a group of buttons, for menus and tabs.
import type { KeyboardEvent } from 'react';

/** Returns the newly focused button, or undefined if the key is not a navigation key. */
export function moveFocus(
  event: KeyboardEvent,
  previousKey: string,
  nextKey: string,
): HTMLElement | undefined {
  const buttons = [...event.currentTarget.querySelectorAll('button')];
  const at = buttons.findIndex((each) => each === document.activeElement);
  const to = { [previousKey]: at - 1, [nextKey]: (at + 1) % buttons.length, Home: 0, End: -1 }[
    event.key
  ];
  if (to === undefined) return undefined;
  event.preventDefault();
  buttons.at(to)?.focus();
  return buttons.at(to);
}
