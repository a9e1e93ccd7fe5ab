// Keeps the "Needs you" cards from moving while the pointer or focus is among them. New cards go
// last, and a card in which the person is typing stays until they finish.
import { useEffect, useLayoutEffect, useRef, useState, type RefObject } from 'react';
import { nameOf, type Need } from '../state/needs.js';

const INTERACTION_EVENTS = ['focusin', 'pointerdown', 'pointerover', 'input', 'submit'];
const TEXT_FIELDS = 'textarea, input:not([type=checkbox], [type=radio])';

export function useStableOrder(needs: Need[], section: RefObject<HTMLElement | null>): Need[] {
  const [engaged, setEngaged] = useState(false);
  const [typing, setTyping] = useState(false);
  const shown = useRef<Need[]>([]);
  /** The index of the card that last had the focus. */
  const focused = useRef(-1);

  const positions = new Map(shown.current.map((need, position) => [nameOf(need), position]));
  const positionOf = (need: Need): number => positions.get(nameOf(need)) ?? positions.size;
  const inUse = typing ? shown.current[focused.current] : undefined;
  const all =
    inUse && !needs.some((need) => nameOf(need) === nameOf(inUse)) ? [...needs, inUse] : needs;
  const ordered = engaged ? all.toSorted((a, b) => positionOf(a) - positionOf(b)) : all;

  useEffect(() => {
    const controller = new AbortController();
    const onInteraction = ({ type, target }: Event): void => {
      setEngaged(section.current?.matches(':hover, :focus-within') ?? false);
      if (type === 'pointerover') return;
      const card = target instanceof Element ? target.closest('li.need') : null;
      focused.current = card ? [...(card.parentElement?.children ?? [])].indexOf(card) : -1;
      const fields = card?.querySelectorAll<HTMLInputElement>(TEXT_FIELDS) ?? [];
      setTyping(type !== 'submit' && [...fields].some(({ value }) => value));
    };
    for (const type of INTERACTION_EVENTS)
      addEventListener(type, onInteraction, { signal: controller.signal });
    return () => controller.abort();
  }, [section]);

  useLayoutEffect(() => {
    shown.current = ordered;
    if (focused.current < 0) return;
    const cards = [...(section.current?.querySelectorAll<HTMLElement>('li.need') ?? [])];
    const focusedIndex = cards.findIndex((card) => card.contains(document.activeElement));
    if (focusedIndex >= 0) focused.current = focusedIndex;
    // Focus the card and not its button, so that a second Enter cannot respond to it.
    else if (document.activeElement === document.body)
      (cards[focused.current] ?? cards.at(-1))?.focus({ preventScroll: true });
  });
  return ordered;
}
