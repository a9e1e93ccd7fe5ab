// The dot on a session that has finished something since the person last looked at it.
import type { ReactNode } from 'react';

export function UnseenMark(): ReactNode {
  return <span className="unseen-mark" role="img" aria-label="Not seen yet" title="Not seen yet" />;
}
