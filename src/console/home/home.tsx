// The first page: what needs a person, and then every session.
import { useLayoutEffect, useState, type ReactNode } from 'react';
import { NeedsYou } from './needs-you.js';
import { Sessions } from './sessions.js';

/** It is still so on coming back from a session. */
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
