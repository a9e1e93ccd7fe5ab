// The home page: the "Needs you" section, followed by the list of sessions.
import { useLayoutEffect, useState, type ReactNode } from 'react';
import { NeedsYou } from './needs-you.js';
import { Sessions } from './sessions.js';

/** Kept outside React, so that the scroll position is restored on returning from a session. */
let scrolledTo = 0;

export function Home(): ReactNode {
  const [scroller, setScroller] = useState<HTMLElement | null>(null);
  useLayoutEffect(() => void scroller?.scrollTo(0, scrolledTo), [scroller]);
  return (
    <div
      className="page"
      ref={setScroller}
      onScroll={({ currentTarget }) => (scrolledTo = currentTarget.scrollTop)}
    >
      <h1 className="unseen">Holdfast</h1>
      <NeedsYou />
      {scroller && <Sessions scroller={scroller} />}
    </div>
  );
}
