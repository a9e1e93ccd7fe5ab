// The stored record of a shell command, and the facts and events that are derived from it.
import { randomBytes } from 'node:crypto';
import type { Caller } from '../../protocol/caller.js';
import type { CommandFacts } from '../../protocol/inspection-methods.js';
import type { EventDraft } from '../../protocol/session.js';
import { steadyNow, toDate } from '../../system/clock.js';
import { headOf } from '../../system/truncate-text.js';

const MAX_COMMAND_LENGTH = 1024;

/** These field names are a stored format. */
export interface CommandRecord {
  commandId: string;
  command: string;
  caller?: Caller;
  /**
   * - `sent`: the trigger has been typed, and the start mark has not arrived yet.
   * - `dropped`: the command never started, and never will.
   * - `unknown`: it has ended or can't be followed, and its exit code is unknown.
   */
  status: CommandFacts['status'] | 'sent' | 'dropped';
  /** The keeper operation that types the trigger. Absent for a command that a person typed. */
  op?: number;
  /** The command's stdin is a pipe. */
  piped?: true;
  /** The shell's pid, as its marks report it. */
  by?: number;
  /** The range of the command's output. */
  start: number;
  end?: number;
  exitCode?: number;
  cwd?: string;
  /** Both are by the steady clock. */
  startedAt: number;
  endedAt?: number;
  /** The command's position in the order in which commands ended, from 1. */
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
  const command = headOf(text, MAX_COMMAND_LENGTH);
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

/** `cursor` is the end of the output so far, which ends the range of a running command. */
export function commandFacts(record: CommandRecord, cursor: number): CommandFacts {
  const { commandId, command, caller, status, exitCode, cwd, start, startedAt } = record;
  return {
    commandId,
    command,
    caller,
    exitCode,
    cwd,
    startedAt: toDate(startedAt),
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
