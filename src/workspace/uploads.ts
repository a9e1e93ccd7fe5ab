// A node's file uploads. Each is written to a temporary file next to its destination, and then
// renamed. Its record is stored before the first byte, so after a retry or a crash there is one
// complete file or none.
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { link, lstat, mkdir, open, rename, rm } from 'node:fs/promises';
import { posix } from 'node:path';
import pLimit from 'p-limit';
import { because } from '../protocol/error-causes.js';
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
/** The most records that a node keeps. The oldest are dropped. */
const MAX_RECORDS = 16_384;

/** The field names and states are a stored format. */
interface UploadRecord {
  upload: Upload;
  root: string;
  /** The temporary file, relative to `root`. */
  draft: string;
  /**
   * `written` means that the temporary file is complete, so if it is gone, it was moved into place.
   */
  state: 'begun' | 'written' | 'completed';
  at: number;
}

export function noSuchUpload(uploadId: string): HoldfastError {
  return new HoldfastError(
    'not_found',
    `There is no upload ${quote(uploadId)}. It wrote nothing, or is more than a day old.`,
  );
}

export function sha256Of(bytes: Uint8Array): string {
  return createHash('sha256').update(bytes).digest('hex');
}

export class Uploads {
  /** Keyed by `<owner>.<uploadId>`, oldest first. */
  readonly #records = new Map<string, UploadRecord>();
  /**
   * Uploads run one at a time, to bound memory and so that a retry sees the outcome of the first
   * attempt.
   */
  readonly #serialize = pLimit(1);

  constructor(private readonly host: Pick<WorkspaceHost, 'settings' | 'layout' | 'disk'>) {
    const stored = readdirSync(host.layout.uploads).flatMap((key): [string, UploadRecord][] => {
      try {
        if (!key.endsWith('.tmp'))
          return [[key, JSON.parse(readFileSync(this.#pathOf(key), 'utf8'))]];
      } catch {
        // A power failure corrupted the record. A retry will write the file again.
      }
      this.#forget(key);
      return [];
    });
    for (const [key, record] of stored.sort(([, a], [, b]) => a.at - b.at))
      this.#records.set(key, record);
  }

  /** Completes or rolls back the uploads that a crash interrupted. */
  recover(): Promise<void> {
    return this.#serialize(async () => {
      for (const [key, record] of this.#records)
        if (record.state !== 'completed') await this.#resolveUnfinished(key, record);
    });
  }

  /**
   * Waits for earlier uploads first, so that a file never appears after "not found" was reported.
   */
  status(
    owner: string,
    uploadId: string,
    root?: string,
    restricted?: boolean,
  ): Promise<Result<'workspace.uploadStatus'> | undefined> {
    return this.#serialize(async () => {
      const record = this.#records.get(`${owner}.${uploadId}`);
      if (record?.state !== 'completed' || (root !== undefined && root !== record.root))
        return undefined;
      // The hash and size would reveal something about a hidden file to a viewer.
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
    return this.#serialize(async () => {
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
          `The upload is larger than ${limit} bytes (limits.blob).`,
          because('file_too_large', { limit }),
        );
      if (params.sha256 !== undefined && params.sha256 !== sha256)
        throw new HoldfastError(
          'invalid_request',
          `The data's SHA-256 is ${sha256}, which does not match the expected hash.`,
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
          'This id was already used for a different upload. Use a new id for each upload.',
        );
      }
      const scopeRevision = await scope.revision();
      if (expectedScopeRevision !== undefined && expectedScopeRevision !== scopeRevision)
        throw revisionConflict('The directory', scopeRevision);
      if (disk.full) throw storageFull();

      const destination = this.#destinationOf(scope, path, params.path);
      const draft = posix.join(posix.dirname(destination), `.holdfast-${newId('upload')}`);
      const upload = { scopeRevision, uploadId, path, sizeBytes: data.length, sha256 };
      const record: UploadRecord = { upload, root, draft, state: 'begun', at: Date.now() };
      this.#store(key, record);
      try {
        await this.#inDirectory(scope, posix.dirname(destination), path, async ({ stablePath }) => {
          const from = `${stablePath}/${posix.basename(draft)}`;
          const to = `${stablePath}/${posix.basename(destination)}`;
          await this.#writeFile({ from, to, data, path }, params.overwrite, () =>
            this.#store(key, { ...record, state: 'written' }),
          );
        });
      } catch (error) {
        await this.#resolveUnfinished(key, record);
        if (isDiskFull(error))
          throw new HoldfastError('storage_full', "The directory's disk is full.");
        throw fileError(error, path);
      }
      this.#store(key, { ...record, state: 'completed' });
      return upload;
    });
  }

  /**
   * Returns the destination relative to the root, following the links that stay inside the root.
   */
  #destinationOf(scope: Scope, path: string, requestedPath: string): string {
    const real = scope.resolve(path);
    if (real === scope.root || requestedPath.endsWith('/'))
      throw new HoldfastError(
        'invalid_request',
        `${quote(requestedPath)} is a directory. Include the file name.`,
      );
    this.#checkWritable(posix.join(scope.root, path), path);
    this.#checkWritable(real, path);
    return posix.relative(scope.root, real);
  }

  #checkWritable(real: string, path: string): void {
    const { settings } = this.host;
    // A hook or a setting in .git makes git run a command. Some file systems ignore case.
    if (/\/\.git(?:\/|$)/i.test(real))
      throw new HoldfastError(
        'forbidden',
        `${quote(path)} is in .git, where uploads are not allowed.`,
      );
    if (
      settings['sandbox.required'] &&
      trustedFiles(settings).some((each) => isWithin(real, realPath(each)))
    )
      throw new HoldfastError('forbidden', `${quote(path)} is one of Holdfast's own files.`);
  }

  /**
   * Creates each parent through the open directory above it, so that a swapped link cannot redirect
   * it.
   */
  #inDirectory(
    scope: Scope,
    directory: string,
    path: string,
    work: (directory: OpenFile) => Promise<void>,
  ): Promise<void> {
    const descend = async (parent: OpenFile, [name, ...rest]: string[]): Promise<void> => {
      this.#checkWritable(parent.real, path);
      if (name === undefined) return work(parent);
      const next = `${parent.stablePath}/${name}`;
      await mkdir(next).catch((error: unknown) => {
        if (codeOf(error) !== 'EEXIST') throw error;
      });
      return scope.withCheckedFile(next, path, (child) => descend(child, rest));
    };
    return scope.withCheckedFile(scope.root, path, (root) =>
      descend(root, directory === '.' ? [] : directory.split('/')),
    );
  }

  async #writeFile(
    { from, to, data, path }: { from: string; to: string; data: Uint8Array; path: string },
    overwrite: boolean,
    onWritten: () => void,
  ): Promise<void> {
    const exists = new HoldfastError(
      'name_taken',
      `${quote(path)} already exists, and "overwrite" is off.`,
      because('file_exists', { path }),
    );
    const existing = await lstat(to).catch((error: unknown) => {
      if (codeOf(error) !== 'ENOENT') throw error;
    });
    if (existing && !existing.isFile())
      throw new HoldfastError(
        'invalid_request',
        `${quote(path)} is ${existing.isDirectory() ? 'a directory. Include the file name' : 'not a file'}.`,
      );
    if (existing && !overwrite) throw exists;
    const file = await open(from, 'wx');
    try {
      // Keep the permissions, but not the setuid, setgid or sticky bit.
      if (existing) await file.chmod(existing.mode & 0o777);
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

  /**
   * Resolves an unfinished upload: marks it completed if the file reached its destination, or
   * forgets it.
   */
  async #resolveUnfinished(key: string, record: UploadRecord): Promise<void> {
    const { root, draft, state } = record;
    const placed = await new Scope(root, this.host.settings)
      .withDirectory(posix.dirname(draft), async ({ stablePath }) => {
        const path = `${stablePath}/${posix.basename(draft)}`;
        // Two links mean that the file was linked into place, and none that it was renamed into
        // place.
        const linkCount = await lstat(path).then(
          ({ nlink }) => nlink,
          () => 0,
        );
        await rm(path, { force: true });
        return state === 'written' && linkCount !== 1;
      })
      // The directory was never created, or is gone.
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
