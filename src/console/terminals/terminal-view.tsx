// The page of a terminal session: its screen, with tabs beside it.
import type { TerminalFacts } from 'holdfast/browser';
import { History } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { QueryView } from '../components/states.js';
import { Tabs } from '../components/tabs.js';
import { Details } from '../sessions/details.js';
import { useClock, useQuery } from '../state/hooks.js';
import { Commands } from './commands.js';
import { Live } from './live.js';
import { Monitors } from './monitors.js';
import { OutputSearch } from './output-search.js';
import { Replay } from './replay.js';

export function TerminalView({ facts }: { facts: TerminalFacts }): ReactNode {
  const { sessionId, lastSeq, activeMonitors, reachable } = facts;
  const [replaying, setReplaying] = useState(false);
  // Also polled, because pausing a monitor emits no event.
  const version = `${lastSeq} ${activeMonitors} ${useClock(5000)}`;
  const inspection = useQuery(
    'terminal.inspect',
    reachable ? { sessionId, maxEvents: 0 } : undefined,
    version,
  );
  return (
    <div className="terminal-view">
      {replaying ? (
        <Replay sessionId={sessionId} onLeave={() => setReplaying(false)} />
      ) : (
        <Live
          facts={facts}
          tools={
            reachable && (
              <Button look="quiet" icon={History} onClick={() => setReplaying(true)}>
                <span className="terse">Replay</span>
              </Button>
            )
          }
        />
      )}
      <div className="card side">
        <Tabs
          sessionId={sessionId}
          label="About this terminal"
          tabs={[
            reachable && {
              name: 'Commands',
              panel: (
                <QueryView to={inspection} what="the commands">
                  {({ commands }) => <Commands {...{ sessionId, commands }} />}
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
            reachable && { name: 'Search', panel: <OutputSearch sessionId={sessionId} /> },
            { name: 'Details', panel: <Details facts={facts} /> },
          ]}
        />
      </div>
    </div>
  );
}
