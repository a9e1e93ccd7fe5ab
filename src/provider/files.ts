// The provider's `workspaceFiles` member: lists, reads and uploads a workspace's or a session's
// files.
import { quote } from '../protocol/errors.js';
import type { Result } from '../protocol/methods.js';
import type { FileEntry } from '../protocol/workspace.js';
import { bytesOf, type ProviderCalls, type CallerParams, type RequestOptions } from './calls.js';
import { providerError } from './errors.js';

/** The largest file that the front end attaches or uploads. */
const MAX_FILE_BYTES = 8 << 20;

type Scoped = { expectedScopeRevision?: string };
type ReadRequest = CallerParams<'workspace.readFile', never>;

type FilePage = Omit<Result<'workspace.files'>, 'entries'> & {
  entries: (Omit<FileEntry, 'kind'> & { kind: 'file' | 'directory' })[];
  maxUploadBytes: number;
};

type WholeText = Result<'workspace.readFile'> & {
  mimeType: 'text/plain';
  text: string;
  sha256: string;
};

export interface FilesMember {
  query(
    request: CallerParams<'workspace.files', never> & Scoped,
    options: RequestOptions,
  ): Promise<FilePage>;
  /** Reads one page. */
  read(
    request: ReadRequest & { expectedScopeRevision?: never },
    options: RequestOptions,
  ): Promise<Result<'workspace.readFile'>>;
  /** Reads a whole text file, to be attached to a prompt. */
  read(request: ReadRequest & Required<Scoped>, options: RequestOptions): Promise<WholeText>;
  upload(
    request: CallerParams<'workspace.upload', 'data'>,
    content: Blob | Uint8Array,
    options: RequestOptions,
  ): Promise<Result<'workspace.upload'>>;
  queryUpload(uploadId: string, options: RequestOptions): Promise<Result<'workspace.uploadStatus'>>;
}

function checkScope(found: { scopeRevision: string }, expected = found.scopeRevision): void {
  if (found.scopeRevision !== expected)
    throw providerError('revision_conflict', 'The directory has changed. Choose the file again.');
}

export function filesMember({ call }: ProviderCalls): FilesMember {
  async function read(
    { expectedScopeRevision, ...request }: ReadRequest & Scoped,
    options: RequestOptions,
  ): Promise<Result<'workspace.readFile'>> {
    const first = await call('workspace.readFile', request, options);
    if (expectedScopeRevision === undefined) return first;
    checkScope(first, expectedScopeRevision);
    let [page, text] = [first, first.text ?? ''];
    while (page.truncated) {
      if (page.byteLength > MAX_FILE_BYTES)
        throw providerError(
          'payload_too_large',
          `${quote(first.path)} is over 8 MiB, too large to attach.`,
        );
      page = await call('workspace.readFile', { ...request, offset: page.range.end }, options);
      text += page.text;
    }
    const range = { start: first.range.start, end: page.range.end };
    return { ...first, mimeType: 'text/plain', text, range, truncated: false };
  }

  return {
    async query({ expectedScopeRevision, query, ...rest }, options) {
      const request = { ...rest, query: query || undefined };
      let found = await call('workspace.files', request, options);
      // A search may return an empty page with more to come, and the front end asks only once.
      while (found.entries.length === 0 && found.nextPage)
        found = await call('workspace.files', { ...request, page: found.nextPage }, options);
      checkScope(found, expectedScopeRevision);
      const entries = found.entries.map((entry) => ({
        ...entry,
        kind: entry.kind === 'directory' ? entry.kind : ('file' as const),
      }));
      return { ...found, entries, maxUploadBytes: MAX_FILE_BYTES };
    },
    // One function serves both overloads. A text file read from its start always has a `sha256`.
    read: read as FilesMember['read'],
    // The front end uploads any dropped file, and relies on an error if the name is taken.
    upload: async ({ overwrite = false, ...request }, content, options) =>
      call('workspace.upload', { ...request, overwrite, data: await bytesOf(content) }, options),
    queryUpload: (uploadId, options) => call('workspace.uploadStatus', { uploadId }, options),
  };
}
