// Reads a session's file in pages, to show it or to download it.
import type { Client } from 'holdfast/browser';
import { formatBytes } from '../components/format.js';
import { MAX_IMAGE_BYTES } from '../components/image-canvas.js';
import { isBinary } from './decode-file.js';
import { imageKindOf } from './paths.js';

/** The most that is shown of a text file or of one file's diff. */
export const MAX_TEXT_BYTES = 2 << 20;

/** A download is held in the page until it is whole. */
const MAX_DOWNLOAD_BYTES = 256 << 20;
const DOWNLOAD_ATTEMPTS = 3;

export interface FileRef {
  sessionId: string;
  path: string;
}

export interface FileContent {
  revision: string;
  /** The start of the file, if it is too large to show. */
  bytes: Uint8Array<ArrayBuffer>;
  byteLength: number;
  realPath?: string;
}

export function joinBytes(pages: Uint8Array[]): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(pages.reduce((sum, { length }) => sum + length, 0));
  let offset = 0;
  for (const page of pages) {
    bytes.set(page, offset);
    offset += page.length;
  }
  return bytes;
}

function bytesToShow(path: string, start: Uint8Array, byteLength: number): number {
  if (imageKindOf(path) && byteLength <= MAX_IMAGE_BYTES) return byteLength;
  return isBinary(start) ? 0 : Math.min(byteLength, MAX_TEXT_BYTES);
}

/** If the file changes between pages, the first page's revision makes the next check read it again. */
export async function readToShow(
  client: Client,
  file: FileRef,
  previous: FileContent | undefined,
  signal: AbortSignal,
): Promise<FileContent> {
  const params = { ...file, format: 'raw', peek: true } as const;
  const knownRevision = previous?.revision;
  let page = await client.call('workspace.readFile', { ...params, knownRevision }, { signal });
  if (previous && page.unchanged) return previous;
  const { revision, byteLength, realPath, data: start = new Uint8Array() } = page;
  const wanted = bytesToShow(file.path, start, byteLength);
  const pages = [start];
  while (page.data?.length && page.range.end < wanted) {
    const rest = { offset: page.range.end, maxBytes: wanted - page.range.end };
    page = await client.call('workspace.readFile', { ...params, ...rest }, { signal });
    pages.push(page.data ?? new Uint8Array());
  }
  return { revision, byteLength, realPath, bytes: joinBytes(pages) };
}

/** Returns `undefined` if the file changed between pages. */
async function readOnce(
  client: Client,
  file: FileRef,
  onProgress: (fraction: number) => void,
  signal: AbortSignal,
): Promise<Uint8Array[] | undefined> {
  const pages: Uint8Array[] = [];
  let revision: string | undefined;
  for (let offset = 0; ;) {
    const params = { ...file, format: 'raw', peek: true, offset } as const;
    const page = await client.call('workspace.readFile', params, { signal });
    if (page.byteLength > MAX_DOWNLOAD_BYTES)
      throw new Error(
        `The console downloads files of up to ${formatBytes(MAX_DOWNLOAD_BYTES)}. For this one, use “holdfast workspace cat”.`,
      );
    if (page.revision !== (revision ??= page.revision) || !page.data) return undefined;
    pages.push(page.data);
    if (!page.truncated) return pages;
    if (page.data.length === 0) return undefined;
    offset = page.range.end;
    onProgress(offset / page.byteLength);
  }
}

/** Returns one version of the file, never a mixture of two. */
export async function readWhole(...args: Parameters<typeof readOnce>): Promise<Uint8Array[]> {
  for (let attempt = 0; attempt < DOWNLOAD_ATTEMPTS; attempt++) {
    const pages = await readOnce(...args);
    if (pages) return pages;
  }
  throw new Error('The file kept changing during the download. Try again once it is written.');
}
