// A workspace with a damaged journal keeps its worktrees, reports the damage, and can be repaired.
// The cases of a test share one stack and its restarts. Each case has its own owner.
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { damagedWorkspaces } from '../../../src/workspace/stored-workspace.js';
import { agentsSetting } from '../../support/agents.js';
import { holdfast, ownStack } from '../../support/fixtures.js';
import { failsWith } from '../../support/sessions.js';
import { newRepository, newWorktree, publish, writeFiles } from '../../support/workspaces.js';

const readIfPresent = (path) => (existsSync(path) ? readFileSync(path) : undefined);

/** Creates a workspace with an extension, and two worktrees with unsaved work and no session. */
async function newFixture(stack, owner) {
  const client = await stack.connect({ owner });
  const { scratch } = stack;
  const repository = await newRepository({ scratch, client }, undefined, { displayName: 'app' });
  await publish(repository, { name: 'kit', version: '1.0.0' });
  const worktrees = [await newWorktree(repository), await newWorktree(repository)];
  for (const { path } of worktrees) writeFiles(path, { work: 'unsaved\n' });
  for (const { sessionId } of (await repository.call('worktree.list')).worktrees)
    await client.call('session.delete', { sessionId });
  const directory = `${scratch.layout.workspaces}/${repository.workspaceId}.${owner}`;
  return { owner, repository, worktrees, directory, journal: `${directory}/journal.1.1` };
}

/** `cases` maps an owner to a case. Its `corrupt` runs while the supervisor is down. */
async function startDamaged(cases) {
  const stack = await ownStack({ settings: { AGENTS: agentsSetting() } });
  const fixtures = [];
  for (const [owner, each] of Object.entries(cases))
    fixtures.push({ ...each, ...(await newFixture(stack, owner)) });
  await stack.killSupervisor();
  for (const fixture of fixtures) {
    fixture.corrupt(fixture.journal, fixture.directory);
    fixture.bytes = readIfPresent(fixture.journal);
  }
  await stack.startSupervisor();
  return { stack, fixtures };
}

async function expectWorktreesIntact({ owner, repository, worktrees }) {
  const states = (await repository.call('worktree.list')).worktrees.map(({ state }) => state);
  expect(states, owner).toEqual(['ready', 'ready']);
  for (const { call } of worktrees) expect((await call('diff')).patch, owner).toContain('+unsaved');
}

const flipByte = (positionIn) => (journal) => {
  const bytes = readFileSync(journal);
  bytes[positionIn(bytes)] ^= 0xff;
  writeFileSync(journal, bytes);
};
const flipFirstWorktree = flipByte((bytes) => bytes.indexOf('preparing'));
const flipLastRecord = flipByte((bytes) => bytes.length - 2);

function zeroTail(journal) {
  const bytes = readFileSync(journal);
  writeFileSync(journal, bytes.fill(0, bytes.indexOf('preparing')));
}

/** A workspace that was stored by an older release has no backup file. */
const withoutBackup = (corrupt) => (journal, directory) => {
  rmSync(`${directory}/worktrees`);
  corrupt(journal);
};

it('reports and repairs a journal that is corrupt, empty or deleted', async () => {
  const { stack, fixtures } = await startDamaged({
    'first-record': { corrupt: flipByte(() => 20), message: 'is damaged at byte 0', extensions: 1 },
    'later-record': { corrupt: flipFirstWorktree, message: 'is damaged at byte', extensions: 1 },
    'no-backup': {
      corrupt: withoutBackup(flipFirstWorktree),
      message: 'is damaged at byte',
      extensions: 1,
    },
    emptied: {
      corrupt: (journal) => writeFileSync(journal, ''),
      message: 'is damaged at byte 0',
      extensions: 0,
    },
    deleted: {
      corrupt: (journal) => rmSync(journal),
      message: 'has lost its journal',
      extensions: 0,
    },
  });
  const { workspaces } = stack.scratch.layout;

  for (const fixture of fixtures) {
    const { owner, repository, worktrees, journal, bytes, message } = fixture;
    const cli = (...args) =>
      holdfast(stack.scratch, [...args, '--nats', stack.nats.url], {
        env: { HOLDFAST_OWNER: owner },
      });
    expect((await repository.call('workspace.get')).workspace, owner).toMatchObject({
      state: 'damaged',
      displayName: 'app',
      path: repository.path,
      damage: expect.stringContaining(message),
    });
    for (const method of ['worktree.list', 'workspace.remove'])
      await failsWith(repository.call(method), 'internal', message);
    for (const args of [['ls'], ['path', worktrees[0].branch]])
      expect(await cli('worktree', ...args), owner).toMatchObject({
        status: expect.toSatisfy((status) => status !== 0),
        stderr: expect.stringMatching(new RegExp(`${message}.*holdfast workspace repair`)),
      });
    expect(
      damagedWorkspaces(workspaces).filter((each) => each.owner === owner),
      owner,
    ).toMatchObject([{ displayName: 'app', worktrees: worktrees.map(({ path }) => path) }]);
    expect(readIfPresent(journal), owner).toEqual(bytes);

    fixture.keptIn = JSON.parse((await cli('workspace', 'repair', 'app', '--json')).stdout).keptIn;
    if (bytes) expect(readFileSync(`${fixture.keptIn}/journal.1.1`), owner).toEqual(bytes);
  }

  await stack.restartSupervisor();
  for (const fixture of fixtures) {
    const { owner, repository, directory, keptIn, extensions } = fixture;
    await expectWorktreesIntact(fixture);
    expect((await repository.call('extension.list')).extensions, owner).toHaveLength(extensions);
    const packages = [`${directory}/packages`, keptIn].flatMap((each) => readdirSync(each));
    expect(
      packages.filter((name) => name.length === 64),
      owner,
    ).toHaveLength(1);
  }
  expect(damagedWorkspaces(workspaces)).toEqual([]);
});

it('loses no worktree to damage that looks like a torn write', async () => {
  const { stack, fixtures } = await startDamaged({
    'last-record': { corrupt: flipLastRecord },
    'no-backup': { corrupt: withoutBackup(flipLastRecord) },
    'zeroed-tail': { corrupt: zeroTail },
  });
  for (const fixture of fixtures) await expectWorktreesIntact(fixture);
  await stack.restartSupervisor();
  for (const fixture of fixtures) {
    await expectWorktreesIntact(fixture);
    expect(readFileSync(`${fixture.directory}/torn`), fixture.owner).toEqual(fixture.bytes);
  }
});
