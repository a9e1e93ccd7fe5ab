// Work in a workspace grows no faster than the job.
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { afterEach, expect, it, vi } from 'vitest';
import { listFiles } from '../../../src/jobs/list-files.js';
import { findProgram } from '../../../src/system/find-program.js';
import { PatchCache } from '../../../src/workspace/worktrees/patch-cache.js';
import { agentsSetting } from '../../support/agents.js';
import { holdfast, ownScratch, ownStack } from '../../support/fixtures.js';
import { newRepository, newWorktree, shell } from '../../support/workspaces.js';

const reads = vi.hoisted(() => ({ count: 0 }));
vi.mock('node:fs', async (original) => {
  const fs = await original();
  return { ...fs, readdirSync: (...args) => (reads.count++, fs.readdirSync(...args)) };
});
afterEach(() => void vi.useRealTimers());

it('runs git diff once for all the pages of a patch, which stay those of one patch', async () => {
  const scratch = ownScratch();
  const log = scratch.path('log');
  writeFileSync(
    scratch.path('git'),
    `#!/bin/sh\necho "$*" >> ${log}\nexec ${findProgram('git', process.env.PATH)} "$@"\n`,
    { mode: 0o755 },
  );
  const stack = await ownStack({
    settings: { AGENTS: agentsSetting() },
    env: { PATH: `${scratch.directory}:${process.env.PATH}` },
  });
  const { path, branch, call } = await newWorktree(await newRepository(stack));
  const runs = () => readFileSync(log, 'utf8').match(/ diff /g).length;
  const cli = () => holdfast(stack.scratch, ['worktree', 'diff', branch, '--nats', stack.nats.url]);
  shell(stack, path, 'seq 700000 > data');
  const { stdout } = await cli();
  expect([stdout.length > 5e6, runs()]).toEqual([true, 1]);

  const pages = [await call('diff')];
  shell(stack, path, 'seq 5 600000 > data');
  const { revision: expectedRevision } = pages[0];
  expect((await call('diff')).revision).not.toBe(expectedRevision);
  while (pages.at(-1).nextOffset)
    pages.push(await call('diff', { offset: pages.at(-1).nextOffset, expectedRevision }));
  expect([pages.map(({ patch }) => patch).join('') === stdout, runs()]).toEqual([true, 3]);

  shell(stack, path, `seq -f '%0100.0f' 340000 > data`);
  expect(await cli()).toMatchObject({
    status: expect.toSatisfy((status) => status !== 0),
    stderr: expect.stringContaining('cut at 32 MiB'),
  });
});

it('keeps patches up to a size, and for a minute', () => {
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

it('reads a large directory once for all its pages, and again when it changes', () => {
  const scratch = ownScratch();
  const real = mkdtempSync(scratch.path('large-'));
  shell({ scratch }, real, 'seq -w 5000 | xargs touch');
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 60_000 });
  const all = () => {
    const names = [];
    for (let after = []; after;) {
      const page = listFiles({
        descriptorPath: real,
        realPath: real,
        prefix: '',
        hidden: [],
        limit: 100,
        after,
      });
      names.push(...page.found.map(({ entry }) => entry.name));
      after = page.next;
    }
    return names;
  };
  reads.count = 0;
  expect([new Set(all()).size, reads.count]).toEqual([5000, 1]);
  shell({ scratch }, real, 'sleep 0.05; touch new');
  expect([all().at(-1), reads.count]).toEqual(['new', 2]);
});

it('says when a search has left out what is too deep', () => {
  const scratch = ownScratch();
  const search = (depth) => {
    const real = mkdtempSync(scratch.path('deep-'));
    shell({ scratch }, real, `mkdir -p ${'d/'.repeat(depth)}x`);
    return listFiles({
      descriptorPath: real,
      realPath: real,
      prefix: '',
      hidden: [],
      limit: 9,
      after: [],
      query: 'x',
    });
  };
  expect([search(62), search(64)].map(({ found, tooDeep }) => [found.length, tooDeep])).toEqual([
    [1, undefined],
    [0, true],
  ]);
});
