// Moves the focus into a pane when the person goes to it, back to wherever they were in it.
import { useEffect, useRef, type FocusEvent, type RefObject } from 'react';
import { useObservable } from '../state/observable.js';
import { activePane, focusRequest } from '../state/route.js';

/** How long a pane waits for an agent's question to load. */
const QUESTION_WAIT_MS = 10_000;

/** Focuses the card and not its button, so that a stray Enter cannot answer it. */
function focusQuestion(pane: HTMLElement, signal: AbortSignal): void {
  const resting = document.activeElement;
  const attempt = (): void => {
    const card = pane.querySelector<HTMLElement>('.need:has(.approval)');
    if (!card) return;
    observer.disconnect();
    if (document.activeElement !== resting && document.activeElement !== document.body) return;
    card.tabIndex = -1;
    card.focus();
  };
  const observer = new MutationObserver(attempt);
  observer.observe(pane, { childList: true, subtree: true });
  const timer = setTimeout(() => observer.disconnect(), QUESTION_WAIT_MS);
  signal.addEventListener('abort', () => {
    clearTimeout(timer);
    observer.disconnect();
  });
  attempt();
}

/** Returns the pane's `onFocus` handler. */
export function usePaneFocus(
  ref: RefObject<HTMLElement | null>,
  sessionId: string,
): (event: FocusEvent<HTMLElement>) => void {
  const request = useObservable(focusRequest);
  const lastFocused = useRef<HTMLElement>(undefined);
  useEffect(() => {
    const pane = ref.current;
    if (!pane || request?.sessionId !== sessionId) return;
    const controller = new AbortController();
    const { signal } = controller;
    const hasFocus = (): boolean => pane.contains(document.activeElement);
    const take = (): void => {
      if (!hasFocus() && !request.toQuestion) lastFocused.current?.focus({ preventScroll: true });
      if (!hasFocus()) pane.focus();
      if (request.toQuestion) focusQuestion(pane, signal);
    };
    // An open dialog holds the focus, and returns it to its opener as it closes.
    const dialog = document.activeElement?.closest('dialog[open]');
    if (dialog) dialog.addEventListener('close', take, { signal });
    else take();
    return () => controller.abort();
  }, [ref, request, sessionId]);
  return ({ target }) => {
    lastFocused.current = target;
    activePane.set(sessionId);
  };
}
