// Follows a worktree's changes: the list of files, one file's patch, or one side of a file.
import { useCallback, useMemo } from 'react';
import { MAX_IMAGE_BYTES } from '../components/image-canvas.js';
import { useApp } from '../state/hooks.js';
import type { FileText } from './decode-file.js';
import { useFollowed, type Load } from './follow.js';
import { parsePatch } from './parse-patch.js';
import { readDiff, type DiffContent, type DiffSource } from './read-diff.js';
import { MAX_TEXT_BYTES } from './read-file.js';

const MAX_FILES = 50_000;

export interface DiffTarget extends DiffSource {
  /** Without it, only the files and their line counts are read. */
  path?: string;
  side?: 'old' | 'new';
}

/** Idle without a target. */
export function useDiff(
  target: DiffTarget | undefined,
  options: Parameters<typeof useFollowed>[1],
): ReturnType<typeof useFollowed<DiffContent>> {
  const { client } = useApp();
  const key = target && JSON.stringify(target);
  const load = useCallback<Load<DiffContent>>(
    (previous, signal) => {
      const params: DiffTarget = JSON.parse(key ?? '');
      const maxBytes = params.side ? MAX_IMAGE_BYTES : MAX_TEXT_BYTES;
      return params.path === undefined
        ? readDiff(
            client,
            { ...params, format: 'stat' },
            { maxOffset: MAX_FILES, previous, signal },
          )
        : readDiff(client, { ...params, format: 'raw' }, { maxOffset: maxBytes, previous, signal });
    },
    [client, key],
  );
  return useFollowed(target && load, options);
}

export function usePatch(data: DiffContent | undefined): FileText | undefined {
  return useMemo(
    () => data && parsePatch(new TextDecoder().decode(data.bytes), data.isCut),
    [data],
  );
}
