// A workspace whose journal is damaged keeps its worktrees, says so, and can be repaired.
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { damagedWorkspaces } from '../../../src/workspace/stored-workspace.js';
import { agentsSetting } from '../../support/agents.js';
import { holdfast, ownStack } from '../../support/fixtures.js';
import { failsWith } from '../../support/sessions.js';
import { newRepository, newWorktree, publish, writeFiles } from '../../support/workspaces.js';

/** Two worktrees with unsaved work, whose sessions are gone. `spoil` gets the journal and its directory. */
async function damaged(spoil) {
  const stack = await ownStack({ settings: { AGENTS: agentsSetting() } });
  const repository = await newRepository(stack, undefined, { displayName: 'app' });
  await publish(repository, { name: 'kit', version: '1.0.0' });
  const worktrees = [await newWorktree(repository), await newWorktree(repository)];
  for (const { path } of worktrees) writeFiles(path, { work: 'unsaved\n' });
  for (const { sessionId } of (await repository.call('worktree.list')).worktrees)
    await stack.client.call('session.delete', { sessionId });
  await stack.killSupervisor();
  const directory = `${stack.scratch.layout.workspaces}/${repository.workspaceId}.me`;
  const journal = `${directory}/journal.1.1`;
  spoil(journal, directory);
  const bytes = existsSync(journal) ? readFileSync(journal) : undefined;
  await stack.startSupervisor();
  const cli = (...args) => holdfast(stack.scratch, [...args, '--nats', stack.nats.url]);
  const expectWorktrees = async () => {
    expect((await repository.call('worktree.list')).worktrees.map(({ state }) => state)).toEqual([
      'ready',
      'ready',
    ]);
    for (const { call } of worktrees) expect((await call('diff')).patch).toContain('+unsaved');
  };
  return { stack, repository, worktrees, directory, journal, bytes, cli, expectWorktrees };
}

const flip = (at) => (journal) => {
  const bytes = readFileSync(journal);
  bytes[at(bytes)] ^= 0xff;
  writeFileSync(journal, bytes);
};
/** As the last release stored it. */
const withoutBackup = (spoil) => (journal, directory) => {
  rmSync(`${directory}/worktrees`);
  spoil(journal);
};
const inFirstWorktree = flip((bytes) => bytes.indexOf('preparing'));

it.each([
  ['its first record is bad', flip(() => 20), 'is damaged at byte 0', 1],
  ['a later record is bad', inFirstWorktree, 'is damaged at byte', 1],
  ['it has no backup either', withoutBackup(inFirstWorktree), 'is damaged at byte', 1],
  ['it is emptied', (journal) => writeFileSync(journal, ''), 'is damaged at byte 0', 0],
  ['it is deleted', (journal) => rmSync(journal), 'has lost its journal', 0],
])('names the damage and repairs it when %s', async (_, spoil, said, extensions) => {
  const { stack, repository, worktrees, directory, journal, bytes, cli, expectWorktrees } =
    await damaged(spoil);
  expect((await repository.call('workspace.get')).workspace).toMatchObject({
    ...{ state: 'damaged', displayName: 'app', path: repository.path },
    damage: expect.stringContaining(said),
  });
  for (const method of ['worktree.list', 'workspace.remove'])
    await failsWith(repository.call(method), 'internal', said);
  for (const args of [['ls'], ['path', worktrees[0].branch]])
    expect(await cli('worktree', ...args)).toMatchObject({
      status: expect.toSatisfy((status) => status !== 0),
      stderr: expect.stringMatching(new RegExp(`${said}.*holdfast workspace repair`)),
    });
  expect(damagedWorkspaces(stack.scratch.layout.workspaces)).toMatchObject([
    { displayName: 'app', worktrees: worktrees.map(({ path }) => path) },
  ]);
  expect(existsSync(journal) ? readFileSync(journal) : undefined).toEqual(bytes);

  const { keptIn } = JSON.parse((await cli('workspace', 'repair', 'app', '--json')).stdout);
  if (bytes) expect(readFileSync(`${keptIn}/journal.1.1`)).toEqual(bytes);
  await stack.restartSupervisor();
  await expectWorktrees();
  expect((await repository.call('extension.list')).extensions.length).toBe(extensions);
  const packages = [`${directory}/packages`, keptIn].flatMap((each) => readdirSync(each));
  expect(packages.filter((name) => name.length === 64).length).toBe(1);
  expect(damagedWorkspaces(stack.scratch.layout.workspaces)).toEqual([]);
});

const zeroTail = (journal) => {
  const bytes = readFileSync(journal);
  writeFileSync(journal, bytes.fill(0, bytes.indexOf('preparing')));
};

it.each([
  ['its last record is bad', flip((bytes) => bytes.length - 2)],
  ['it has no backup either', withoutBackup(flip((bytes) => bytes.length - 2))],
  ['its last records are zeroed', zeroTail],
])('loses no worktree to damage that looks like a torn write, when %s', async (_, spoil) => {
  const { stack, directory, bytes, expectWorktrees } = await damaged(spoil);
  await expectWorktrees();
  await stack.restartSupervisor();
  await expectWorktrees();
  expect(readFileSync(`${directory}/torn`)).toEqual(bytes);
});
