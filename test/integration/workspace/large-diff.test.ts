// Paging through a large worktree diff.
import { readFileSync, writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { findProgram } from '../../../src/system/find-program.js';
import { agentsSetting } from '../../support/agents.js';
import { holdfast, ownScratch, ownStack } from '../../support/fixtures.js';
import { newRepository, newWorktree, shell } from '../../support/workspaces.js';

it('runs git diff once for all pages of a patch, and keeps the pages consistent', async () => {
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
    stderr: expect.stringContaining('truncated at 32 MiB'),
  });
});
