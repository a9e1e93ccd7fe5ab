// Holdfast runs the commands in the user's git settings, and none that an agent wrote later.
import { existsSync, mkdtempSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { Journal } from '../../../src/store/journal.js';
import { hashOf } from '../../../src/system/hash.js';
import { agentsSetting, newAgent } from '../../support/agents.js';
import { holdfast, ownStack, sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import { eventually } from '../../support/processes.js';
import { ROOT } from '../../support/scratch.js';
import { failsWith } from '../../support/sessions.js';
import { newWorkspace, newWorktree, shell } from '../../support/workspaces.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });

const ROT13 = 'tr a-z n-za-m';
const BEGIN = `git init -qb main; echo '*.txt filter=rot diff=rot' > .gitattributes; echo hello > a.txt; mkdir tools;`;
const COMMIT = 'git add -A; git commit -qm Work;';
const filter = (command, where = '') =>
  `git config ${where} filter.rot.clean ${command}; git config ${where} filter.rot.smudge ${command};`;
const HOOK = (body) =>
  `printf '#!/bin/sh\\n%s\\n' ${body} > .git/hooks/post-checkout; chmod +x .git/hooks/post-checkout;`;

/**
 * In scripts passed to `sh`, `$MARK` is a command that leaves a marker file, which `ran` checks
 * for.
 */
function newDirectory() {
  const directory = mkdtempSync(stack.scratch.path('trust-'));
  const path = `${directory}/app`;
  const sh = (script, cwd = path) => shell(stack, cwd, `MARK='touch ${directory}/ran'; ${script}`);
  sh('mkdir app', directory);
  onTestFinished(() => void sh('rm -f ~/.gitconfig'));
  return { directory, path, sh, ran: () => existsSync(`${directory}/ran`) };
}

async function repositoryWith(script) {
  const made = newDirectory();
  made.sh(`${BEGIN} ${script} ${COMMIT}`);
  return { ...made, ...(await newWorkspace(stack, {}, { path: made.path })) };
}

const plainFilter = filter(`'${ROT13}'`);
const script = `echo '${ROT13}' > tools/rot.sh;`;

describe('after an agent has changed', () => {
  it.each([
    ['the command', plainFilter, filter('"$MARK; cat"')],
    ['the kind of filter', plainFilter, 'git config filter.rot.process "$MARK"'],
    ["the user's config", filter(`'${ROT13}'`, '--global'), filter('"$MARK; cat"', '--global')],
    [
      'an included file',
      `${filter(`'${ROT13}'`, '-f shared')} git config include.path ../shared;`,
      filter('"$MARK; cat"', '-f shared'),
    ],
    ['a script', script + filter(`'sh tools/rot.sh'`), 'echo "$MARK" >> tools/rot.sh'],
    [
      'a script that is named by its absolute path',
      script + filter('"sh $PWD/tools/rot.sh"'),
      'echo "$MARK" >> tools/rot.sh',
    ],
    [
      'a script that is found from the top',
      script + filter(`'sh "$(git rev-parse --show-toplevel)/tools/rot.sh"'`),
      'echo "$MARK" >> tools/rot.sh',
    ],
    [
      "a script's library",
      `${script} echo '. "$(dirname "$0")/rot.sh"' > tools/main.sh; ${filter(`'sh tools/main.sh'`)}`,
      'echo "$MARK" >> tools/rot.sh',
    ],
    [
      'a script in .git',
      `echo '${ROT13}' > .git/rot.sh; ${filter('"sh $PWD/.git/rot.sh"')}`,
      'echo "$MARK" >> "$(git rev-parse --git-common-dir)/rot.sh"',
    ],
  ])('%s, the trusted filter still runs, and no new worktree is made', async (_, setUp, change) => {
    const repository = await repositoryWith(setUp);
    const { path, call } = await newWorktree(repository);
    for (const cwd of [repository.path, path]) repository.sh(change, cwd);
    repository.sh('echo abc >> a.txt', path);
    expect((await call('diff', { path: 'a.txt' })).patch).toMatch(/ uryyb\n\+nop\n$/);
    expect((await call('inspect')).cleanupBlocker).toBe('uncommitted_changes');
    await failsWith(newWorktree(repository), 'forbidden', 'holdfast worktree trust');
    expect((await repository.call('worktree.options')).untrusted[0]).toMatch(/^filter\.rot\./);
    expect([repository.ran(), (await repository.call('worktree.list')).worktrees.length]).toEqual([
      false,
      1,
    ]);
    // Plain git does run it.
    repository.sh('git diff || true', path);
    expect(repository.ran()).toBe(true);
  });

  it('a script outside the repository, the filter is not run', async () => {
    const repository = await repositoryWith(
      `echo '${ROT13}' > ../rot; ${filter('"sh $(dirname $PWD)/rot"')}`,
    );
    const { path, call } = await newWorktree(repository);
    repository.sh(`echo "$MARK" >> ../rot; echo abc >> ${path}/a.txt`);
    expect((await call('diff')).patch).toContain('+abc');
    await failsWith(newWorktree(repository), 'forbidden', 'filter.rot.clean');
    expect(repository.ran()).toBe(false);
  });

  it('a file that the filter would load from its directory, the filter does not see it', async () => {
    const repository = await repositoryWith(
      filter(`'for f in *.plugin; do [ -e $f ] && . ./$f; done; ${ROT13}'`),
    );
    const { path, call } = await newWorktree(repository);
    repository.sh('echo "$MARK" > x.plugin; echo abc >> a.txt', path);
    expect([(await call('diff')).patch, repository.ran()]).toEqual([
      expect.stringContaining('+nop'),
      false,
    ]);
  });

  it.each([
    ['the hook', HOOK('true'), HOOK('"$MARK"')],
    [
      'the directory of hooks',
      '',
      `${HOOK('"$MARK"')} mv .git/hooks h; git config core.hooksPath h`,
    ],
    [
      "the hook's script on the base branch",
      `echo : > tools/setup; ${HOOK(`'sh tools/setup'`)}`,
      `echo "$MARK" > tools/setup; ${COMMIT} echo : > tools/setup`,
    ],
    [
      'a filter that the hook would trigger',
      HOOK(`'echo x > x.bin; git add x.bin'`),
      `echo '*.bin filter=x' > .git/info/attributes; git config filter.x.clean "$MARK"`,
    ],
  ])('%s, the hook is skipped with a warning', async (_, setUp, change) => {
    const repository = await repositoryWith(setUp);
    await newWorktree(repository);
    repository.sh(change);
    const { call } = await newWorktree(repository);
    expect([(await call('inspect')).worktree.warning, repository.ran()]).toEqual([
      expect.stringContaining('hook was not run'),
      false,
    ]);
    repository.sh('git worktree add -q ../plain');
    expect(repository.ran()).toBe(true);
  });

  it.each([
    'git config remote.origin.uploadpack "$MARK; git upload-pack"',
    'echo "$MARK" > serve',
    'git config remote.origin.url "ext::$MARK"; git config protocol.ext.allow always',
  ])("a partial clone's remote (%s), the trusted remote is still used", async (change) => {
    const { path, sh, ran } = newDirectory();
    sh(`git init -qb main ../origin; cd ../origin; echo 1 > a; ${COMMIT} git config uploadpack.allowFilter true
        git clone -q --filter=blob:none "file://$PWD" ../app; echo 2 > a; ${COMMIT} git -C ../app fetch -q`);
    sh(`echo 'git upload-pack "$@"' > serve; git config remote.origin.uploadpack 'sh serve'`);
    const repository = await newWorkspace(stack, {}, { path });
    await newWorktree(repository);
    sh(change);
    const second = await newWorktree(repository, { baseRef: 'origin/main' });
    expect([readFileSync(`${second.path}/a`, 'utf8'), ran()]).toEqual(['2\n', false]);
  });
});

describe('a session that ran before the workspace was created', () => {
  const untilExposureEnds = (directory) =>
    eventually('the end of the period', () =>
      readFileSync(`${stack.scratch.layout.trust}/me.${hashOf(directory)}.exposed`).includes(
        '"to"',
      ),
    );

  async function expectDistrust({ path, sh, ran }) {
    sh(filter('"$MARK; cat"'));
    await failsWith(
      newWorktree(await newWorkspace(stack, {}, { path })),
      'forbidden',
      'filter.rot',
    );
    expect(ran()).toBe(false);
  }

  it('ends automatic trust if it was an agent in, below or above the repository', async () => {
    const repositories = [];
    for (const where of ['app', 'app/tools', '.']) {
      const made = newDirectory();
      made.sh(BEGIN + COMMIT);
      await (await newAgent(stack, { cwd: `${made.directory}/${where}` })).delete();
      repositories.push(made);
    }
    await stack.restartSupervisor();
    for (const made of repositories) await expectDistrust(made);
  });

  it('ends automatic trust if it could have created the repository, even across a restart', async () => {
    const made = newDirectory();
    const agent = await newAgent(stack, { cwd: made.path });
    await stack.restartSupervisor();
    made.sh(BEGIN + COMMIT);
    await agent.delete();
    await untilExposureEnds(made.path);
    await expectDistrust(made);
  });

  it('does not affect a repository that is created after it ended', async () => {
    const { directory, path, sh } = newDirectory();
    await (await newAgent(stack, { cwd: directory })).close();
    await untilExposureEnds(directory);
    sh(`sleep 0.02; ${BEGIN} ${plainFilter} ${COMMIT}`);
    const made = await newWorktree(await newWorkspace(stack, {}, { path }));
    expect(readFileSync(`${made.path}/a.txt`, 'utf8')).toBe('hello\n');
  });

  it('does not affect settings that existed before it', async () => {
    const { path, sh } = newDirectory();
    sh(BEGIN + plainFilter + COMMIT);
    await (await newAgent(stack, { cwd: path })).delete();
    sh('git config branch.main.description anything; git config core.autocrlf true');
    const made = await newWorktree(await newWorkspace(stack, {}, { path }));
    expect(readFileSync(`${made.path}/a.txt`, 'utf8')).toBe('hello\r\n');
  });

  describeWith(['bwrap'], 'in a sandbox', () => {
    it('also ends automatic trust', async () => {
      const made = newDirectory();
      made.sh(BEGIN + COMMIT);
      await (await stack.sh('cat', { cwd: made.path, sandbox: 'offline' })).close();
      await expectDistrust(made);
    });
  });
});

it('runs a new filter once the user trusts it, and only in the reviewed form', async () => {
  const repository = await repositoryWith('');
  await newWorktree(repository);
  repository.sh(`${script} ${filter(`'sh tools/rot.sh'`)} git add --renormalize .; ${COMMIT}`);
  const { revision, changes } = await repository.call('worktree.trust', { dryRun: true });
  expect(changes[0]).toEqual({
    key: 'filter.rot.clean',
    value: 'sh tools/rot.sh',
    files: [`${repository.path}/tools/rot.sh`],
  });
  repository.sh('echo >> tools/rot.sh');
  await failsWith(
    repository.call('worktree.trust', { expectedRevision: revision }),
    'revision_conflict',
  );
  await failsWith(newWorktree(repository), 'forbidden');
  const args = ['worktree', 'trust', repository.workspaceId, '--nats', stack.nats.url];
  expect((await holdfast(stack.scratch, args)).stdout).toContain('filter.rot.smudge = sh tools');
  const { path } = await newWorktree(repository);
  expect(readFileSync(`${path}/a.txt`, 'utf8')).toBe('hello\n');

  await repository.call('worktree.trust', { idempotencyKey: 'once' });
  repository.sh(filter('"$MARK"'));
  await repository.call('worktree.trust', { idempotencyKey: 'once' });
  await failsWith(newWorktree(repository), 'forbidden');
});

describeWith(['git-lfs'], 'Git LFS', () => {
  it('needs no trust, and runs no extension that an agent added', async () => {
    const repository = await repositoryWith('');
    await newWorktree(repository);
    repository.sh(`git lfs install --local; git lfs track '*.bin'; echo large > x.bin; ${COMMIT}
      for each in clean smudge; do git config lfs.extension.x.$each "$MARK"; done; git config lfs.extension.x.priority 0`);
    const { path, call } = await newWorktree(repository);
    expect(readFileSync(`${path}/x.bin`, 'utf8')).toBe('large\n');
    repository.sh('echo more >> x.bin', path);
    expect([(await call('diff')).fileCount, repository.ran()]).toEqual([1, false]);
  });
});

describeWith(['bwrap'], 'with a mandatory sandbox', () => {
  it('the filter and the hook run inside the sandbox', async () => {
    const read = [dirname(dirname(process.execPath)), `${ROOT}test/support`];
    const sandboxed = await ownStack({
      settings: {
        AGENTS: agentsSetting(),
        SANDBOX_PROFILES: JSON.stringify({ agents: { read } }),
        SANDBOX_REQUIRED: 'agents',
      },
    });
    const path = mkdtempSync(sandboxed.scratch.path('boxed-'));
    const hook = HOOK(`"touch ${path}/escaped; echo made > made"`);
    shell(sandboxed, path, `${BEGIN} ${script} ${filter(`'sh tools/rot.sh'`)} ${hook} ${COMMIT}`);
    const made = await newWorktree(await newWorkspace(sandboxed, {}, { path }));
    expect(readFileSync(`${made.path}/a.txt`, 'utf8')).toBe('hello\n');
    expect([(await made.call('diff')).files, existsSync(`${path}/escaped`)]).toMatchObject([
      [{ path: 'made' }],
      false,
    ]);
  });
});

it('diffs without filters a worktree that an older release checked out without them', async () => {
  const repository = await repositoryWith(plainFilter);
  const { id, path, call } = await newWorktree(repository);
  await stack.killSupervisor();
  const journal = Journal.open(`${stack.scratch.layout.workspaces}/${repository.workspaceId}.me`);
  const { filtered: _, ...old } = journal.table('worktrees').get(id);
  journal.append({ rows: [['worktrees', id, old]] });
  repository.sh('git show HEAD:a.txt > a.txt', path);
  await stack.startSupervisor();
  expect((await call('diff')).patch).toBe('');
  await call('cleanup');
});
