// Says that a session is closed or archived, when its badge shows its result instead.
import type { SessionFacts } from 'holdfast/browser';
import type { ReactNode } from 'react';
import { closedLabelOf, resultOf } from '../state/status.js';

export function ClosedChip({ facts }: { facts: SessionFacts }): ReactNode {
  const label = resultOf(facts) && closedLabelOf(facts);
  return label && <span className="chip">{label}</span>;
}
