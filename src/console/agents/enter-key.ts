// Decides whether a key press in a multi-line field submits it.
import type { KeyboardEvent } from 'react';

/** Safari ends a composition before the Enter that commits it, which it marks only with this code. */
const IME_KEY_CODE = 229;

/** A touch keyboard has no Shift-Enter, so there Enter starts a new line. */
export function submitsField({
  key,
  shiftKey,
  ctrlKey,
  metaKey,
  nativeEvent,
}: KeyboardEvent): boolean {
  if (key !== 'Enter' || nativeEvent.isComposing || nativeEvent.keyCode === IME_KEY_CODE)
    return false;
  return ctrlKey || metaKey || (!shiftKey && !matchMedia('(pointer: coarse)').matches);
}
