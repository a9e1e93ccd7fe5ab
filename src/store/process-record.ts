// What a keeper has recorded of a session's process. It outlives the keeper and the supervisor.
import { createExclusively, readIfPresent } from '../system/files.js';
import type { ProcessIdentity } from '../system/process-identity.js';
import { decodeRecords, encodeRecord } from './records.js';

/** What has been done to a child: all that a supervisor needs to settle what it had in flight. */
export interface ChildStatus {
  /** Operations are numbered from 1. Those up to this one were carried out, unless refused. */
  lastOp: number;
  refusedOps: number[];
  /** All the queued input ever thrown away, in bytes. */
  discarded: number;
  inputClosed: boolean;
  rows: number;
  cols: number;
  /** The cursor at the last resize. */
  resizedAt: number;
}

export interface ChildExit {
  exitCode?: number;
  signal?: string;
  at: number;
  /** The same moment, in the unit of a process's `startTicks`. */
  ticks?: number;
  /** The platform's `tickOffset()` at that moment. */
  tickOffset?: number;
  /** The final cursors. */
  stdout: number;
  stderr: number;
  status: ChildStatus;
}

/** The file's records, merged: `keeper` before the fork, `child` after it, `exit` at the end. */
export interface ProcessRecord {
  /** Absent if a supervisor wrote the file, to keep a start that it gave up from ever happening. */
  keeper?: ProcessIdentity & { id: string; directory?: string };
  child?: ProcessIdentity & { terminal?: string };
  exit?: ChildExit;
}

export function processPath(directory: string): string {
  return `${directory}/process`;
}

export function readProcessRecord(directory: string): ProcessRecord | undefined {
  const path = processPath(directory);
  const file = readIfPresent(path);
  return file && Object.assign({}, ...decodeRecords<ProcessRecord>(file, path).records);
}

/** After this, a spawn that is on its way to a keeper either has its record, or never happens. */
export function forbidSpawn(directory: string): void {
  createExclusively(processPath(directory), encodeRecord({}));
}
