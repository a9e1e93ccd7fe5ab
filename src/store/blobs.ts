// Blobs: large inputs that are uploaded in chunks before the call that uses them. All state is on
// disk, so any thread can handle any chunk.
import {
  closeSync,
  constants,
  existsSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeSync,
} from 'node:fs';
import { because } from '../protocol/error-causes.js';
import { HoldfastError, quote } from '../protocol/errors.js';
import type { Parsed, Result } from '../protocol/methods.js';
import type { BlobReference } from '../protocol/prompt.js';
import { readIfPresent } from '../system/files.js';
import type { Layout } from './layout.js';

const RETENTION_MS = 3_600_000;

/** Limits per owner. The oldest blobs are evicted first. */
const MAX_BLOBS = 1024;
const MAX_BYTES = 256 << 20;

function sizeOf(path: string): number | undefined {
  return statSync(path, { throwIfNoEntry: false })?.size;
}

function prune(directory: string): void {
  const files = readdirSync(directory).flatMap((name) => {
    const stats = statSync(`${directory}/${name}`, { throwIfNoEntry: false });
    return stats ? { name, size: stats.size, at: stats.mtimeMs } : [];
  });
  let bytes = 0;
  for (const [index, { name, size, at }] of files.sort((a, b) => b.at - a.at).entries()) {
    if ((bytes += size) > MAX_BYTES || index >= MAX_BLOBS || at + RETENTION_MS < Date.now())
      rmSync(`${directory}/${name}`, { force: true });
  }
}

export function pruneBlobs({ blobs }: Layout): void {
  if (existsSync(blobs)) for (const owner of readdirSync(blobs)) prune(`${blobs}/${owner}`);
}

export function putBlob(
  layout: Layout,
  owner: string,
  { blobId, offset, data, final }: Parsed<'blob.put'>,
  limit: number,
): Result<'blob.put'> {
  const directory = `${layout.blobs}/${owner}`;
  const [path, partial, end] = [
    `${directory}/${blobId}`,
    `${directory}/${blobId}.part`,
    offset + data.length,
  ];
  if (end > limit)
    throw new HoldfastError(
      'payload_too_large',
      `A blob, and so an upload or a file of a prompt, has at most ${limit} bytes (limits.blob).`,
      because('file_too_large', { limit }),
    );
  const completeSize = sizeOf(path);
  if (completeSize !== undefined) {
    // A client that resends a blob is about to use it, so postpone its expiry.
    utimesSync(path, new Date(), new Date());
    if (readIfPresent(path)?.subarray(offset, end).equals(data))
      return { byteLength: completeSize };
    throw new HoldfastError(
      'invalid_request',
      `The blob ${quote(blobId)} is complete, with other bytes. Use a new blobId.`,
    );
  }
  const sent = sizeOf(partial) ?? 0;
  if (offset > sent)
    throw new HoldfastError(
      'invalid_request',
      `"offset" is ${offset}, but the blob has ${sent} bytes. Resume from that offset.`,
      { byteLength: sent },
    );
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  const fd = openSync(partial, constants.O_WRONLY | constants.O_CREAT, 0o600);
  try {
    for (let done = 0; done < data.length;)
      done += writeSync(fd, data, done, data.length - done, offset + done);
    if (final) ftruncateSync(fd, end);
  } finally {
    closeSync(fd);
  }
  if (final) renameSync(partial, path);
  prune(directory);
  return { byteLength: final ? end : Math.max(sent, end) };
}

export function noSuchBlob(blobId: string): HoldfastError {
  return new HoldfastError(
    'not_found',
    `There is no complete blob ${quote(blobId)}. Send it with blob.put, with "final" on its last piece.`,
    because('no_such_object', { kind: 'blob' }),
  );
}

export function hasBlob(layout: Layout, owner: string, blobId: string): boolean {
  return existsSync(`${layout.blobs}/${owner}/${blobId}`);
}

/** Returns the bytes of a param that is either inline data or a reference to a blob. */
export function resolveBlob(
  layout: Layout,
  owner: string,
  given: Uint8Array | BlobReference,
): Uint8Array {
  if (!('blobId' in given)) return given;
  const { blobId } = given;
  const bytes = readIfPresent(`${layout.blobs}/${owner}/${blobId}`);
  if (bytes) return bytes;
  throw noSuchBlob(blobId);
}
