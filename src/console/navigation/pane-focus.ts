// Moves the focus into a pane when the person goes to it, back to wherever they were in it.
import { useEffect, useRef, type FocusEvent, type RefObject } from 'react';
import { useObservable } from '../state/observable.js';
import { activePane, focusRequest, type FocusTarget } from '../state/route.js';

/** How long a pane waits for an agent's question to load. */
const QUESTION_WAIT_MS = 10_000;

const CONTROLLED_SCREEN = '.driving .xterm textarea';
const LOG = '.log-viewport';
const SEARCH_FIELD = '.search-form input';
const VIEW_BUTTON = '.stage > :not([inert]) .view-switch [aria-pressed=true]';

/** Focuses the first of these that can take the focus. A hidden screen can't. */
function focusFirst(pane: HTMLElement, choices: (HTMLElement | string | undefined)[]): void {
  for (const choice of choices) {
    const element = typeof choice === 'string' ? pane.querySelector<HTMLElement>(choice) : choice;
    if (!element || element.closest('[inert]')) continue;
    element.focus({ preventScroll: true });
    if (element === document.activeElement) return;
  }
}

/** `last` is where the person last was in the pane. */
function focusIn(pane: HTMLElement, target?: FocusTarget, last?: HTMLElement): void {
  if (target === 'search') {
    focusFirst(pane, [SEARCH_FIELD, pane]);
    return pane.querySelector<HTMLInputElement>(SEARCH_FIELD)?.select();
  }
  if (target === 'view') return focusFirst(pane, [CONTROLLED_SCREEN, LOG, VIEW_BUTTON, pane]);
  if (pane.contains(document.activeElement)) return;
  if (target === 'question') return pane.focus();
  // A controlled screen comes before a button, which the person's next space would press.
  const field = last?.matches('input, textarea') ? last : undefined;
  focusFirst(pane, [field, CONTROLLED_SCREEN, last, LOG, pane]);
}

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
    const take = (): void => {
      focusIn(pane, request.target, lastFocused.current);
      if (request.target === 'question') focusQuestion(pane, signal);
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
