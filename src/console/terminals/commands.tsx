// The Commands tab: the commands that a shell has run, newest first, each with its output.
import type { Result } from 'holdfast/browser';
import { ListChecks } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Badge } from '../components/badge.js';
import { Code } from '../components/code.js';
import { formatDuration } from '../components/format.js';
import { QueryView, Empty } from '../components/states.js';
import type { Status } from '../state/status.js';
import { useQuery } from '../state/hooks.js';

const OUTPUT_BYTES = 32 << 10;

type Command = Result<'terminal.inspect'>['commands'][number];

function statusOfCommand({ status, exitCode }: Command): Status {
  if (status === 'finished') return [`Exit ${exitCode ?? '?'}`, exitCode === 0 ? 'good' : 'bad'];
  return status === 'running'
    ? ['Running', 'busy']
    : [status === 'stopped' ? 'Stopped' : 'Unknown', 'over'];
}

function Output({
  sessionId,
  range: { start, end },
}: {
  sessionId: string;
  range: Command['range'];
}): ReactNode {
  const cursor = Math.max(start, end - OUTPUT_BYTES);
  const query = useQuery(
    'terminal.read',
    end > start ? { sessionId, cursor, end, peek: true } : undefined,
  );
  if (end <= start) return <p className="hint">It printed nothing.</p>;
  return (
    <QueryView to={query} what="its output">
      {({ text = '', partial = '', gap }) =>
        gap ? (
          <p className="hint">Its output is no longer kept.</p>
        ) : (
          <Code>
            {`${cursor > start ? '…\n' : ''}${text}${partial}`.trimEnd() || 'It printed nothing.'}
          </Code>
        )
      }
    </QueryView>
  );
}

function CommandRow({ sessionId, command }: { sessionId: string; command: Command }): ReactNode {
  const [open, setOpen] = useState(false);
  const { caller, durationMs, range, status } = command;
  return (
    <li>
      <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
        <summary>
          <code>{command.command || 'A private command'}</code>
          <span className="line">
            <Badge status={statusOfCommand(command)} />
            <span className="hint">
              {[status !== 'running' && formatDuration(durationMs), caller?.id ?? 'typed']
                .filter(Boolean)
                .join(' · ')}
            </span>
          </span>
        </summary>
        {open && <Output sessionId={sessionId} range={range} />}
      </details>
    </li>
  );
}

export function Commands({
  sessionId,
  commands,
}: {
  sessionId: string;
  commands: Command[];
}): ReactNode {
  if (commands.length === 0)
    return (
      <Empty icon={ListChecks} title="No commands">
        Commands run at a bash, zsh or fish prompt, or by <code>holdfast exec</code>, show here with
        their exit codes.
      </Empty>
    );
  return (
    <ul className="entries">
      {commands.toReversed().map((command) => (
        <CommandRow key={command.commandId} sessionId={sessionId} command={command} />
      ))}
    </ul>
  );
}
