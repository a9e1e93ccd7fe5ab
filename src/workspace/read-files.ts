// Lists, searches and reads the files in a scope.
import { createHash } from 'node:crypto';
import { open, type FileHandle } from 'node:fs/promises';
import { posix } from 'node:path';
import { lookup } from 'mrmime';
import pLimit from 'p-limit';
import type { JobPool } from '../jobs/job-pool.js';
import type { ListFilesPage, ListFilesJob } from '../jobs/list-files.js';
import { HoldfastError, quote } from '../protocol/errors.js';
import type { Parsed, Result } from '../protocol/methods.js';
import { checkRelative, type Scope } from './scope.js';
import type { ViewerFilter } from './viewer-filter.js';

const MAX_HASHED_BYTES = 256 << 20;
const MAX_DIRECTORIES = 1000;
/** So many entries are put to git at once, to find those that a viewer gets. */
const MAX_BATCH = 10_000;

/** Each of these holds descriptors, so the others wait with none. */
const readLimit = pLimit(8);

/** Builds a page, with a smaller `size` each time until it fits a reply. */
export type Fit = <Page extends object>(size: number, build: (size: number) => Page) => Page;

export interface ReadContext {
  jobs: JobPool;
  /** Its listings take turns. */
  owner: string;
  fit: Fit;
}

/** A page without what `filter` hides. Not even the place where the page ends names a hidden file. */
async function listVisible(
  listing: ListFilesJob,
  filter: ViewerFilter,
  run: (listing: ListFilesJob) => Promise<ListFilesPage>,
): Promise<ListFilesPage> {
  const pathOf = (names: string[]): string => posix.join(listing.realPath, ...names);
  const visible: ListFilesPage['found'] = [];
  let { after, hidden: skipped } = listing;
  let tooDeep: true | undefined;
  for (let limit = listing.limit + 1; ; limit = Math.min(limit * 4, MAX_BATCH)) {
    const { found, next, ...batch } = await run({ ...listing, after, hidden: skipped, limit });
    tooDeep ??= batch.tooDeep;
    const way = (next ?? []).map((_, at, names) => pathOf(names.slice(0, at + 1)));
    const hidden = await filter.hiddenAmong([...found.map(({ names }) => pathOf(names)), ...way]);
    visible.push(...found.filter(({ names }) => !hidden.has(pathOf(names))));
    if (visible.length > listing.limit)
      return {
        found: visible.slice(0, listing.limit),
        next: visible[listing.limit - 1]?.names,
        tooDeep,
      };
    const barred = way.find((path) => hidden.has(path));
    if (!next || (!barred && found.length < limit)) return { found: visible, next, tooDeep };
    after = next;
    skipped = barred ? [...listing.hidden, barred] : listing.hidden;
  }
}

function list(
  { jobs, owner }: ReadContext,
  scope: Scope,
  directory: string,
  wanted: Pick<ListFilesJob, 'query' | 'onlyDirectories' | 'limit' | 'after'>,
): Promise<ListFilesPage> {
  const prefix = directory === '.' ? '' : `${directory}/`;
  const run = (input: ListFilesJob): Promise<ListFilesPage> =>
    jobs.run(owner, { name: 'listFiles', input });
  return readLimit(() =>
    scope.withDirectory(directory, ({ stablePath: held, real }) => {
      const listing = {
        ...wanted,
        descriptorPath: held,
        realPath: real,
        prefix,
        hidden: scope.hidden,
      };
      return scope.filter ? listVisible(listing, scope.filter, run) : run(listing);
    }),
  );
}

export async function listEntries(
  reader: ReadContext,
  scope: Scope,
  { query, limit, page, ...params }: Parsed<'workspace.files'>,
): Promise<Result<'workspace.files'>> {
  const directory = checkRelative(params.directory);
  const after = page ? Buffer.from(page, 'base64url').toString().split('/') : [];
  const { found, next, tooDeep } = await list(reader, scope, directory, { query, limit, after });
  const scopeRevision = await scope.revision();
  return reader.fit(limit, (size) => {
    const last = size < found.length ? found[size - 1]?.names : next;
    return {
      ...{ scopeRevision, directory, truncated: last !== undefined, incomplete: tooDeep },
      entries: found.slice(0, size).map(({ entry }) => entry),
      nextPage: last && Buffer.from(last.join('/')).toString('base64url'),
    };
  });
}

export async function listDirectories(
  reader: ReadContext,
  scope: Scope,
  given = '.',
): Promise<Result<'workspace.directories'>> {
  const cwdRelative = checkRelative(given);
  const wanted = { onlyDirectories: true, limit: MAX_DIRECTORIES, after: [] };
  const { found, next } = await list(reader, scope, cwdRelative, wanted);
  return reader.fit(MAX_DIRECTORIES, (size) => ({
    ...{ root: scope.root, cwdRelative, truncated: next !== undefined || size < found.length },
    directories: found
      .slice(0, size)
      .map(({ entry }) => ({ name: entry.name, cwdRelative: entry.path })),
  }));
}

/** Less a character that the page's end cuts. Gives nothing if it is not text. */
function decodeText(bytes: Buffer, more: boolean): string | undefined {
  try {
    const decoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });
    return bytes.includes(0) ? undefined : decoder.decode(bytes, { stream: more });
  } catch {
    // It is not UTF-8.
    return undefined;
  }
}

/** An ending can mislead: `.ts` is registered as video. */
function mimeTypeOf(name: string, isText: boolean): string {
  const known = lookup(name);
  if (!isText) return known ?? 'application/octet-stream';
  return known && /^text\/|json$|xml$|toml$|javascript$/.test(known) ? known : 'text/plain';
}

async function hashFile(file: FileHandle, start: Buffer, byteLength: number): Promise<string> {
  const hash = createHash('sha256').update(start);
  if (start.length < byteLength) {
    const range = { start: start.length, end: byteLength - 1 };
    for await (const piece of file.createReadStream({ ...range, autoClose: false }))
      hash.update(piece);
  }
  return hash.digest('hex');
}

export async function readPage(
  { fit }: Pick<ReadContext, 'fit'>,
  scope: Scope,
  { format, offset, maxBytes = Infinity, ...params }: Parsed<'workspace.readFile'>,
  limit: number,
): Promise<Result<'workspace.readFile'>> {
  const path = checkRelative(params.path);
  // Room for any one character, so that a page is never empty before the end.
  const least = format === 'text' ? 4 : 1;
  const most = Math.max(Math.min(maxBytes, limit), least);
  const { bytes, byteLength, sha256 } = await readLimit(() =>
    scope.withFile(path, async ({ stablePath: held, stats }) => {
      if (!stats.isFile())
        throw new HoldfastError('invalid_request', `${quote(path)} is not a file.`);
      const byteLength = Number(stats.size);
      const file = await open(held, 'r');
      try {
        const room = Buffer.alloc(Math.max(0, Math.min(most, byteLength - offset)));
        const bytes = room.subarray(0, (await file.read(room, 0, room.length, offset)).bytesRead);
        const hashed = offset === 0 && byteLength <= MAX_HASHED_BYTES;
        return {
          bytes,
          byteLength,
          sha256: hashed ? await hashFile(file, bytes, byteLength) : undefined,
        };
      } finally {
        await file.close();
      }
    }),
  );
  const [name, start] = [posix.basename(path), Math.min(offset, byteLength)];
  const facts = { scopeRevision: await scope.revision(), path, name, byteLength, sha256 };
  return fit(most, (size) => {
    const data = bytes.subarray(0, Math.max(size, least));
    const text = decodeText(data, start + data.length < byteLength);
    if (format === 'text' && text === undefined)
      throw new HoldfastError(
        'unsupported',
        `${quote(path)} is not UTF-8 text. Read it with the format "raw".`,
      );
    const end = start + Buffer.byteLength(format === 'text' ? (text ?? '') : data);
    return {
      ...{ ...facts, mimeType: mimeTypeOf(name, text !== undefined) },
      ...(format === 'text' ? { text } : { data }),
      ...{ range: { start, end }, truncated: end < byteLength },
    };
  });
}
