// The Commands tab: the commands that a shell has run, newest first. Each opens in the log.
import type { Result } from 'holdfast/browser';
import { ChevronDown, ChevronUp, History, ListChecks } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Badge } from '../components/badge.js';
import { Button } from '../components/button.js';
import { Code } from '../components/code.js';
import { formatDuration } from '../components/format.js';
import { QueryView, Empty } from '../components/states.js';
import type { OpenAt, Subject, Target } from '../log/target.js';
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

interface Props {
  sessionId: string;
  target?: Target;
  openAt: OpenAt;
}

function CommandRow({
  sessionId,
  target,
  openAt,
  command,
}: Props & { command: Command }): ReactNode {
  const [open, setOpen] = useState(false);
  const { commandId, caller, durationMs, range, status } = command;
  const subject: Subject = {
    kind: 'command',
    commandId,
    command: command.command || 'A private command',
    position: { stdout: range.start, stderr: 0 },
    end: status === 'running' ? undefined : range.end,
  };
  return (
    <li className="openable">
      <button
        type="button"
        className="entry command"
        aria-current={target?.kind === 'command' && target.commandId === commandId}
        onClick={() => openAt(subject, 'log')}
      >
        <code>{subject.command}</code>
        <span className="line">
          <Badge status={statusOfCommand(command)} />
          <span className="hint clipped">
            {[status !== 'running' && formatDuration(durationMs), caller?.id ?? 'typed']
              .filter(Boolean)
              .join(' · ')}
          </span>
        </span>
      </button>
      <Button
        look="quiet"
        icon={History}
        label="Replay from here"
        onClick={() => openAt(subject, 'replay')}
      />
      <Button
        look="quiet"
        icon={open ? ChevronUp : ChevronDown}
        label="Preview its output"
        aria-expanded={open}
        onClick={() => setOpen(!open)}
      />
      {open && (
        <div className="command-output">
          <Output sessionId={sessionId} range={range} />
        </div>
      )}
    </li>
  );
}

export function Commands({ commands, ...props }: Props & { commands: Command[] }): ReactNode {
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
        <CommandRow key={command.commandId} {...props} command={command} />
      ))}
    </ul>
  );
}
