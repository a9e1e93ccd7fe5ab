// The marks of a changed file: its status, and its counts of added and removed lines.
import { SquareDot, SquareMinus, SquarePlus } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ChangedFile } from './read-diff.js';

const STATUS_ICONS = { added: SquarePlus, modified: SquareDot, deleted: SquareMinus };

export function StatusIcon({ status }: Pick<ChangedFile, 'status'>): ReactNode {
  const Icon = STATUS_ICONS[status];
  return <Icon className={`is-${status}`} size={15} role="img" aria-label={status} />;
}

export function totalOf(files: ChangedFile[]): { additions: number; deletions: number } {
  const sum = (count: 'additions' | 'deletions'): number =>
    files.reduce((total, file) => total + (file[count] ?? 0), 0);
  return { additions: sum('additions'), deletions: sum('deletions') };
}

export function LineCounts({
  additions,
  deletions = 0,
}: Pick<ChangedFile, 'additions' | 'deletions'>): ReactNode {
  return (
    <span className="line-counts">
      {additions === undefined && 'binary'}
      {Boolean(additions) && <span className="plus">+{additions?.toLocaleString('en')}</span>}
      {deletions > 0 && <span className="minus">−{deletions.toLocaleString('en')}</span>}
    </span>
  );
}
