// Keeps the cards where they are while a person's pointer or focus is among them. New ones come
// last, and one in which they are writing stays until they have done.
import { useEffect, useLayoutEffect, useRef, useState, type RefObject } from 'react';
import { nameOf, type Need } from '../state/needs.js';

const SIGNS = ['focusin', 'pointerdown', 'pointerover', 'input', 'submit'];
const TEXT_FIELDS = 'textarea, input:not([type=checkbox], [type=radio])';

export function useStableOrder(needs: Need[], section: RefObject<HTMLElement | null>): Need[] {
  const [engaged, setEngaged] = useState(false);
  const [writing, setWriting] = useState(false);
  const shown = useRef<Need[]>([]);
  /** The place of the card that last had the focus. */
  const focused = useRef(-1);

  const places = new Map(shown.current.map((need, place) => [nameOf(need), place]));
  const placeOf = (need: Need): number => places.get(nameOf(need)) ?? places.size;
  const inUse = writing ? shown.current[focused.current] : undefined;
  const all =
    inUse && !needs.some((need) => nameOf(need) === nameOf(inUse)) ? [...needs, inUse] : needs;
  const ordered = engaged ? all.toSorted((a, b) => placeOf(a) - placeOf(b)) : all;

  useEffect(() => {
    const ending = new AbortController();
    const review = ({ type, target }: Event): void => {
      setEngaged(section.current?.matches(':hover, :focus-within') ?? false);
      if (type === 'pointerover') return;
      const card = target instanceof Element ? target.closest('li.need') : null;
      focused.current = card ? [...(card.parentElement?.children ?? [])].indexOf(card) : -1;
      const fields = card?.querySelectorAll<HTMLInputElement>(TEXT_FIELDS) ?? [];
      setWriting(type !== 'submit' && [...fields].some(({ value }) => value));
    };
    for (const type of SIGNS) addEventListener(type, review, { signal: ending.signal });
    return () => ending.abort();
  }, [section]);

  useLayoutEffect(() => {
    shown.current = ordered;
    if (focused.current < 0) return;
    const cards = [...(section.current?.querySelectorAll<HTMLElement>('li.need') ?? [])];
    const holder = cards.findIndex((card) => card.contains(document.activeElement));
    if (holder >= 0) focused.current = holder;
    // The card and not its button, so that a second Enter answers nothing.
    else if (document.activeElement === document.body)
      (cards[focused.current] ?? cards.at(-1))?.focus({ preventScroll: true });
  });
  return ordered;
}
