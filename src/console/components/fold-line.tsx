// A line that expands and collapses the content under it.
import { ChevronRight } from 'lucide-react';
import type { ReactNode } from 'react';

interface Props {
  open: boolean;
  onChange(open: boolean): void;
  children: ReactNode;
}

export function FoldLine({ open, onChange, children }: Props): ReactNode {
  return (
    <button
      type="button"
      className="fold-line"
      aria-expanded={open}
      onClick={() => onChange(!open)}
    >
      <ChevronRight size={14} aria-hidden />
      {children}
    </button>
  );
}
