// Chooses the "Needs you" cards to show, and keeps their order while the pointer or focus is among
// them. A new card then goes last in its group, and one in which the person is typing stays.
import { awaitsAnswer } from 'holdfast/browser';
import { useEffect, useLayoutEffect, useRef, useState, type RefObject } from 'react';
import { nameOf, type Need } from '../state/needs.js';

const INTERACTION_EVENTS = ['focusin', 'pointerdown', 'pointerover', 'input', 'submit'];
const TEXT_FIELDS = 'textarea, input:not([type=checkbox], [type=radio])';

export function cardsIn(section: RefObject<HTMLElement | null>): HTMLElement[] {
  return [...(section.current?.querySelectorAll<HTMLElement>('li.need') ?? [])];
}

/** Returns the first `limit` needs, and the one that has the focus. Questions always come first. */
export function useStableOrder(
  needs: Need[],
  limit: number,
  section: RefObject<HTMLElement | null>,
): { cards: Need[]; total: number } {
  const [engaged, setEngaged] = useState(false);
  const [typing, setTyping] = useState(false);
  const shown = useRef<Need[]>([]);
  /** The index of the card that last had the focus. */
  const focused = useRef(-1);
  /** The terminal that was just answered. Its next question gets back its position and the focus. */
  const answered = useRef<{ name: string; position: number }>(undefined);

  const positions = new Map(shown.current.map((need, position) => [nameOf(need), position]));
  if (answered.current && !positions.has(answered.current.name))
    positions.set(answered.current.name, answered.current.position - 0.5);
  const positionOf = (need: Need): number =>
    engaged ? (positions.get(nameOf(need)) ?? positions.size) : 0;
  const inUse = shown.current[focused.current];
  const isInUse = (need: Need): boolean => inUse !== undefined && nameOf(need) === nameOf(inUse);
  const all = typing && inUse && !needs.some(isInUse) ? [...needs, inUse] : needs;
  const cards = all
    .toSorted(
      (a, b) => Number(awaitsAnswer(b)) - Number(awaitsAnswer(a)) || positionOf(a) - positionOf(b),
    )
    .filter((need, position) => position < limit || isInUse(need));

  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    const onInteraction = ({ type, target }: Event): void => {
      setEngaged(section.current?.matches(':hover, :focus-within') ?? false);
      if (type === 'pointerover') return;
      const card = target instanceof Element ? target.closest('li.need') : null;
      focused.current = card ? [...(card.parentElement?.children ?? [])].indexOf(card) : -1;
      const need = shown.current[focused.current];
      if (type === 'submit' && need?.kind === 'input')
        answered.current = { name: nameOf(need), position: focused.current };
      // The focus lands on a card itself only when the card that had it has gone.
      else if (type !== 'focusin' || target !== card) answered.current = undefined;
      const fields = card?.querySelectorAll<HTMLInputElement>(TEXT_FIELDS) ?? [];
      setTyping(type !== 'submit' && [...fields].some(({ value }) => value));
    };
    for (const type of INTERACTION_EVENTS) addEventListener(type, onInteraction, { signal });
    // A card's field appears once its question has loaded, which does not render this section.
    const observer = new MutationObserver(() => {
      if (!answered.current || !document.activeElement?.matches('li.need, body')) return;
      const position = shown.current.map(nameOf).indexOf(answered.current.name);
      cardsIn(section)[position]?.querySelector<HTMLElement>(TEXT_FIELDS)?.focus();
    });
    if (section.current) observer.observe(section.current, { childList: true, subtree: true });
    return () => {
      controller.abort();
      observer.disconnect();
    };
  }, [section]);

  useLayoutEffect(() => {
    shown.current = cards;
    if (focused.current < 0) return;
    const elements = cardsIn(section);
    const focusedIndex = elements.findIndex((card) => card.contains(document.activeElement));
    if (focusedIndex >= 0) focused.current = focusedIndex;
    // Focus the card and not its button, so that a second Enter cannot respond to it.
    else if (document.activeElement === document.body)
      (elements[focused.current] ?? elements.at(-1))?.focus({ preventScroll: true });
  });
  return { cards, total: all.length };
}
