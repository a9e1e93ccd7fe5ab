// The Monitors tab: a terminal's monitors, with controls to pause, resume and remove them.
import type { Result, TerminalFacts } from 'holdfast/browser';
import { Pause, Play, Radar, Trash2 } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Badge } from '../components/badge.js';
import { Button } from '../components/button.js';
import { formatBytes, formatDuration, pluralize } from '../components/format.js';
import { Empty, Problem } from '../components/states.js';
import { messageOf } from '../state/errors.js';
import { isLive, type Status } from '../state/status.js';
import { useAction, useApp } from '../state/hooks.js';

type Monitor = Result<'terminal.inspect'>['monitors'][number];

const STATES: Record<Monitor['state'], Status> = {
  active: ['Watching', 'busy'],
  paused: ['Paused', 'idle'],
  matched: ['Matched', 'good'],
  degraded: ['Degraded', 'bad'],
};

/** The condition in words, and the pattern, path or address that it is about. */
function describe(
  condition: Monitor['definition']['condition'],
): [words: string, subject?: string] {
  switch (condition.kind) {
    case 'process_exit':
      return ['The process ends'];
    case 'exit_code':
      return [`The process exits with ${condition.exitCode}`];
    case 'signal':
      return ['The process is ended by', condition.signal];
    case 'output_contains':
      return ['The output contains', condition.pattern];
    case 'output_matches':
      return ['The output matches', condition.pattern];
    case 'output_quiet':
      return [`No output for ${formatDuration(condition.durationMs)}`];
    case 'screen_matches':
      return ['The screen matches', condition.pattern];
    case 'needs_input':
      return ['The program waits for input'];
    case 'command_finished':
      return ['A command finishes'];
    case 'tcp_ready':
      return [
        'A port accepts connections:',
        [condition.host, condition.port].filter(Boolean).join(':'),
      ];
    case 'http_ready':
      return [
        `A URL answers${condition.status ? ` with ${condition.status}` : ''}:`,
        condition.url,
      ];
    case 'path_exists':
      return ['A path exists:', condition.path];
    case 'path_changed':
      return ['A path changes:', condition.path];
    case 'path_size':
      return [`A file reaches ${formatBytes(condition.minimumBytes)}:`, condition.path];
    case 'custom_probe':
      return ['A command succeeds:', condition.command];
    default:
      return ['A condition that this console does not know'];
  }
}

const ACTIONS = {
  pause: { verb: 'Pause', icon: Pause },
  resume: { verb: 'Resume', icon: Play },
  remove: { verb: 'Remove', icon: Trash2 },
};

interface Props {
  facts: TerminalFacts;
  monitors: Monitor[];
  onChange(): void;
}

function MonitorRow({
  facts,
  monitor: { monitorId, state, matches, definition },
  onChange,
}: Omit<Props, 'monitors'> & { monitor: Monitor }): ReactNode {
  const { can } = useApp();
  // A refusal applies only while the monitor is in the state in which it was refused.
  const [refusal, setRefusal] = useState<{ state: string; message: string }>();
  const [run, busy] = useAction((error) => setRefusal({ state, message: messageOf(error) }));
  const [words, subject] = describe(definition.condition);
  const buttonFor = (action: keyof typeof ACTIONS): ReactNode => {
    const label = `${ACTIONS[action].verb} ${monitorId}`;
    const press = (): void =>
      run(label, async (mutate) => {
        setRefusal(undefined);
        const params = { sessionId: facts.sessionId, monitorId, action };
        await mutate('terminal.monitor', params).finally(onChange);
      });
    return (
      <Button look="quiet" icon={ACTIONS[action].icon} label={label} busy={busy} onClick={press} />
    );
  };
  return (
    <li className="entry">
      <p>
        {words} {subject && <code>{subject}</code>}
      </p>
      <span className="line">
        <Badge status={STATES[state]} />
        <span className="hint">
          {monitorId} · met {pluralize(matches, 'time')}
        </span>
        <span className="spacer" />
        {can.operate && isLive(facts) && (
          <>
            {(state === 'paused' || state === 'active') &&
              buttonFor(state === 'paused' ? 'resume' : 'pause')}
            {buttonFor('remove')}
          </>
        )}
      </span>
      {refusal?.state === state && <Problem>{refusal.message}</Problem>}
    </li>
  );
}

export function Monitors({ monitors, ...rest }: Props): ReactNode {
  if (monitors.length === 0)
    return (
      <Empty icon={Radar} title="No monitors">
        A monitor waits for a line of output, a port or a file. <code>holdfast monitor</code> adds
        one.
      </Empty>
    );
  return (
    <ul className="entries">
      {monitors.map((monitor) => (
        <MonitorRow key={monitor.monitorId} monitor={monitor} {...rest} />
      ))}
    </ul>
  );
}
