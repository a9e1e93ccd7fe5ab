// Reads a worktree's changes in pages: the list of files, a patch, or one side of a changed file.
import type { Client, Params, Result } from 'holdfast/browser';
import { joinBytes } from './read-file.js';

type Page = Result<'worktree.diff'>;

/** A worktree, and which of its changes to show. */
export type DiffSource = Pick<
  Params<'worktree.diff'>,
  'workspaceId' | 'worktreeId' | 'turnId' | 'since'
>;
export type ChangedFile = Page['files'][number];

export interface DiffContent extends Pick<Page, 'baseCommit' | 'revision' | 'truncated'> {
  files: ChangedFile[];
  fileCount: number;
  bytes: Uint8Array<ArrayBuffer>;
  /** Reading stopped at `maxOffset`. */
  isCut: boolean;
}

interface Options {
  /** Counts files for the format `stat`, and otherwise bytes. */
  maxOffset: number;
  previous?: DiffContent;
  signal: AbortSignal;
}

export async function readDiff(
  client: Client,
  params: Params<'worktree.diff'>,
  { maxOffset, previous, signal }: Options,
): Promise<DiffContent> {
  const knownRevision = previous?.revision;
  let page = await client.call('worktree.diff', { ...params, knownRevision }, { signal });
  if (previous && page.unchanged) return previous;
  const { baseCommit, revision, truncated, fileCount } = page;
  const pages = [page];
  while (page.nextOffset !== undefined && page.nextOffset < maxOffset) {
    const next = { ...params, offset: page.nextOffset, expectedRevision: revision };
    pages.push((page = await client.call('worktree.diff', next, { signal })));
  }
  return {
    ...{ baseCommit, revision, truncated, fileCount },
    files: pages.flatMap(({ files }) => files),
    bytes: joinBytes(pages.flatMap(({ data }) => data ?? [])),
    isCut: page.nextOffset !== undefined,
  };
}
