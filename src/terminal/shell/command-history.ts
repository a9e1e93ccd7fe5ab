// The records of a shell's commands, and the journal entries that start and end one.
import { randomBytes } from 'node:crypto';
import type { CommandFacts } from '../../protocol/inspection-methods.js';
import type { Caller } from '../../protocol/caller.js';
import type { EventDraft } from '../../protocol/session.js';
import { steadyNow, toDate } from '../../system/clock.js';
import type { TerminalSession } from '../terminal-session.js';
import type { TerminalEntry } from '../stored-state.js';
import { headOf } from '../../system/truncate-text.js';

const COMMANDS_KEPT = 100;
const COMMAND_LENGTH = 1024;

/** These names are a stored format. */
export interface CommandRecord {
  commandId: string;
  command: string;
  caller?: Caller;
  /**
   * `sent`: its trigger was typed, and its first mark has not come. `dropped`: it never will.
   * `unknown`: it has ended, or can't be followed, and no status is to be had.
   */
  status: CommandFacts['status'] | 'sent' | 'dropped';
  /** The keeper operation that types its trigger. */
  op?: number;
  /** Its stdin is a pipe. */
  piped?: true;
  /** The shell's pid, as its marks give it. */
  by?: number;
  start: number;
  end?: number;
  exitCode?: number;
  cwd?: string;
  /** Both are by the steady clock. */
  startedAt: number;
  endedAt?: number;
  /** It was the shell's so-manieth command to end. */
  ordinal?: number;
}

export type CommandOutcome = Pick<CommandRecord, 'status' | 'exitCode' | 'cwd'> & {
  end: number;
  endedAt: number;
};

export function newCommandId(): string {
  return `cmd_${randomBytes(8).toString('hex')}`;
}

export function newCommand(
  text: string,
  fields: Pick<CommandRecord, 'status' | 'start'> & Partial<CommandRecord>,
): CommandRecord {
  const command = headOf(text, COMMAND_LENGTH);
  return {
    commandId: newCommandId(),
    command,
    startedAt: steadyNow(),
    ...fields,
  };
}

export function isInProgress({ status }: CommandRecord): boolean {
  return status === 'sent' || status === 'running';
}

/** Stores the record. A new one takes the place of the oldest that has ended. */
export function commandRows(
  { journal }: TerminalSession,
  record: CommandRecord,
): NonNullable<TerminalEntry['rows']> {
  const table = journal.table('commands');
  const full = table.size >= COMMANDS_KEPT && !table.has(record.commandId);
  const oldest = full ? [...table.values()].find((each) => !isInProgress(each)) : undefined;
  const row = ['commands', record.commandId, record] as const;
  return oldest ? [['commands', oldest.commandId], [...row]] : [[...row]];
}

export function commandFacts(record: CommandRecord, cursor: number): CommandFacts {
  const { commandId, command, caller, status, exitCode, cwd, start, startedAt } = record;
  return {
    ...{ commandId, command, caller, exitCode, cwd, startedAt: toDate(startedAt) },
    status: status === 'sent' ? 'running' : status === 'dropped' ? 'unknown' : status,
    range: { start, end: record.end ?? (status === 'running' ? Math.max(start, cursor) : start) },
    durationMs: Math.max(0, (record.endedAt ?? steadyNow()) - startedAt),
  };
}

export function startedEvent({ commandId, command, caller, start }: CommandRecord): EventDraft {
  return { type: 'command_started', data: { commandId, command, caller, cursor: start } };
}

export function finishedEvent(record: CommandRecord): EventDraft {
  const { commandId, exitCode, range, durationMs } = commandFacts(record, 0);
  return { type: 'command_finished', data: { commandId, exitCode, range, durationMs } };
}
