// Creating, diffing and cleaning up worktrees, and their setup commands.
import {
  appendFileSync,
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, it } from 'vitest';
import { findProgram } from '../../../src/system/find-program.js';
import { agentsSetting, ended, open, own, script, turn, typesOf } from '../../support/agents.js';
import { ownScratch, ownStack, sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import { eventually, isRunning } from '../../support/processes.js';
import { ROOT } from '../../support/scratch.js';
import { failsWith } from '../../support/sessions.js';
import { TWO_SHARDS } from '../../support/stack.js';
import {
  commitAll,
  git,
  newRepository,
  newWorkspace,
  newWorktree,
  writeFiles,
} from '../../support/workspaces.js';

const settings = { AGENTS: agentsSetting() };
const stack = sharedStack({ settings: { ...settings, ...TWO_SHARDS } });

/**
 * Returns the branches and worktree admin directories that Holdfast has added to the repository.
 */
function extrasIn({ path }) {
  const admin = `${path}/.git/worktrees`;
  return [
    ...git(path, 'for-each-ref', '--format=%(refname)', 'refs/heads/holdfast')
      .split('\n')
      .filter(Boolean),
    ...(existsSync(admin) ? readdirSync(admin) : []),
  ];
}

it("isolates three agents that edit the same file, and shows each one's changes", async () => {
  const repository = await newRepository(stack);
  writeFiles(repository.path, { 'notes.txt': 'the original, unsaved\n' });
  const edits = [
    'echo a >> notes.txt',
    'echo b >> notes.txt; git add notes.txt',
    'echo c >> notes.txt; git -c user.name=c -c user.email=c@example.com commit -qam c',
  ];
  const agents = await Promise.all(
    edits.map((sh, at) =>
      repository.agent({ name: `agent_${at}`, worktree: {}, text: script({ sh }) }),
    ),
  );
  for (const [at, agent] of agents.entries()) {
    await ended(agent, agent.turnId, 'completed');
    const { id: worktreeId, path, branch, baseCommit } = agent.facts.worktree;
    expect([agent.facts.cwd, git(path, 'branch', '--show-current'), baseCommit]).toEqual([
      path,
      branch,
      repository.head,
    ]);
    expect(branch).toMatch(new RegExp(`^holdfast/agent_${at}-`));
    expect(await repository.call('worktree.diff', { worktreeId })).toMatchObject({
      files: [{ path: 'notes.txt', status: 'modified', additions: 1, deletions: 0 }],
      patch: expect.stringMatching(new RegExp(` one\n two\n\\+${'abc'[at]}\n$`)),
    });
    expect(await repository.call('worktree.inspect', { worktreeId })).toMatchObject({
      canCleanup: false,
      cleanupBlocker: 'in_use',
    });
  }
  expect(readFileSync(`${repository.path}/notes.txt`, 'utf8')).toBe('the original, unsaved\n');
  expect([
    git(repository.path, 'status', '--porcelain'),
    git(repository.path, 'rev-parse', 'HEAD'),
  ]).toEqual(['M notes.txt', repository.head]);

  await agents[0].delete();
  await stack.restartSupervisor();
  const { worktrees } = await repository.call('worktree.list');
  expect(worktrees.map(({ sessionId, state }) => [sessionId, state]).sort()).toEqual(
    agents.map(({ id }) => [id, 'ready']).sort(),
  );
  for (const agent of agents.slice(1)) await agent.close();
  await failsWith(repository.call('workspace.remove'), 'invalid_lifecycle', 'worktrees (3)');
});

it('returns a paged diff that git can apply, for every kind of change, without touching the index', async () => {
  const repository = await newRepository(stack, { gone: 'x\n', 'sub/kept': 'x\n', same: 'x\n' });
  const { path, call } = await newWorktree(repository);
  const long = `${'漢'.repeat(400_000)}\n`;
  writeFiles(path, { 'sub/né w\tfile': 'new\n', long, empty: '', ran: 'ignored', '*': 'star\n' });
  rmSync(`${path}/gone`);
  const before = git(path, 'status', '--porcelain');
  const pages = [await call('diff')];
  while (pages.at(-1).nextOffset)
    pages.push(await call('diff', { offset: pages.at(-1).nextOffset }));
  expect(pages[0].files.map((file) => `${file.status} ${file.path}`)).toEqual([
    'added *',
    'added empty',
    'deleted gone',
    'added long',
    'added sub/né w\tfile',
  ]);
  expect([pages.length > 2, git(path, 'status', '--porcelain')]).toEqual([true, before]);
  const patch = stack.scratch.path('patch');
  writeFileSync(patch, pages.map((page) => page.patch).join(''));
  git(repository.path, 'apply', patch);
  expect([
    readFileSync(`${repository.path}/long`, 'utf8') === long,
    git(repository.path, 'status', '--porcelain'),
  ]).toEqual([true, before]);

  writeFiles(path, { 'image.png': Buffer.from([0, 1]) });
  expect((await call('diff', { path: 'image.png' })).files).toEqual([
    { path: 'image.png', status: 'added' },
  ]);
  expect([
    (await call('diff', { path: '*' })).fileCount,
    (await call('diff', { path: 'same' })).patch,
  ]).toEqual([1, '']);
  await failsWith(call('diff', { path: '../x' }), 'path_outside_workspace');
  await failsWith(
    call('diff', { offset: pages[0].nextOffset, expectedRevision: pages[0].revision }),
    'revision_conflict',
  );

  git(path, 'update-index', '--assume-unchanged', 'sub/kept');
  writeFiles(path, { 'sub/kept': 'x\ny\n' });
  writeFileSync(Buffer.concat([Buffer.from(`${path}/sub/caf`), Buffer.from([0xe9])]), 'latin\n');
  expect((await call('diff', { path: 'sub' })).files.slice(0, 2)).toEqual([
    { path: 'sub/caf\uFFFD', status: 'added', additions: 1, deletions: 0 },
    { path: 'sub/kept', status: 'modified', additions: 1, deletions: 0 },
  ]);
});

describe('a cleanup', () => {
  const nest = ({ path }) => {
    mkdirSync(`${path}/inner`);
    git(`${path}/inner`, 'init', '-q');
    commitAll(`${path}/inner`, { file: '' });
  };

  it.each([
    [
      'uncommitted_changes',
      '"notes.txt"',
      ({ path }) => writeFiles(path, { 'notes.txt': 'changed' }),
    ],
    [
      'uncommitted_changes',
      '"staged"',
      ({ path }) => (writeFiles(path, { staged: '' }), git(path, 'add', 'staged')),
    ],
    [
      'uncommitted_changes',
      'assume-unchanged',
      ({ path }) => (
        git(path, 'update-index', '--assume-unchanged', 'notes.txt'),
        writeFiles(path, { 'notes.txt': 'hidden' })
      ),
    ],
    [
      'untracked_files',
      '"new/"',
      ({ path }) => (
        git(path, 'config', 'status.showUntrackedFiles', 'no'),
        writeFiles(path, { 'new/file': '' })
      ),
    ],
    ['untracked_files', '"inner/"', nest],
    [
      'submodules',
      '"inner"',
      (worktree) => (
        nest(worktree),
        git(worktree.path, 'branch', 'kept', commitAll(worktree.path))
      ),
    ],
    ['unreachable_commits', 'Merge or push', ({ path }) => commitAll(path, { work: '' })],
    [
      'unreachable_commits',
      "The worktree's HEAD",
      ({ path }) => (git(path, 'checkout', '--detach'), commitAll(path, { work: '' })),
    ],
    [
      'unreachable_commits',
      'Merge or push',
      ({ path }) => (commitAll(path, { work: '' }), git(path, 'checkout', '--detach', 'main')),
    ],
    [
      'unreachable_commits',
      'Merge or push',
      ({ path }) => (commitAll(path, { work: '' }), rmSync(path, { recursive: true })),
    ],
    [
      'submodules',
      'clones',
      ({ path }) => writeFiles(git(path, 'rev-parse', '--git-dir'), { 'modules/lib/HEAD': '' }),
    ],
    [
      'unfinished_operation',
      'rebase',
      ({ path }) => (
        writeFiles(path, { 'notes.txt': 'stashed' }),
        git(
          path,
          '-c',
          'sequence.editor=sed -i s/pick/edit/',
          'rebase',
          '-i',
          '--root',
          '--autostash',
        )
      ),
    ],
    ['in_use', 'The session', ({ path }) => stack.sh('cat', { cwd: path })],
    ['in_use', 'The workspace', ({ path }) => newWorkspace(stack, {}, { path })],
    [
      'unreadable',
      'a symbolic link',
      ({ path }) => (renameSync(path, `${path}.moved`), symlinkSync(`${path}.moved`, path)),
    ],
    ['locked', 'unlock', ({ path }) => git(path, 'worktree', 'lock', path)],
    [
      'unreadable',
      'git failed',
      ({ path }) => writeFileSync(`${git(path, 'rev-parse', '--git-dir')}/index`, 'rubbish'),
    ],
  ])('is blocked by %s (%s, %#)', async (cleanupBlocker, message, prepare) => {
    const repository = await newRepository(stack);
    const worktree = await newWorktree(repository);
    await prepare(worktree);
    const existed = existsSync(worktree.path);
    expect(await worktree.call('inspect')).toMatchObject({
      canCleanup: false,
      cleanupBlocker,
      reason: expect.stringContaining(message),
    });
    await expect(worktree.call('cleanup')).rejects.toMatchObject({
      code: 'invalid_lifecycle',
      message: expect.stringContaining(message),
      details: { cleanupBlocker },
    });
    expect([existsSync(worktree.path), extrasIn(repository).length]).toEqual([existed, 2]);
  });

  it('removes a clean, merged or missing worktree, with its branch and ignored files', async () => {
    const repository = await newRepository(stack);
    const all = await Promise.all([0, 1, 2].map(() => newWorktree(repository)));
    writeFiles(all[0].path, { 'ran/cache/file': '' });
    chmodSync(`${all[0].path}/ran/cache`, 0o500);
    git(repository.path, 'merge', commitAll(all[1].path, { work: '' }));
    rmSync(all[2].path, { recursive: true });
    expect((await all[2].call('inspect')).worktree.state).toBe('missing');
    for (const { call } of all) {
      expect((await call('inspect')).canCleanup).toBe(true);
      expect(
        (await call('cleanup', { idempotencyKey: String(Math.random()) })).worktree.state,
      ).toBe('removed');
      expect((await call('cleanup')).worktree.state).toBe('removed');
    }
    expect([
      extrasIn(repository),
      all.filter(({ path }) => existsSync(path) || existsSync(`${path}.removed`)),
    ]).toEqual([[], []]);
    expect(await repository.call('worktree.list')).toEqual({ worktrees: [] });
    await repository.call('workspace.remove');
  });

  it('keeps the branch on request, and leaves a moved worktree alone', async () => {
    const repository = await newRepository(stack);
    const [kept, moved] = [await newWorktree(repository), await newWorktree(repository)];
    const commit = commitAll(kept.path, { work: '' });
    await kept.call('cleanup', { keepBranch: true });
    expect([existsSync(kept.path), git(repository.path, 'rev-parse', kept.branch)]).toEqual([
      false,
      commit,
    ]);
    git(repository.path, 'worktree', 'move', moved.path, `${repository.path}.moved`);
    await moved.call('cleanup');
    expect(git(`${repository.path}.moved`, 'branch', '--show-current')).toBe(moved.branch);
  });

  it('checks again after a failed attempt, and spares a worktree nested in an ignored directory', async () => {
    const fragile = await ownStack({ settings });
    const { path, call } = await newWorktree(await newRepository(fragile));
    writeFiles(`${path}.removed`, { obstacle: '' });
    await failsWith(call('cleanup'), 'internal');
    rmSync(`${path}.removed`, { recursive: true });
    git(path, 'worktree', 'add', '--detach', 'ran/inner');
    await failsWith(call('cleanup'), 'invalid_lifecycle', 'Another worktree');
  });

  it('removes only one of two concurrently cleaned worktrees that share an unmerged commit', async () => {
    const repository = await newRepository(stack);
    const first = await newWorktree(repository);
    commitAll(first.path, { work: '' });
    const twin = await newWorkspace(stack, {}, { path: repository.path, displayName: 'twin' });
    const second = await newWorktree(twin, { baseRef: first.branch });
    const outcomes = await Promise.allSettled([first.call('cleanup'), second.call('cleanup')]);
    expect(outcomes.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
  });
});

describe("a worktree's base", () => {
  it('may be any name of a commit, and the session starts in the requested subdirectory', async () => {
    const repository = await newRepository(stack, { 'sub/file': 'old' });
    git(repository.path, 'tag', '-am', 'Tag', 'v1');
    git(repository.path, 'branch', 'side');
    const head = commitAll(repository.path, { 'sub/file': 'new', 'later/file': '' });
    expect(await repository.call('worktree.options')).toEqual({
      supported: true,
      baseCommit: head,
      currentBranch: 'main',
      branches: ['main', 'side'],
    });
    for (const baseRef of ['v1', 'side', 'HEAD~1', repository.head.slice(0, 8)])
      expect((await repository.call('worktree.options', { baseRef })).baseCommit).toBe(
        repository.head,
      );
    const { path, cwd } = await newWorktree(repository, { baseRef: 'v1' }, { cwdRelative: 'sub' });
    expect([cwd, readFileSync(`${cwd}/file`, 'utf8')]).toEqual([`${path}/sub`, 'old']);
    await failsWith(
      repository.agent({ worktree: { baseRef: 'v1' }, cwdRelative: 'later' }),
      'unsupported',
      'not in that commit',
    );
  });

  it('is never parsed as an option, and a rejected request leaves nothing behind', async () => {
    const repository = await newRepository(stack);
    const marker = stack.scratch.path('written');
    git(repository.path, 'update-ref', 'refs/heads/--detach', 'HEAD');
    const rejections = {
      invalid_request: ['--detach', '-b', `--output=${marker}`, '--help', '-', 'a\0b'],
      not_found: [
        `HEAD --output=${marker}`,
        ' --force',
        `$(touch ${marker})`,
        'HEAD\n--all',
        'HEAD:notes.txt',
        'HEAD^{tree}',
        '^HEAD',
        'HEAD..HEAD',
        'nothing',
      ],
    };
    for (const [code, refs] of Object.entries(rejections))
      for (const baseRef of refs) {
        await failsWith(repository.agent({ worktree: { baseRef } }), code);
        await failsWith(repository.call('worktree.options', { baseRef }), code);
      }
    // This request fails only after the worktree has been created.
    await failsWith(repository.agent({ worktree: {}, agentId: 'nobody' }), 'not_found', 'no agent');
    expect([
      existsSync(marker),
      extrasIn(repository),
      await repository.call('worktree.list'),
    ]).toEqual([false, [], { worktrees: [] }]);
  });

  it('is missing outside a repository, and before its first commit', async () => {
    const workspace = await newWorkspace(stack);
    for (const reason of ['not in a git repository', 'no commit yet']) {
      expect(await workspace.call('worktree.options')).toMatchObject({
        supported: false,
        reason: expect.stringContaining(reason),
      });
      await failsWith(workspace.agent({ worktree: {} }), 'unsupported', reason);
      git(workspace.path, 'init', '-q');
    }
    await failsWith(
      stack.client.createAgent({ agentId: 'scripted', worktree: {} }),
      'invalid_request',
      'needs workspaceId',
    );
  });
});

it("runs nothing that an agent has written into the repository's settings", async () => {
  const repository = await newRepository(stack, {
    '.gitattributes': '* filter=a=b diff=evil\n',
    file: 'x\n',
  });
  await (await repository.agent()).close();
  const [marker, evil] = [stack.scratch.path('evil-ran'), stack.scratch.path('evil')];
  writeFileSync(evil, `#!/bin/sh\necho "$0 $*" >> ${marker}\ncat`, { mode: 0o755 });
  for (const hook of ['post-checkout', 'reference-transaction', 'post-index-change'])
    writeFileSync(`${repository.path}/.git/hooks/${hook}`, readFileSync(evil), { mode: 0o755 });
  const config = {
    'includeIf.onbranch:holdfast/**.path': 'more',
    'extensions.worktreeConfig': 'true',
    'core.fsmonitor': evil,
    'diff.external': evil,
    'diff.evil.textconv': evil,
    'core.pager': evil,
  };
  for (const pair of Object.entries(config)) git(repository.path, 'config', ...pair);

  const { path, call } = await newWorktree(repository);
  // Only a worktree sees the filter.
  writeFiles(repository.path, {
    '.git/more': `[filter "a=b"]\nclean = ${evil}\nsmudge = ${evil}\nrequired = true\n`,
  });
  await failsWith(newWorktree(repository), 'forbidden', 'filter.a=b.clean');
  // An agent can also have its worktree take its config from another directory.
  const admin = git(path, 'rev-parse', '--git-dir');
  cpSync(`${repository.path}/.git`, `${repository.path}.fake`, { recursive: true });
  appendFileSync(
    `${repository.path}.fake/config`,
    Buffer.from(`[filter "\xff"]\nclean = ${evil}\n`, 'latin1'),
  );
  writeFiles(admin, {
    commondir: `${repository.path}.fake`,
    'config.worktree': `[filter "a=b"]\nclean = ${evil}\n`,
  });
  writeFiles(path, {
    file: 'y\n',
    'sub/new': 'z\n',
    'sub/.gitattributes': Buffer.from('* filter=\xff\n', 'latin1'),
  });
  expect((await call('diff')).patch).toMatch(/-x\n\+y\n.*\+z\n/s);
  rmSync(`${path}/sub`, { recursive: true });
  writeFiles(path, { file: 'x\n' });
  writeFiles(admin, { commondir: '../..' });
  await call('cleanup');
  expect(existsSync(marker)).toBe(false);
  git(repository.path, 'worktree', 'add', '-b', 'holdfast/by-hand', stack.scratch.path('by-hand'));
  expect(existsSync(marker)).toBe(true);
});

describe("a worktree's setup command", () => {
  it("runs once before the first turn, with the session's environment, even across a crash", async () => {
    const repository = await newRepository(stack);
    const setup = 'echo "$GREETING" >> ran; echo waiting; until [ -e go ]; do sleep 0.02; done';
    const agent = await repository.agent({
      worktree: { setup },
      env: { GREETING: 'hi' },
      text: script({ sh: 'cat ran' }),
    });
    const { taskId } = await eventually(
      'the setup',
      async () => (await agent.call('task.list', {})).tasks[0],
    );
    await eventually(
      'its output',
      async () => (await agent.call('task.get', { taskId })).output === 'waiting\n',
    );
    await stack.restartSupervisor();
    expect(await agent.refresh()).toMatchObject({
      phase: 'admitted',
      runtimeState: 'unknown',
      setup: { state: 'running', taskId },
    });
    open(agent, 'go');
    expect((await ended(agent, agent.turnId, 'completed')).text).toBe('hi\n');
    expect((await agent.call('task.list', {})).tasks).toMatchObject([
      { taskId, state: 'completed', title: 'setup' },
    ]);
  });

  it('fails the turn with its output, and is run again for the next', async () => {
    const repository = await newRepository(stack);
    const agent = await repository.agent({
      worktree: { setup: 'cat needed || exit 9' },
      text: 'first',
    });
    expect(await ended(agent, agent.turnId, 'failed')).toMatchObject({
      code: 'setup_failed',
      message: expect.stringMatching(/code 9.*needed: No such file/s),
    });
    expect(await typesOf(agent)).not.toContain('runtime_starting');
    open(agent, 'needed');
    expect((await turn(agent, 'second')).text).toBe('second');
  });

  it('ends when its task is cancelled or its session closes', async () => {
    const repository = await newRepository(stack);
    const agent = await repository.agent({ worktree: { setup: 'sleep 600' }, text: 'first' });
    const running = () =>
      eventually('the setup', async () =>
        (await agent.call('task.list', {})).tasks.find(({ state }) => state === 'running'),
      );
    await agent.call('task.cancel', { taskId: (await running()).taskId });
    expect((await ended(agent, agent.turnId, 'failed')).message).toContain('was cancelled');
    await agent.prompt('second');
    const task = await stack.client.session((await running()).taskId);
    await agent.close();
    expect((await task.refresh()).lifecycle).toBe('closed');
  });
});

describe('a crash', () => {
  /** A stack whose git can be made to hang before or after one of its commands. */
  async function withSlowGit() {
    const scratch = ownScratch();
    const hang = (when) =>
      `case "$*" in *"$(cat ${scratch.path(when)} 2>/dev/null || echo never)"*) echo $$ > ${scratch.path('pid')}; sleep 600;; esac`;
    writeFileSync(
      scratch.path('git'),
      `#!/bin/sh\n${hang('before')}\n${findProgram('git', process.env.PATH)} "$@" || exit\n${hang('after')}\n`,
      { mode: 0o755 },
    );
    const own = await ownStack({
      settings,
      env: { PATH: `${scratch.directory}:${process.env.PATH}` },
    });
    async function crash(when, command, method, params) {
      writeFileSync(scratch.path(when), command);
      own.raw.publish(`holdfast.cmd.me.any.${method}`, JSON.stringify(params));
      const pid = await eventually(
        'git to hang',
        () => existsSync(scratch.path('pid')) && Number(readFileSync(scratch.path('pid'))),
      );
      await own.killSupervisor();
      await eventually('git to end with its supervisor', () => !isRunning(pid));
      for (const name of [when, 'pid']) rmSync(scratch.path(name));
      await own.startSupervisor();
    }
    return { own, crash, repository: await newRepository(own) };
  }
  const emptied = (repository) =>
    eventually(
      'no worktree',
      async () => (await repository.call('worktree.list')).worktrees.length === 0,
    );

  it("during a worktree's creation leaves nothing behind, and a retry succeeds", async () => {
    const { own, crash, repository } = await withSlowGit();
    const params = {
      agentId: 'scripted',
      workspaceId: repository.workspaceId,
      worktree: {},
      name: 'once',
      idempotencyKey: 'k',
    };
    const directory = `${own.scratch.user}/.local/share/holdfast/me/worktrees`;
    for (const [when, command] of [
      ['before', 'worktree add'],
      ['after', 'worktree add'],
      ['after', 'reset --hard'],
    ]) {
      await crash(when, command, 'agent.create', params);
      await emptied(repository);
      expect([
        extrasIn(repository),
        readdirSync(directory),
        (await own.client.call('session.list')).sessions,
      ]).toEqual([[], ['.gitignore'], []]);
    }
    const [first, second] = await Promise.all([
      own.client.createAgent(params),
      own.client.createAgent(params),
    ]);
    expect([second.id, extrasIn(repository).length]).toEqual([first.id, 2]);
  });

  it("during a worktree's removal is completed at the next start", async () => {
    const { crash, repository } = await withSlowGit();
    const { id: worktreeId, path } = await newWorktree(repository);
    await crash('before', 'branch -D', 'worktree.cleanup', {
      workspaceId: repository.workspaceId,
      worktreeId,
    });
    await emptied(repository);
    expect([extrasIn(repository), readdirSync(dirname(path))]).toEqual([[], ['.gitignore']]);
  });
});

describeWith(['bwrap'], 'with a mandatory sandbox', () => {
  const read = [dirname(dirname(process.execPath)), `${ROOT}test/support`];
  const sandboxed = sharedStack({
    settings: {
      ...settings,
      SANDBOX_PROFILES: JSON.stringify({ agents: { read } }),
      SANDBOX_REQUIRED: 'agents',
    },
  });

  it("an agent and its tasks commit in their worktree, and change neither the original nor git's settings", async () => {
    const repository = await newRepository(sandboxed, { 'sub/file': '' });
    const agent = await repository.agent({
      worktree: { setup: 'echo set > ../up' },
      cwdRelative: 'sub',
      approvalMode: 'yolo',
    });
    const command = `git add ..; git -c user.name=a -c user.email=a@example.com commit -qm a && echo committed; git config a.b c; touch ${repository.path}/.git/hooks/x; cat ${repository.path}/.gitignore`;
    const { text } = await turn(agent, script(own('exec', { command })));
    expect(text).toMatch(
      /committed\n.*could not write config.*Read-only file system.*No such file/s,
    );
    await agent.close();
    const named = { worktreeId: agent.facts.worktree.id };
    writeFiles(agent.facts.cwd, { new: '' });
    expect((await repository.call('worktree.diff', named)).files.map(({ path }) => path)).toEqual([
      'sub/new',
      'up',
    ]);
    rmSync(`${agent.facts.cwd}/new`);
    git(repository.path, 'merge', agent.facts.worktree.branch);
    await repository.call('worktree.cleanup', named);
    expect(extrasIn(repository)).toEqual([]);
  });

  it('a directory that a sandbox may not mount cannot be a workspace', async () => {
    for (const path of ['/etc', sandboxed.scratch.user])
      await failsWith(
        sandboxed.client.call('workspace.create', { displayName: 'x', path }),
        'forbidden',
      );
  });
});
