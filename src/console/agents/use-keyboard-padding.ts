// Keeps an element's content above a phone's keyboard. Safari lays the keyboard over the page, where
// other browsers make the page shorter.
import { useEffect, type RefObject } from 'react';
import { onVisibleAreaChange, visibleArea } from '../components/visible-area.js';

export function useKeyboardPadding(ref: RefObject<HTMLElement | null>): void {
  useEffect(() => {
    const element = ref.current;
    if (!element) return;
    const fit = (): void => {
      const { top, height } = visibleArea();
      const covered = element.getBoundingClientRect().bottom - top - height;
      element.style.paddingBottom = covered >= 1 ? `${covered}px` : '';
    };
    const unsubscribe = onVisibleAreaChange(fit);
    // A toast or a banner moves the element's bottom edge too.
    const sizes = new ResizeObserver(() => requestAnimationFrame(fit));
    sizes.observe(element, { box: 'border-box' });
    return () => {
      unsubscribe();
      sizes.disconnect();
    };
  }, [ref]);
}
