// The Monitors tab: a terminal's monitors, with controls to pause, resume and remove them.
import type { Result, TerminalFacts } from 'holdfast/browser';
import { Pause, Play, Radar, Trash2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { Badge } from '../components/badge.js';
import { Button } from '../components/button.js';
import { pluralize } from '../components/format.js';
import { Empty } from '../components/states.js';
import { isLive, type Status } from '../state/status.js';
import { useActions, useApp } from '../state/hooks.js';

type Monitor = Result<'terminal.inspect'>['monitors'][number];

const STATES: Record<Monitor['state'], Status> = {
  active: ['Watching', 'busy'],
  paused: ['Paused', 'idle'],
  matched: ['Matched', 'good'],
  degraded: ['Degraded', 'bad'],
};

const VERBS = { pause: 'Pause', resume: 'Resume', remove: 'Remove' };

interface Props {
  facts: TerminalFacts;
  monitors: Monitor[];
  onChange(): void;
}

export function Monitors({ facts, monitors, onChange }: Props): ReactNode {
  const { can } = useApp();
  const run = useActions();
  const press = (monitorId: string, action: keyof typeof VERBS) => () =>
    run(`${VERBS[action]} ${monitorId}`, (mutate) =>
      mutate('terminal.monitor', { sessionId: facts.sessionId, monitorId, action }).then(onChange),
    );
  if (monitors.length === 0)
    return (
      <Empty icon={Radar} title="No monitors">
        A monitor waits for a line of output, a port or a file. <code>holdfast monitor</code> adds
        one.
      </Empty>
    );
  return (
    <ul className="entries">
      {monitors.map(({ monitorId, state, matches, definition }) => {
        const { kind, ...what } = definition.condition;
        return (
          <li key={monitorId} className="entry">
            <code>{[kind, ...Object.values(what)].join(' ')}</code>
            <span className="line">
              <Badge status={STATES[state]} />
              <span className="hint">
                {monitorId} · met {pluralize(matches, 'time')}
              </span>
              <span className="spacer" />
              {can.operate && isLive(facts) && (
                <>
                  {state === 'paused' && (
                    <Button
                      look="quiet"
                      icon={Play}
                      label={`Resume ${monitorId}`}
                      onClick={press(monitorId, 'resume')}
                    />
                  )}
                  {state === 'active' && (
                    <Button
                      look="quiet"
                      icon={Pause}
                      label={`Pause ${monitorId}`}
                      onClick={press(monitorId, 'pause')}
                    />
                  )}
                  <Button
                    look="quiet"
                    icon={Trash2}
                    label={`Remove ${monitorId}`}
                    onClick={press(monitorId, 'remove')}
                  />
                </>
              )}
            </span>
          </li>
        );
      })}
    </ul>
  );
}
