// Makes a "Needs you" card ignore the pointer just after it moves or takes another card's place, so
// that a click aimed at one card does not land on another.
import { useLayoutEffect, useRef, type RefObject } from 'react';
import { cardsIn } from './stable-order.js';

/** Longer than it takes a person to notice a change and hold back a click. */
const SETTLE_MS = 500;

export function useMovedCardGuard(section: RefObject<HTMLElement | null>): void {
  const positions = useRef(new Map<HTMLElement, string>());
  useLayoutEffect(() => {
    const check = (): void => {
      const before = positions.current;
      const cards = cardsIn(section);
      positions.current = new Map(
        cards.map((card) => [card, `${card.offsetLeft} ${card.offsetTop}`]),
      );
      cards.forEach((card, index) => {
        const moved = before.has(card)
          ? before.get(card) !== positions.current.get(card)
          : index < before.size;
        if (moved) card.animate({ pointerEvents: ['none', 'none'] }, SETTLE_MS);
      });
    };
    check();
    // A card grows when its content has loaded, which moves the cards below it.
    const observer = new ResizeObserver(check);
    for (const card of cardsIn(section)) observer.observe(card);
    return () => observer.disconnect();
  });
}
