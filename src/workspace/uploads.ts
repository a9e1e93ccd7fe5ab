// A node's uploads. Each is written beside its place and renamed into it, and has a record from before
// the first byte, so that neither a repeat nor a crash leaves anything but one whole file or none.
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { link, lstat, mkdir, open, rename, rm } from 'node:fs/promises';
import { posix } from 'node:path';
import pLimit from 'p-limit';
import { codeOf, HoldfastError, quote, revisionConflict } from '../protocol/errors.js';
import type { Parsed, Result } from '../protocol/methods.js';
import type { Upload } from '../protocol/workspace.js';
import { hashOf } from '../system/hash.js';
import { trustedFiles } from '../sandbox/session-sandbox.js';
import { resolveBlob } from '../store/blobs.js';
import { storageFull } from '../store/disk-reserve.js';
import { isDiskFull, writeAtomically } from '../system/files.js';
import { newId } from '../system/new-id.js';
import { isWithin, realPath } from '../system/paths.js';
import type { WorkspaceHost } from './host.js';
import { checkRelative, fileError, Scope, type OpenFile } from './scope.js';
import { ViewerFilter } from './viewer-filter.js';

const RETENTION_MS = 24 * 3_600_000;
/** Of a node. The oldest give way. */
const MAX_RECORDS = 16_384;

/** These names are a stored format. */
interface UploadRecord {
  upload: Upload;
  root: string;
  /** From the root. */
  draft: string;
  /** `written`: the draft is whole, so if it is gone, it is in its place. */
  state: 'begun' | 'written' | 'completed';
  at: number;
}

export function noSuchUpload(uploadId: string): HoldfastError {
  return new HoldfastError(
    'not_found',
    `There is no upload ${quote(uploadId)}. It has written nothing, or is over a day old.`,
  );
}

export function sha256Of(bytes: Uint8Array): string {
  return createHash('sha256').update(bytes).digest('hex');
}

export class Uploads {
  /** By `<owner>.<uploadId>`, oldest first. */
  readonly #records = new Map<string, UploadRecord>();
  /** One at a time, so that few are in memory and a repeat finds the first settled. */
  readonly #inTurn = pLimit(1);

  constructor(private readonly host: WorkspaceHost) {
    const stored = readdirSync(host.layout.uploads).flatMap((key): [string, UploadRecord][] => {
      try {
        if (!key.endsWith('.tmp'))
          return [[key, JSON.parse(readFileSync(this.#pathOf(key), 'utf8'))]];
      } catch {
        // A power cut took it, and a repeat writes the file again.
      }
      this.#forget(key);
      return [];
    });
    for (const [key, record] of stored.sort(([, a], [, b]) => a.at - b.at))
      this.#records.set(key, record);
  }

  /** Settles those that a crash cut off. */
  recover(): Promise<void> {
    return this.#inTurn(async () => {
      for (const [key, record] of this.#records)
        if (record.state !== 'completed') await this.#settle(key, record);
    });
  }

  /** It waits for those that came before it, so that "not found" is never followed by the file. */
  status(
    owner: string,
    uploadId: string,
    root?: string,
    restricted?: boolean,
  ): Promise<Result<'workspace.uploadStatus'> | undefined> {
    return this.#inTurn(async () => {
      const record = this.#records.get(`${owner}.${uploadId}`);
      if (record?.state !== 'completed' || record.root !== (root ?? record.root)) return undefined;
      // Its hash and size would tell a viewer of a hidden file's content.
      const filter = restricted && new ViewerFilter({ host: this.host, owner }, record.root);
      const real = realPath(posix.join(record.root, record.upload.path));
      if (filter && (await filter.hiddenAmong([real])).size > 0) return undefined;
      return { ...record.upload, state: record.state };
    });
  }

  write(
    owner: string,
    root: string,
    params: Parsed<'workspace.upload'>,
  ): Promise<Result<'workspace.upload'>> {
    return this.#inTurn(async () => {
      const { layout, settings, disk } = this.host;
      const { idempotencyKey, expectedScopeRevision } = params;
      const scope = new Scope(root, settings);
      const path = checkRelative(params.path);
      const uploadId =
        params.uploadId ?? (idempotencyKey ? hashOf(`${root} ${idempotencyKey}`) : newId('up'));
      const data = resolveBlob(layout, owner, params.data);
      const sha256 = sha256Of(data);
      const limit = settings['limits.blob'];
      if (data.length > limit)
        throw new HoldfastError(
          'payload_too_large',
          `An upload has at most ${limit} bytes (limits.blob).`,
          { limit },
        );
      if (sha256 !== (params.sha256 ?? sha256))
        throw new HoldfastError(
          'invalid_request',
          `The data's SHA-256 is ${sha256}, and not the one given.`,
        );

      const key = `${owner}.${uploadId}`;
      const earlier = this.#records.get(key);
      if (earlier?.state === 'completed') {
        if (
          earlier.root === root &&
          earlier.upload.path === path &&
          earlier.upload.sha256 === sha256
        )
          return { ...earlier.upload, replayed: true };
        throw new HoldfastError(
          'idempotency_conflict',
          'This id was used for another upload. Use a new one for each.',
        );
      }
      const scopeRevision = await scope.revision();
      if (scopeRevision !== (expectedScopeRevision ?? scopeRevision))
        throw revisionConflict('The directory', scopeRevision);
      if (disk.full) throw storageFull();

      const place = this.#placeOf(scope, path, params.path);
      const draft = posix.join(posix.dirname(place), `.holdfast-${newId('upload')}`);
      const upload = { scopeRevision, uploadId, path, sizeBytes: data.length, sha256 };
      const record: UploadRecord = { upload, root, draft, state: 'begun', at: Date.now() };
      this.#store(key, record);
      try {
        await this.#inDirectory(scope, posix.dirname(place), path, async ({ stablePath: held }) => {
          const [from, to] = [draft, place].map((each) => `${held}/${posix.basename(each)}`);
          await this.#put({ from: from ?? '', to: to ?? '', data, path }, params.overwrite, () =>
            this.#store(key, { ...record, state: 'written' }),
          );
        });
      } catch (error) {
        await this.#settle(key, record);
        if (isDiskFull(error))
          throw new HoldfastError('storage_full', "The directory's disk is full.");
        throw fileError(error, path);
      }
      this.#store(key, { ...record, state: 'completed' });
      return upload;
    });
  }

  /** From the root, with the links that stay inside followed. */
  #placeOf(scope: Scope, path: string, given: string): string {
    const real = scope.resolve(path);
    if (real === scope.root || given.endsWith('/'))
      throw new HoldfastError(
        'invalid_request',
        `${quote(given)} names a directory. Give the file's name too.`,
      );
    this.#checkWritable(posix.join(scope.root, path), path);
    this.#checkWritable(real, path);
    return posix.relative(scope.root, real);
  }

  #checkWritable(real: string, path: string): void {
    const { settings } = this.host;
    // A hook or a setting there has git run a command. Some file systems ignore case.
    if (/\/\.git(?:\/|$)/i.test(real))
      throw new HoldfastError('forbidden', `${quote(path)} is in .git, where nothing is uploaded.`);
    if (
      settings['sandbox.required'] &&
      trustedFiles(settings).some((each) => isWithin(real, realPath(each)))
    )
      throw new HoldfastError('forbidden', `${quote(path)} is Holdfast's own.`);
  }

  /** Makes each directory on the way from the one above it, which is held. */
  #inDirectory(
    scope: Scope,
    directory: string,
    path: string,
    work: (directory: OpenFile) => Promise<void>,
  ): Promise<void> {
    const descend = async (above: OpenFile, [name, ...rest]: string[]): Promise<void> => {
      this.#checkWritable(above.real, path);
      if (name === undefined) return work(above);
      const next = `${above.stablePath}/${name}`;
      await mkdir(next).catch((error: unknown) => {
        if (codeOf(error) !== 'EEXIST') throw error;
      });
      return scope.withCheckedFile(next, path, (below) => descend(below, rest));
    };
    return scope.withCheckedFile(scope.root, path, (root) =>
      descend(root, directory === '.' ? [] : directory.split('/')),
    );
  }

  async #put(
    { from, to, data, path }: { from: string; to: string; data: Uint8Array; path: string },
    overwrite: boolean,
    onWritten: () => void,
  ): Promise<void> {
    const exists = new HoldfastError(
      'name_taken',
      `${quote(path)} exists, and "overwrite" is off.`,
    );
    const before = await lstat(to).catch((error: unknown) => {
      if (codeOf(error) !== 'ENOENT') throw error;
    });
    if (before && !before.isFile())
      throw new HoldfastError(
        'invalid_request',
        `${quote(path)} is ${before.isDirectory() ? "a directory. Give the file's name too" : 'not a file'}.`,
      );
    if (before && !overwrite) throw exists;
    const file = await open(from, 'wx');
    try {
      if (before) await file.chmod(before.mode & 0o777);
      await file.writeFile(data);
      await file.sync();
    } finally {
      await file.close();
    }
    onWritten();
    if (overwrite) return rename(from, to);
    await link(from, to).catch((error: unknown) => {
      throw codeOf(error) === 'EEXIST' ? exists : error;
    });
    await rm(from);
  }

  async #settle(key: string, record: UploadRecord): Promise<void> {
    const { root, draft, state } = record;
    const placed = await new Scope(root, this.host.settings)
      .withDirectory(posix.dirname(draft), async ({ stablePath: held }) => {
        const path = `${held}/${posix.basename(draft)}`;
        // A second name is the one in its place. If it has none left, it was renamed.
        const names = await lstat(path).then(
          ({ nlink }) => nlink,
          () => 0,
        );
        await rm(path, { force: true });
        return state === 'written' && names !== 1;
      })
      // Its directory was never made, or is gone.
      .catch(() => false);
    if (placed) this.#store(key, { ...record, state: 'completed' });
    else this.#forget(key);
  }

  #store(key: string, record: UploadRecord): void {
    writeAtomically(this.#pathOf(key), JSON.stringify(record));
    this.#records.set(key, record);
    for (const [oldest, { at, state }] of this.#records) {
      if (this.#records.size <= MAX_RECORDS && at + RETENTION_MS > Date.now()) break;
      if (state === 'completed' && oldest !== key) this.#forget(oldest);
    }
  }

  #forget(key: string): void {
    this.#records.delete(key);
    rmSync(this.#pathOf(key), { force: true });
  }

  #pathOf(key: string): string {
    return `${this.host.layout.uploads}/${key}`;
  }
}
