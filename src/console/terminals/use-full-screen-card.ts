// A hook that makes a terminal's card fill the part of a phone's screen that its keyboard leaves.
import { useEffect, type RefObject } from 'react';
import { onVisibleAreaChange } from '../components/visible-area.js';
import { isTouchScreen } from './touch.js';

/** With less height than this, the page's own bars would leave the terminal only a few rows. */
const SHORT_PX = 540;

/** iOS lays its keyboard over the page. Nothing else covers as much of it as this. */
const KEYBOARD_PX = 120;

export function useFullScreenCard(card: RefObject<HTMLElement | null>, enabled: boolean): void {
  useEffect(() => {
    const [element, viewport] = [card.current, visualViewport];
    if (!enabled || !element || !viewport || !isTouchScreen()) return;
    const controller = new AbortController();
    const { signal } = controller;
    const collapse = (): void => {
      delete element.dataset.aboveKeyboard;
      element.style.cssText = '';
    };
    const place = (): void => {
      const { height, width, offsetTop, offsetLeft, scale } = viewport;
      const isCramped = height < SHORT_PX || innerHeight - height > KEYBOARD_PX;
      // A pinch also shrinks the viewport.
      if (!isCramped || scale > 1.01 || !element.contains(document.activeElement))
        return collapse();
      // The terminal keeps its columns, so that nothing is rewrapped each time the keyboard opens.
      if (element.style.width !== `${width}px`) {
        collapse();
        element.style.setProperty('--screen-width', `${element.clientWidth}px`);
      }
      element.dataset.aboveKeyboard = '';
      Object.assign(element.style, { top: 0, left: 0, width: `${width}px`, height: `${height}px` });
      // In some browsers a fixed element is placed relative to its query container.
      const { top, left } = element.getBoundingClientRect();
      Object.assign(element.style, { top: `${offsetTop - top}px`, left: `${offsetLeft - left}px` });
    };
    // While the focus moves, it is briefly nowhere.
    const placeSoon = (): void => void setTimeout(() => signal.aborted || place());
    signal.addEventListener('abort', onVisibleAreaChange(place));
    for (const type of ['focusin', 'focusout'])
      element.addEventListener(type, placeSoon, { signal });
    place();
    return () => {
      controller.abort();
      collapse();
    };
  }, [card, enabled]);
}
