// Keeps a worktree's checkpoints within their bounds, by dropping the oldest.
import { readdir, rm, stat } from 'node:fs/promises';
import type { Checkpoint, ReviewStore } from './review-store.js';
import type { LastScan } from './snapshot.js';

export const MAX_CHECKPOINTS = 256;

/** Pruning reads every manifest, so it leaves room and runs rarely. */
const KEPT_SHARE = 0.75;

/** The newest are kept whatever they take, so that the last turn or revert can be undone. */
const ALWAYS_KEPT = 2;

/** Returns each object's size, by its path in the store. */
async function storedObjects({ objects }: ReviewStore): Promise<Map<string, number>> {
  const sizes = new Map<string, number>();
  for (const directory of await readdir(objects, { withFileTypes: true })) {
    if (!directory.isDirectory() || !/^[0-9a-f]{2}$/.test(directory.name)) continue;
    for (const file of await readdir(`${objects}/${directory.name}`, { withFileTypes: true })) {
      const path = `${directory.name}/${file.name}`;
      if (file.isFile()) sizes.set(path, (await stat(`${objects}/${path}`)).size);
    }
  }
  return sizes;
}

export async function pruneCheckpoints(store: ReviewStore, maxBytes: number): Promise<void> {
  const { checkpoints, bytes: estimate } = store.state;
  if (checkpoints.length <= MAX_CHECKPOINTS && estimate <= maxBytes) return;
  const unused = await storedObjects(store);
  const manifests = new Set<string>();
  let bytes = 0;
  /** Keeps the manifest and its objects, unless that would take the total over `limit`. */
  const keep = async (manifestId: string | undefined, limit: number): Promise<boolean> => {
    if (!manifestId || manifests.has(manifestId)) return true;
    const ids = [...store.readManifest(manifestId).values()].flatMap(({ exact, clean }) => [
      exact,
      clean,
    ]);
    const paths = new Set(ids.flatMap((each) => each?.replace(/^\d+ (..)/, '$1/') ?? []));
    const { size } = await stat(`${store.manifests}/${manifestId}`);
    const total = [...paths].reduce((sum, path) => sum + (unused.get(path) ?? 0), bytes + size);
    if (total > limit) return false;
    for (const path of paths) unused.delete(path);
    manifests.add(manifestId);
    bytes = total;
    return true;
  };
  await keep(store.read<LastScan>('last-scan')?.manifestId, Infinity);
  const kept: Checkpoint[] = [];
  for (const checkpoint of checkpoints.slice(-MAX_CHECKPOINTS * KEPT_SHARE).reverse()) {
    const limit = kept.length < ALWAYS_KEPT ? Infinity : maxBytes * KEPT_SHARE;
    if (!(await keep(checkpoint.snapshot?.manifestId, limit))) break;
    kept.unshift(checkpoint);
  }
  store.update(() => ({ checkpoints: kept, bytes }));
  for (const name of await readdir(store.manifests))
    if (!manifests.has(name)) await rm(`${store.manifests}/${name}`);
  for (const path of unused.keys()) await rm(`${store.objects}/${path}`, { force: true });
}
