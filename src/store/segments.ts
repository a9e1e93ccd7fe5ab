// The names of an output stream's files. Each segment is named for the cursor of its first byte.
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Stream } from '../protocol/session.js';

export function segmentPath(folder: string, stream: Stream, start: number): string {
  return `${folder}/${stream}.${start}`;
}

export function timingPath(folder: string, stream: Stream, start: number): string {
  return `${segmentPath(folder, stream, start)}.timing`;
}

export function orderPath(folder: string, start: number): string {
  return `${segmentPath(folder, 'stderr', start)}.order`;
}

export function segmentStarts(folder: string, stream: Stream): number[] {
  // A deleted session has none. If the whole state directory has moved, that is not known.
  if (!existsSync(folder) && existsSync(dirname(folder))) return [];
  return readdirSync(folder)
    .filter((name) => name.startsWith(`${stream}.`))
    .map((name) => Number(name.slice(stream.length + 1)))
    .filter(Number.isSafeInteger)
    .sort((a, b) => a - b);
}

export function removeSegment(folder: string, stream: Stream, start: number): void {
  rmSync(timingPath(folder, stream, start), { force: true });
  rmSync(segmentPath(folder, stream, start), { force: true });
  if (stream === 'stderr') rmSync(orderPath(folder, start), { force: true });
}
