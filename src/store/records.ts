// Checksummed records in an append-only file: a 4-byte length, a CRC-32, then MessagePack.
import { crc32 } from 'node:zlib';
import { pack, unpack } from '../protocol/msgpack.js';

const HEADER_BYTES = 8;

/** A stored file is corrupt, or was written by a later version. It must not be modified. */
export class CorruptFile extends Error {}

export function encodeRecord(value: unknown): Buffer {
  const body = pack(value);
  const record = Buffer.allocUnsafe(HEADER_BYTES + body.length);
  record.writeUInt32BE(body.length, 0);
  record.writeUInt32BE(crc32(body), 4);
  record.set(body, HEADER_BYTES);
  return record;
}

function bodyAt(file: Buffer, at: number): Buffer | undefined {
  if (at + HEADER_BYTES > file.length) return undefined;
  const length = file.readUInt32BE(at);
  const start = at + HEADER_BYTES;
  if (length === 0 || start + length > file.length) return undefined;
  const body = file.subarray(start, start + length);
  return crc32(body) === file.readUInt32BE(at + 4) ? body : undefined;
}

/**
 * Returns the valid records and their total length. Invalid bytes at the end are a torn write, and
 * are ignored. Invalid bytes before a valid record are corruption, and so is an invalid first
 * record, because these files are created atomically with one.
 */
export function decodeRecords<T>(file: Buffer, path: string): { records: T[]; length: number } {
  const records: T[] = [];
  let at = 0;
  for (let body; (body = bodyAt(file, at)); at += HEADER_BYTES + body.length) {
    // The checksum matches, so the record is what the file's writer stored.
    records.push(unpack(body) as T);
  }
  let damaged = at === 0;
  for (let later = at + 1; !damaged && later < file.length; later++) {
    damaged = bodyAt(file, later) !== undefined;
  }
  if (damaged) throw new CorruptFile(`${path} is damaged at byte ${at}`);
  return { records, length: at };
}

/** Returns every valid record of a corrupt file, including those after the corruption. */
export function salvageRecords<T>(file: Buffer): T[] {
  const records: T[] = [];
  for (let at = 0; at < file.length;) {
    const body = bodyAt(file, at);
    // The checksum matches, so the record is what the file's writer stored.
    if (body) records.push(unpack(body) as T);
    at += body ? HEADER_BYTES + body.length : 1;
  }
  return records;
}
