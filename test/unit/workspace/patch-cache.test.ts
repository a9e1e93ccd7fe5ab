import { afterEach, expect, it, vi } from 'vitest';
import { PatchCache } from '../../../src/workspace/worktrees/patch-cache.js';

afterEach(() => void vi.useRealTimers());

it('evicts the least recently used patch when full, and any patch after a minute', () => {
  vi.useFakeTimers();
  const cache = new PatchCache(250);
  const patches = ['a', 'b', 'c'].map((revision) => ({
    revision,
    bytes: Buffer.alloc(100),
    files: [],
  }));
  const kept = () => patches.flatMap(({ revision }) => cache.find('key', revision)?.revision ?? []);
  for (const at of [0, 1, 0, 2]) cache.put('key', patches[at]);
  expect([kept(), cache.find('key').revision, cache.find('other')]).toEqual([
    ['a', 'c'],
    'c',
    undefined,
  ]);
  vi.advanceTimersByTime(60_000);
  expect(kept()).toEqual([]);
});
