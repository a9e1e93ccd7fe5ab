// The job that lists and searches a workspace's files.
import { mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { afterEach, expect, it, vi } from 'vitest';
import { listFiles } from '../../../src/jobs/list-files.js';
import { inDirectory } from '../../support/directories.js';

const reads = vi.hoisted(() => ({ count: 0 }));
vi.mock('node:fs', async (original) => {
  const fs = await original();
  return { ...fs, readdirSync: (...args) => (reads.count++, fs.readdirSync(...args)) };
});
afterEach(() => void vi.useRealTimers());

const list = (real, options) =>
  listFiles({
    descriptorPath: real,
    realPath: real,
    prefix: '',
    hidden: [],
    limit: 100,
    after: [],
    ...options,
  });

it('reads a large directory once for all its pages, and again when it changes', () =>
  inDirectory((directory) => {
    for (let index = 0; index < 5000; index++) writeFileSync(`${directory}/${index}`, '');
    // A listing is cached only once the directory has been unchanged for a while.
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 60_000 });
    const listAll = () => {
      const names = [];
      for (let after = []; after;) {
        const page = list(directory, { after });
        names.push(...page.found.map(({ entry }) => entry.name));
        after = page.next;
      }
      return names;
    };
    reads.count = 0;
    expect([new Set(listAll()).size, reads.count]).toEqual([5000, 1]);

    // File timestamps are coarse, so repeat the change until the directory's timestamp moves.
    const { ctimeMs } = statSync(directory);
    do {
      rmSync(`${directory}/new`, { force: true });
      writeFileSync(`${directory}/new`, '');
    } while (statSync(directory).ctimeMs === ctimeMs);
    expect([listAll().at(-1), reads.count]).toEqual(['new', 2]);
  }));

it.each([
  [62, 1, undefined],
  [64, 0, true],
])('searches %i directories deep: finds %i, tooDeep is %s', (depth, count, expected) =>
  inDirectory((directory) => {
    mkdirSync(`${directory}/${'d/'.repeat(depth)}x`, { recursive: true });
    const { found, tooDeep } = list(directory, { query: 'x' });
    expect([found.length, tooDeep]).toEqual([count, expected]);
  }),
);
