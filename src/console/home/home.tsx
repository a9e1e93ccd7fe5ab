// The first page: what needs a person, and then every session.
import { useState, type ReactNode } from 'react';
import { NeedsYou } from './needs-you.js';
import { Sessions } from './sessions.js';

export function Home(): ReactNode {
  const [scroller, setScroller] = useState<HTMLElement | null>(null);
  return (
    <div className="page" ref={setScroller}>
      <h1 className="unseen">Holdfast</h1>
      <NeedsYou />
      {scroller && <Sessions scroller={scroller} />}
    </div>
  );
}
