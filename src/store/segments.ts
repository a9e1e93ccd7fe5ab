// Names and lists an output stream's segment files. Each is named for the cursor of its first byte.
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Stream } from '../protocol/session.js';

export function segmentPath(directory: string, stream: Stream, start: number): string {
  return `${directory}/${stream}.${start}`;
}

export function timingPath(directory: string, stream: Stream, start: number): string {
  return `${segmentPath(directory, stream, start)}.timing`;
}

export function orderPath(directory: string, start: number): string {
  return `${segmentPath(directory, 'stderr', start)}.order`;
}

export function segmentStarts(directory: string, stream: Stream): number[] {
  // A deleted session has no segments. If the whole state directory has moved, the read throws.
  if (!existsSync(directory) && existsSync(dirname(directory))) return [];
  return readdirSync(directory)
    .filter((name) => name.startsWith(`${stream}.`))
    .map((name) => Number(name.slice(stream.length + 1)))
    .filter(Number.isSafeInteger)
    .sort((a, b) => a - b);
}

export function removeSegment(directory: string, stream: Stream, start: number): void {
  rmSync(timingPath(directory, stream, start), { force: true });
  rmSync(segmentPath(directory, stream, start), { force: true });
  if (stream === 'stderr') rmSync(orderPath(directory, start), { force: true });
}
