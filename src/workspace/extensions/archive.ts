// Reads an extension's archive into memory, and rejects any archive that could write outside its
// own directory.
import { posix } from 'node:path';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import type { ReadEntry } from 'tar';
import { codeOf, HoldfastError, messageOf, quote } from '../../protocol/errors.js';

const MAX_ENTRIES = 4096;
const MAX_PATH_BYTES = 1024;
const MAX_NAME_BYTES = 255;

export type ArchiveFiles = Map<string, { data: Buffer; executable: boolean }>;

export function invalidPackage(problem: string): HoldfastError {
  return new HoldfastError('invalid_request', `Invalid package: ${problem}.`);
}

/** Validates and normalizes a path in a package. The package's root is `.`. */
export function pathInPackage(path: string): string {
  const names = path.split('/');
  if (path.startsWith('/') || names.includes('..') || /[\\\0]/.test(path))
    throw new HoldfastError(
      'path_outside_workspace',
      `Invalid package: the path ${quote(path)} leads outside the package.`,
    );
  if (
    Buffer.byteLength(path) > MAX_PATH_BYTES ||
    names.some((name) => Buffer.byteLength(name) > MAX_NAME_BYTES)
  )
    throw invalidPackage(`${quote(path)} is too long`);
  return posix.normalize(path).replace(/\/$/, '');
}

function isGzip(bytes: Uint8Array): boolean {
  // gzip's magic number.
  return bytes[0] === 0x1f && bytes[1] === 0x8b;
}

async function decompress(bytes: Uint8Array, limit: number): Promise<Buffer> {
  const tooLarge = new HoldfastError(
    'payload_too_large',
    `The unpacked package is larger than ${limit} bytes (limits.extension).`,
    { limit },
  );
  if (bytes.length > limit) throw tooLarge;
  const tar = isGzip(bytes)
    ? await promisify(gunzip)(bytes, { maxOutputLength: limit }).catch((error: unknown) => {
        throw codeOf(error) === 'ERR_BUFFER_TOO_LARGE'
          ? tooLarge
          : invalidPackage(`its gzip is damaged (${messageOf(error)})`);
      })
    : Buffer.from(bytes);
  // Reject nested gzip: the tar parser would decompress it with no size limit.
  if (isGzip(tar) || tar.toString('latin1', 257, 262) !== 'ustar')
    throw invalidPackage('it is not a tar archive. Make one with "tar -czf"');
  return tar;
}

export async function readArchive(bytes: Uint8Array, limit: number): Promise<ArchiveFiles> {
  const tar = await decompress(bytes, limit);
  const { Parser } = await import('tar/parse');
  const files: ArchiveFiles = new Map();
  let entries = 0;

  const addEntry = (entry: ReadEntry): void => {
    const path = pathInPackage(entry.path);
    if (++entries > MAX_ENTRIES)
      throw new HoldfastError('payload_too_large', `The package has over ${MAX_ENTRIES} entries.`);
    if (entry.type === 'Directory') return;
    if (entry.type !== 'File' && entry.type !== 'OldFile')
      throw invalidPackage(
        `${quote(entry.path)} is a ${entry.type}, but only files and directories are allowed`,
      );
    if (files.has(path) || path === '.') throw invalidPackage(`it contains ${quote(path)} twice`);
    // The file is executable if any of its three execute bits is set.
    const file = { data: Buffer.alloc(0), executable: ((entry.mode ?? 0) & 0o111) !== 0 };
    const chunks: Buffer[] = [];
    files.set(path, file);
    entry
      .on('data', (chunk) => chunks.push(chunk))
      .on('end', () => (file.data = Buffer.concat(chunks)));
  };

  await new Promise((resolve, reject) => {
    const parser = new Parser({ strict: true, zstd: false, brotli: false });
    const onEntry = (entry: ReadEntry): void => {
      try {
        addEntry(entry);
      } catch (error) {
        reject(error);
        parser.abort(new Error('invalid entry'));
      }
      entry.resume();
    };
    parser.on('entry', onEntry).on('ignoredEntry', onEntry).on('end', resolve);
    parser.on('error', (error) => reject(invalidPackage(`it is damaged (${messageOf(error)})`)));
    parser.end(tar);
  });

  const directories = new Set(['.']);
  for (const path of files.keys())
    for (
      let parent = path;
      !directories.has((parent = posix.dirname(parent)));
      directories.add(parent)
    )
      if (files.has(parent))
        throw invalidPackage(`${quote(parent)} is both a file and a directory`);
  return files;
}
