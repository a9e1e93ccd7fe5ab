// The switch between a terminal's screen, its log and its replay.
import { History, ScrollText, SquareTerminal } from 'lucide-react';
import type { ReactNode } from 'react';

const VIEWS = [
  { view: 'live', name: 'Screen', Icon: SquareTerminal },
  { view: 'log', name: 'Log', Icon: ScrollText },
  { view: 'replay', name: 'Replay', Icon: History },
] as const;

export type View = (typeof VIEWS)[number]['view'];

export function viewNamed(stored: string | undefined): View {
  return VIEWS.find(({ view }) => view === stored)?.view ?? 'live';
}

interface Props {
  shown: View;
  show(view: View): void;
  /** The person still controls the terminal, although its screen is not shown. */
  keepsControl: boolean;
}

export function ViewSwitch({ shown, show, keepsControl }: Props): ReactNode {
  return (
    <div className="segments view-switch" role="group" aria-label="View">
      {VIEWS.map(({ view, name, Icon }) => {
        const isControlled = keepsControl && view === 'live';
        return (
          <button
            key={view}
            type="button"
            className={isControlled ? 'controlled' : undefined}
            title={isControlled ? 'Screen: you still have control' : name}
            aria-pressed={view === shown}
            onClick={() => show(view)}
          >
            <Icon size={15} aria-hidden />
            <span>{name}</span>
          </button>
        );
      })}
    </div>
  );
}
