// `.worktreeinclude`, which copies ignored files into a new worktree.
import { chmodSync, existsSync, rmSync, statSync } from 'node:fs';
import { expect, it } from 'vitest';
import { agentsSetting } from '../../support/agents.js';
import { sharedStack } from '../../support/fixtures.js';
import { read } from '../../support/reviews.js';
import { failsWith } from '../../support/sessions.js';
import { git, newRepository, newWorktree, writeFiles } from '../../support/workspaces.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });

const IGNORED = {
  '.env': 'KEY=1\n',
  'app/.env': 'KEY=2\n',
  'local/é.json': '{}',
  'local/big.log': '',
};

async function repositoryWith(list) {
  const repository = await newRepository(stack, {
    '.gitignore': '.env\nlocal/\n',
    'app/index.js': '',
  });
  writeFiles(repository.path, { ...IGNORED, 'draft.txt': '', '.worktreeinclude': list });
  return repository;
}

const LIST = '.env\n# Settings\nlocal/é.json\ndraft.txt\n';

it.each([
  ['plain', LIST],
  ['with a byte order mark and CRLF', `\ufeff${LIST.replaceAll('\n', '\r\n')}`],
  ['with trailing spaces and no last line end', '.env  \n\nlocal/é.json'],
])('copies the ignored files that a list names, saved %s', async (_, list) => {
  const repository = await repositoryWith(list);
  chmodSync(`${repository.path}/.env`, 0o600);
  const { path } = await newWorktree(repository);
  const copied = [...Object.keys(IGNORED), 'draft.txt'].filter((each) =>
    existsSync(`${path}/${each}`),
  );
  expect(copied).toEqual(['.env', 'app/.env', 'local/é.json']);
  expect([read(path, 'app/.env'), statSync(`${path}/.env`).mode & 0o777]).toEqual([
    'KEY=2\n',
    0o600,
  ]);
  expect(git(path, 'status', '--porcelain')).toBe('');
});

it.each([
  [Buffer.from(`\ufeff${LIST}`, 'utf16le'), 'is not UTF-8'],
  [Buffer.from(LIST, 'latin1'), 'is not UTF-8'],
  ['x\n'.repeat(40_000), 'at most 64 KiB'],
])('refuses list %#, and leaves no branch', async (list, cause) => {
  const repository = await repositoryWith(list);
  await failsWith(newWorktree(repository), 'startup_failed', cause);
  expect(git(repository.path, 'branch')).toBe('* main');
});

it('keeps a worktree whose copy has changed, until that is copied back, deleted or discarded', async () => {
  const repository = await repositoryWith(LIST);
  const [first, second] = [await newWorktree(repository), await newWorktree(repository)];
  writeFiles(first.path, { '.env': 'KEY=new\n', 'app/.env': 'KEY=other\n' });
  writeFiles(second.path, { '.env': 'KEY=second\n' });
  await failsWith(first.call('cleanup'), 'invalid_lifecycle', '".env", "app/.env"');
  writeFiles(repository.path, { '.env': 'KEY=new\n' });
  rmSync(`${first.path}/app/.env`);
  await first.call('cleanup');
  expect((await second.call('inspect')).cleanupBlocker).toBe('changed_copies');
  await second.call('cleanup', { discard: true });
  expect([first, second].map(({ path }) => existsSync(path))).toEqual([false, false]);
});
