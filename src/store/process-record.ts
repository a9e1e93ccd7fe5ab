// The `process` file: what a keeper has recorded about a child. It outlives the keeper and the
// supervisor.
import { createExclusively, readIfPresent } from '../system/files.js';
import type { ProcessIdentity } from '../system/process-identity.js';
import { decodeRecords, encodeRecord } from './records.js';

/** The operations applied to a child. A restarted supervisor reconciles its receipts with this. */
export interface ChildStatus {
  /** Operations are numbered from 1. All up to this one ran, except those in `refusedOps`. */
  lastOp: number;
  refusedOps: number[];
  /** The total bytes of queued input that were discarded. */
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
  /** `at`, in the unit of a process's `startTicks`. */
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
  /** Absent if a supervisor created the file to fence off an abandoned spawn. */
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

/** Fences off a spawn in flight: afterwards it has either been recorded, or can never happen. */
export function forbidSpawn(directory: string): void {
  createExclusively(processPath(directory), encodeRecord({}));
}
