// Tells a component when it has first been on the screen, so that it can put off costly work.
import { useEffect, useRef, useState, type RefObject } from 'react';

/** Work starts this far ahead. `scrollMargin` covers the scrolling elements within the page. */
const MARGINS = { rootMargin: '600px', scrollMargin: '600px' };

export function useSeen<Target extends Element>(): [RefObject<Target | null>, seen: boolean] {
  const target = useRef<Target>(null);
  const [seen, setSeen] = useState(false);
  useEffect(() => {
    if (seen || !target.current) return;
    const observer = new IntersectionObserver((entries) => {
      if (entries.some(({ isIntersecting }) => isIntersecting)) setSeen(true);
    }, MARGINS);
    observer.observe(target.current);
    return () => observer.disconnect();
  }, [seen]);
  return [target, seen];
}
