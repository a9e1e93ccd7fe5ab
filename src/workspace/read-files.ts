// Lists, searches and reads the files in a scope.
import { createHash } from 'node:crypto';
import { open, type FileHandle } from 'node:fs/promises';
import { posix } from 'node:path';
import { lookup } from 'mrmime';
import pLimit from 'p-limit';
import type { JobPool } from '../jobs/job-pool.js';
import type { ListFilesPage, ListFilesJob } from '../jobs/list-files.js';
import { because } from '../protocol/error-causes.js';
import { HoldfastError, quote } from '../protocol/errors.js';
import type { Parsed, Result } from '../protocol/methods.js';
import { revisionOf } from './file-revision.js';
import { checkRelative, type Scope } from './scope.js';
import type { ViewerFilter } from './viewer-filter.js';

const MAX_HASHED_BYTES = 256 << 20;
const MAX_DIRECTORIES = 1000;
/** The most entries to check against git's ignore rules at once, for a viewer. */
const MAX_BATCH = 10_000;

/** Limits concurrent reads, since each holds file descriptors. */
const readLimit = pLimit(8);

/** Builds a page, retrying with a smaller `size` until it fits in one reply. */
export type Fit = <Page extends object>(size: number, build: (size: number) => Page) => Page;

export interface ReadContext {
  jobs: JobPool;
  /** The job pool schedules listings fairly between owners. */
  owner: string;
  fit: Fit;
}

/**
 * Lists one page without the files that `filter` hides. The page token never names a hidden file
 * either.
 */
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
    const tokenPaths = (next ?? []).map((_, index, names) => pathOf(names.slice(0, index + 1)));
    const hidden = await filter.hiddenAmong([
      ...found.map(({ names }) => pathOf(names)),
      ...tokenPaths,
    ]);
    visible.push(...found.filter(({ names }) => !hidden.has(pathOf(names))));
    if (visible.length > listing.limit)
      return {
        found: visible.slice(0, listing.limit),
        next: visible[listing.limit - 1]?.names,
        tooDeep,
      };
    const hiddenParent = tokenPaths.find((path) => hidden.has(path));
    if (!next || (!hiddenParent && found.length < limit)) return { found: visible, next, tooDeep };
    after = next;
    skipped = hiddenParent ? [...listing.hidden, hiddenParent] : listing.hidden;
  }
}

function list(
  { jobs, owner }: ReadContext,
  scope: Scope,
  directory: string,
  options: Pick<ListFilesJob, 'query' | 'onlyDirectories' | 'limit' | 'after'>,
): Promise<ListFilesPage> {
  const prefix = directory === '.' ? '' : `${directory}/`;
  const run = (input: ListFilesJob): Promise<ListFilesPage> =>
    jobs.run(owner, { name: 'listFiles', input });
  return readLimit(() =>
    scope.withDirectory(directory, ({ stablePath, real }) => {
      const listing = {
        ...options,
        descriptorPath: stablePath,
        realPath: real,
        prefix,
        hidden: scope.hidden,
      };
      return scope.filter ? listVisible(listing, scope.filter, run) : run(listing);
    }),
  );
}

export async function listEntries(
  context: ReadContext,
  scope: Scope,
  { query, limit, page, knownRevision, ...params }: Parsed<'workspace.files'>,
): Promise<Result<'workspace.files'>> {
  const directory = checkRelative(params.directory);
  const after = page ? Buffer.from(page, 'base64url').toString().split('/') : [];
  const revision = query
    ? undefined
    : await readLimit(() => scope.withDirectory(directory, ({ stats }) => revisionOf(stats)));
  const unchanged = (revision !== undefined && revision === knownRevision) || undefined;
  const { found, next, tooDeep }: ListFilesPage = unchanged
    ? { found: [] }
    : await list(context, scope, directory, { query, limit, after });
  const scopeRevision = await scope.revision();
  return context.fit(limit, (size) => {
    const last = size < found.length ? found[size - 1]?.names : next;
    return {
      scopeRevision,
      directory,
      revision,
      unchanged,
      truncated: last !== undefined,
      incomplete: tooDeep,
      entries: found.slice(0, size).map(({ entry }) => entry),
      nextPage: last && Buffer.from(last.join('/')).toString('base64url'),
    };
  });
}

export async function listDirectories(
  context: ReadContext,
  scope: Scope,
  path = '.',
): Promise<Result<'workspace.directories'>> {
  const cwdRelative = checkRelative(path);
  const options = { onlyDirectories: true, limit: MAX_DIRECTORIES, after: [] };
  const { found, next } = await list(context, scope, cwdRelative, options);
  return context.fit(MAX_DIRECTORIES, (size) => ({
    root: scope.root,
    cwdRelative,
    truncated: next !== undefined || size < found.length,
    directories: found
      .slice(0, size)
      .map(({ entry }) => ({ name: entry.name, cwdRelative: entry.path })),
  }));
}

/**
 * Decodes UTF-8, dropping a character that is split by the page's end. Returns `undefined` for
 * binary data.
 */
function decodeText(bytes: Buffer, more: boolean): string | undefined {
  try {
    const decoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });
    return bytes.includes(0) ? undefined : decoder.decode(bytes, { stream: more });
  } catch {
    // The bytes are not valid UTF-8.
    return undefined;
  }
}

/** The extension alone can mislead: `.ts` is registered as video. */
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
  { format, offset, maxBytes = Infinity, knownRevision, ...params }: Parsed<'workspace.readFile'>,
  limit: number,
): Promise<Result<'workspace.readFile'>> {
  const path = checkRelative(params.path);
  // A page must fit any single character, or it could be empty before the end of the file.
  const minBytes = format === 'text' ? 4 : 1;
  const maxPageBytes = Math.max(Math.min(maxBytes, limit), minBytes);
  const { bytes, ...found } = await readLimit(() =>
    scope.withFile(path, async ({ stablePath, real, stats }) => {
      if (!stats.isFile())
        throw new HoldfastError('invalid_request', `${quote(path)} is not a file.`);
      const byteLength = Number(stats.size);
      const realPath = posix.relative(scope.root, real);
      const revision = await revisionOf(stats);
      const about = { byteLength, revision, realPath: realPath === path ? undefined : realPath };
      if (revision === knownRevision) return { ...about, bytes: Buffer.alloc(0), unchanged: true };
      const file = await open(stablePath, 'r');
      try {
        const buffer = Buffer.alloc(Math.max(0, Math.min(maxPageBytes, byteLength - offset)));
        const bytes = buffer.subarray(
          0,
          (await file.read(buffer, 0, buffer.length, offset)).bytesRead,
        );
        const hashed = offset === 0 && byteLength <= MAX_HASHED_BYTES;
        return {
          ...about,
          bytes,
          sha256: hashed ? await hashFile(file, bytes, byteLength) : undefined,
        };
      } finally {
        await file.close();
      }
    }),
  );
  const { byteLength } = found;
  const [name, start] = [posix.basename(path), Math.min(offset, byteLength)];
  const facts = { scopeRevision: await scope.revision(), path, name, ...found };
  return fit(maxPageBytes, (size) => {
    const data = bytes.subarray(0, Math.max(size, minBytes));
    const text = decodeText(data, start + data.length < byteLength);
    if (format === 'text' && text === undefined)
      throw new HoldfastError(
        'unsupported',
        `${quote(path)} is not UTF-8 text. Read it with the format "raw".`,
        because('not_text', { path }),
      );
    const end = start + Buffer.byteLength(format === 'text' ? (text ?? '') : data);
    return {
      ...facts,
      mimeType: mimeTypeOf(name, text !== undefined),
      ...(format === 'text' ? { text } : { data }),
      range: { start, end },
      truncated: end < byteLength && found.revision !== knownRevision,
    };
  });
}
