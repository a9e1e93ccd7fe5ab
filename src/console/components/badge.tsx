// The status badge (a coloured dot and a label), and the icon for a session's kind.
import type { SessionFacts } from 'holdfast/browser';
import { Bot, SquareTerminal } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Status } from '../state/status.js';

export function Badge({ status: [label, tone] }: { status: Status }): ReactNode {
  return <span className={`badge ${tone}`}>{label}</span>;
}

export function KindIcon({ kind }: Pick<SessionFacts, 'kind'>): ReactNode {
  const Icon = kind === 'agent' ? Bot : SquareTerminal;
  return <Icon className={`kind ${kind}`} size={16} role="img" aria-label={kind} />;
}
