// The bar below the log or the replay that names the chosen match or command.
import { ChevronDown, ChevronUp, Search as SearchIcon, SquareTerminal, X } from 'lucide-react';
import type { ReactNode } from 'react';
import { Button } from '../components/button.js';
import type { Target } from './target.js';
import type { Step } from './use-match-steps.js';
import type { Search } from './use-search.js';

interface Props {
  target: Target;
  search: Search;
  step: Step;
  clear(): void;
}

function describeMatch(index: number, { matches, skipped, next, searching }: Search): string {
  const [number, known] = [index + 1, Math.max(index + 1, skipped + matches.length)];
  const total = `${known.toLocaleString('en')}${next || searching ? '+' : ''}`;
  return `Match ${number.toLocaleString('en')} of ${total}`;
}

export function TargetBar({ target, search, step, clear }: Props): ReactNode {
  const Icon = target.kind === 'match' ? SearchIcon : SquareTerminal;
  return (
    <div className="screen-bar target-bar">
      <span className="view-status" role="status">
        <Icon size={15} aria-hidden />
        {target.kind === 'match' && <strong>{describeMatch(target.index, search)}</strong>}
        <code>{target.kind === 'match' ? search.terms?.pattern : target.command}</code>
      </span>
      {target.kind === 'match' && (
        <>
          <Button
            look="quiet"
            icon={ChevronUp}
            label="Previous match"
            data-repeats
            onClick={() => step(-1)}
          />
          <Button
            look="quiet"
            icon={ChevronDown}
            label="Next match"
            data-repeats
            onClick={() => step(1)}
          />
        </>
      )}
      <Button look="quiet" icon={X} label="Clear the highlight" onClick={clear} />
    </div>
  );
}
