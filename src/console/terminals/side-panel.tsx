// The tabs beside a terminal. In a narrow pane they are a strip below it, and open over it.
import type { TerminalFacts } from 'holdfast/browser';
import { ChevronDown } from 'lucide-react';
import { useRef, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { QueryView } from '../components/states.js';
import { Tabs } from '../components/tabs.js';
import type { OpenAt, Target } from '../log/target.js';
import type { Search } from '../log/use-search.js';
import { Details } from '../sessions/details.js';
import { useClock, useQuery } from '../state/hooks.js';
import { Commands } from './commands.js';
import { Monitors } from './monitors.js';
import { OutputSearch } from './output-search.js';

interface Props {
  facts: TerminalFacts;
  search: Search;
  target?: Target;
  openAt: OpenAt;
  /** Matters only in a narrow pane. */
  isOpen: boolean;
  setOpen(isOpen: boolean): void;
}

export function SidePanel({ facts, search, target, openAt, isOpen, setOpen }: Props): ReactNode {
  const { sessionId, lastSeq, activeMonitors, reachable } = facts;
  const side = useRef<HTMLDivElement>(null);
  // Also polled, because pausing a monitor emits no event.
  const version = `${lastSeq} ${activeMonitors} ${useClock(5000)}`;
  const inspection = useQuery(
    'terminal.inspect',
    reachable ? { sessionId, maxEvents: 0 } : undefined,
    version,
  );
  const close = (): void => {
    setOpen(false);
    side.current?.querySelector<HTMLElement>('[role=tab][aria-selected=true]')?.focus();
  };
  return (
    <div
      ref={side}
      className={isOpen ? 'card side open' : 'card side'}
      onKeyDown={({ key, target: pressed }) => {
        // In a field, Escape clears the text.
        if (key === 'Escape' && !(pressed instanceof HTMLInputElement && pressed.value)) close();
      }}
    >
      <Tabs
        sessionId={sessionId}
        label="About this terminal"
        onChoose={() => setOpen(true)}
        tabs={[
          reachable && {
            name: 'Commands',
            panel: (
              <QueryView to={inspection} what="the commands">
                {({ commands }) => <Commands {...{ sessionId, commands, target, openAt }} />}
              </QueryView>
            ),
          },
          reachable && {
            name: 'Monitors',
            count: inspection.data?.monitors.length,
            panel: (
              <QueryView to={inspection} what="the monitors">
                {({ monitors }) => (
                  <Monitors {...{ facts, monitors }} onChange={inspection.reload} />
                )}
              </QueryView>
            ),
          },
          reachable && {
            name: 'Search',
            panel: <OutputSearch {...{ sessionId, search, target, openAt }} />,
          },
          { name: 'Details', panel: <Details facts={facts} /> },
        ]}
      />
      <Button look="quiet" icon={ChevronDown} label="Close the panel" onClick={close} />
    </div>
  );
}
