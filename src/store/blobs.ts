// Large inputs, sent in pieces ahead of the call that uses them. Any thread may take any piece.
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
import { HoldfastError, quote } from '../protocol/errors.js';
import type { Parsed, Result } from '../protocol/methods.js';
import type { BlobReference } from '../protocol/prompt.js';
import { readIfPresent } from '../system/files.js';
import type { Layout } from './layout.js';

const KEPT_MS = 3_600_000;

/** Of one owner. The oldest give way. */
const KEPT_BLOBS = 1024;
const KEPT_BYTES = 256 << 20;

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
    if ((bytes += size) > KEPT_BYTES || index >= KEPT_BLOBS || at + KEPT_MS < Date.now())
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
  const [path, draft, end] = [
    `${directory}/${blobId}`,
    `${directory}/${blobId}.part`,
    offset + data.length,
  ];
  if (end > limit)
    throw new HoldfastError(
      'payload_too_large',
      `A blob, and so an upload or a file of a prompt, has at most ${limit} bytes (limits.blob).`,
      { limit },
    );
  const whole = sizeOf(path);
  if (whole !== undefined) {
    // Whoever sends it again is about to use it.
    utimesSync(path, new Date(), new Date());
    if (readIfPresent(path)?.subarray(offset, end).equals(data)) return { byteLength: whole };
    throw new HoldfastError(
      'invalid_request',
      `The blob ${quote(blobId)} is complete, with other bytes. Use a new blobId.`,
    );
  }
  const sent = sizeOf(draft) ?? 0;
  if (offset > sent)
    throw new HoldfastError(
      'invalid_request',
      `"offset" is ${offset}, but the blob has ${sent} bytes. Go on from there.`,
      { byteLength: sent },
    );
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  const fd = openSync(draft, constants.O_WRONLY | constants.O_CREAT, 0o600);
  try {
    for (let done = 0; done < data.length;)
      done += writeSync(fd, data, done, data.length - done, offset + done);
    if (final) ftruncateSync(fd, end);
  } finally {
    closeSync(fd);
  }
  if (final) renameSync(draft, path);
  prune(directory);
  return { byteLength: final ? end : Math.max(sent, end) };
}

export function noSuchBlob(blobId: string): HoldfastError {
  return new HoldfastError(
    'not_found',
    `There is no complete blob ${quote(blobId)}. Send it with blob.put, with "final" on its last piece.`,
  );
}

export function hasBlob(layout: Layout, owner: string, blobId: string): boolean {
  return existsSync(`${layout.blobs}/${owner}/${blobId}`);
}

/** The bytes of a param that has them, or that names a blob. */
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
