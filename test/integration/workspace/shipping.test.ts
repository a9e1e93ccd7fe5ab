// Committing, merging, updating and pushing a worktree, with real hooks, keys and remotes.
import { chmodSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { agentsSetting, ended, open, received, script, turn } from '../../support/agents.js';
import { sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import { eventually } from '../../support/processes.js';
import {
  agentIn,
  agentWithRepository,
  giveIdentity,
  read,
  stateOf,
} from '../../support/reviews.js';
import { ROOT } from '../../support/scratch.js';
import { failsWith } from '../../support/sessions.js';
import { commitAll, git, newRepository, shell, writeFiles } from '../../support/workspaces.js';

const agents = { read: [ROOT, dirname(dirname(process.execPath))] };
const stack = sharedStack({
  settings: { AGENTS: agentsSetting(), SANDBOX_PROFILES: JSON.stringify({ agents }) },
});
beforeAll(() => giveIdentity(stack.scratch));

const logOf = (path, format = '%s') =>
  git(path, 'log', '--topo-order', `--format=${format}`).split('\n');

function addHooks(directory, hooks) {
  for (const [name, body] of Object.entries(hooks)) {
    writeFiles(directory, { [name]: `#!/bin/sh\n${body}\n` });
    chmodSync(`${directory}/${name}`, 0o755);
  }
}

async function completes({ worktree }, action, params) {
  const shipment = await worktree.ship(action, params);
  expect(shipment, JSON.stringify(shipment)).toMatchObject({ state: 'completed' });
  return shipment;
}

/** Also checks that the user's checkout is untouched. */
async function fails({ worktree, repository }, action, failure, params) {
  const before = stateOf(repository.path);
  const shipment = await worktree.ship(action, params);
  expect(shipment, JSON.stringify(shipment)).toMatchObject({ state: 'failed', failure });
  expect(stateOf(repository.path)).toEqual(before);
  return shipment;
}

/** Returns the terminal of the inbox's question. */
async function questionAbout(text) {
  const found = await eventually(`the question ${text}`, async () =>
    (await stack.client.call('inbox.list', {})).items.find((each) =>
      JSON.stringify(each).includes(text),
    ),
  );
  return stack.client.session(found.session.sessionId);
}

function newRemote({ path }) {
  const remote = mkdtempSync(stack.scratch.path('remote-'));
  git(remote, 'init', '-q', '--bare');
  git(path, 'remote', 'add', 'origin', remote);
  return remote;
}

function signWithSsh({ path }, passphrase = '') {
  const keys = mkdtempSync(stack.scratch.path('keys-'));
  shell(
    stack,
    path,
    `ssh-keygen -q -t ed25519 -N '${passphrase}' -f ${keys}/key
    echo "user@example.com $(cat ${keys}/key.pub)" > ${keys}/signers
    git config gpg.format ssh; git config user.signingKey ${keys}/key
    git config gpg.ssh.allowedSignersFile ${keys}/signers; git config commit.gpgSign true`,
  );
  return keys;
}

describe('a merge', () => {
  it("commits what is uncommitted as the user, fast-forwards, and keeps the user's untracked files", async () => {
    const made = await agentWithRepository(stack);
    const { repository, worktree, agent } = made;
    await turn(agent, 'Add a $(file)\nPlease.');
    await made.run('echo a > a; rm notes.txt');
    writeFiles(repository.path, { 'scratch.txt': 'mine\n' });
    expect((await worktree.call('worktree.inspect')).cleanupBlocker).toBe('in_use');
    const { commit } = await completes(made, 'merge');
    expect(stateOf(repository.path)).toMatchObject({ head: commit, status: '?? scratch.txt' });
    expect(logOf(repository.path, '%an %cn: %s')).toEqual([
      'The User The User: Add a $(file)',
      'Test Test: Work',
    ]);
    expect(await completes(made, 'merge')).toMatchObject({ upToDate: true, commit });
    await worktree.call('worktree.cleanup', { close: true });
    expect([
      (await agent.refresh()).lifecycle,
      existsSync(made.path),
      git(repository.path, 'branch'),
    ]).toEqual(['closed', false, '* main']);
    expect((await stack.client.call('session.list', { kind: 'terminal' })).sessions).toEqual([]);
  });

  it.each([false, true])(
    'joins a branch that has moved on, and cleans up (squash: %s)',
    async (squash) => {
      const made = await agentWithRepository(stack);
      const { repository, worktree, branch } = made;
      await made.run('echo a > a; git add a; git commit -qm first; echo b > b');
      commitAll(repository.path, { 'theirs.txt': 'new\n' });
      await completes(made, 'merge', { squash, message: '--all of it' });
      expect(logOf(repository.path)).toEqual(
        squash
          ? ['--all of it', 'Work', 'Work']
          : [`Merge branch '${branch}'`, '--all of it', 'first', 'Work', 'Work'],
      );
      expect(Object.keys(stateOf(repository.path).tree)).toEqual([
        '.gitignore',
        'a',
        'b',
        'notes.txt',
        'theirs.txt',
      ]);
      expect(stateOf(made.path)).toMatchObject({ branch, status: '' });
      expect(await worktree.call('worktree.inspect', { close: true })).toMatchObject({
        merged: true,
        canCleanup: true,
      });

      await made.run('echo later > c; git add c; git commit -qm later');
      await failsWith(
        worktree.call('worktree.cleanup', { close: true }),
        'invalid_lifecycle',
        'has commits that no other branch, tag or remote has (1)',
      );
      expect((await made.agent.refresh()).lifecycle).toBe('running');
      await completes(made, 'merge', { squash });
      await worktree.call('worktree.cleanup', { close: true });
      expect([read(repository.path, 'c'), git(repository.path, 'branch')]).toEqual([
        'later\n',
        '* main',
      ]);
    },
  );

  it('goes to the branch that the worktree came from, though the user has switched', async () => {
    const made = await agentWithRepository(stack);
    const { path } = made.repository;
    await made.run('echo a > a');
    git(path, 'switch', '-qc', 'other');
    writeFiles(path, { 'notes.txt': 'unsaved\n' });
    const before = stateOf(path);
    await completes(made, 'merge');
    expect([stateOf(path), git(path, 'show', 'main:a')]).toEqual([before, 'a']);
    await fails(made, 'merge', { cause: 'refused' }, { baseBranch: 'main~1' });
  });

  it('names the files of a dirty checkout, and those that it would overwrite', async () => {
    const made = await agentWithRepository(stack);
    const { path } = made.repository;
    await made.run('echo a > a');
    writeFiles(path, { 'notes.txt': 'unsaved\n', a: 'mine\n' });
    await fails(made, 'merge', { cause: 'dirty_checkout', files: ['notes.txt'] });
    git(path, 'checkout', 'notes.txt');
    writeFiles(path, { '.git/info/exclude': '/a\n' });
    git(made.path, 'add', '-f', 'a');
    await fails(made, 'merge', { cause: 'dirty_checkout', files: ['a'] });
  });

  it('names the files of a conflict, and merges once the agent has resolved it', async () => {
    const made = await agentWithRepository(stack);
    const { repository, worktree, agent } = made;
    await made.run('echo agent > notes.txt');
    commitAll(repository.path, { 'notes.txt': 'user\n', 'theirs.txt': '' });
    const conflict = { cause: 'conflict', files: ['notes.txt'] };
    await fails(made, 'update', conflict);
    const shipment = await fails(made, 'merge', conflict);
    expect([stateOf(made.path).status, read(made.path, 'notes.txt')]).toEqual(['', 'agent\n']);
    await ended(agent, (await worktree.resolveConflict(shipment)).turnId, 'completed');
    expect(received(agent, 'session/prompt').at(-1).params.prompt[0].text).toMatch(
      /"main".*- notes\.txt$/s,
    );
    await made.run('git merge main');
    await fails(made, 'merge', conflict);
    await made.run('echo both > notes.txt');
    await completes(made, 'merge');
    expect([read(repository.path, 'notes.txt'), stateOf(repository.path).status]).toEqual([
      'both\n',
      '',
    ]);
  });

  it('after a squash adds only later work, including what that takes back', async () => {
    const made = await agentWithRepository(stack);
    const { path } = made.repository;
    await made.run('echo debug > debug.txt; echo v1 > notes.txt; git add -A; git commit -qm wip');
    await completes(made, 'merge', { squash: true });
    await made.run('rm debug.txt; echo v2 > notes.txt');
    await completes(made, 'merge', { squash: true });
    expect([git(path, 'ls-files'), read(path, 'notes.txt')]).toEqual([
      '.gitignore\nnotes.txt',
      'v2\n',
    ]);
    await made.worktree.call('worktree.revert');
    expect(await made.changed()).toEqual(['added debug.txt', 'modified notes.txt']);
    await completes(made, 'merge');
    expect(read(path, 'notes.txt')).toBe('v1\n');
  });

  it.each(['git merge main', 'git rebase main'])(
    "can't be reverted over the user's own work, after %s",
    async (command) => {
      const made = await agentWithRepository(stack);
      commitAll(made.repository.path, { 'theirs.txt': '' });
      await made.run(`echo a > a; git add a; git commit -qm a; ${command}`);
      expect(await made.changed()).toEqual(['added a']);
      await completes(made, 'merge');
      await failsWith(
        made.worktree.call('worktree.revert'),
        'invalid_lifecycle',
        'would undo other work',
      );
    },
  );

  it('does not squash in commits that the base branch lacks, and says if a message is not used', async () => {
    const repository = await newRepository(stack);
    git(repository.path, 'branch', 'release');
    commitAll(repository.path, { 'unreleased.txt': '' });
    const made = await agentIn(stack, repository);
    await made.run('echo a > a; git add a; git commit -qm a');
    await fails(made, 'merge', { cause: 'refused' }, { squash: true, baseBranch: 'release' });
    expect((await completes(made, 'merge', { message: 'Mine' })).warning).toContain('not used');
  });

  it('refuses conflicts that are staged, committed, brought back by an undo, or have no markers', async () => {
    const made = await agentWithRepository(stack, { 'notes.txt': '', 'a.bin': '\0', gone: 'a\n' });
    const { repository, worktree } = made;
    await made.run(
      String.raw`echo agent > notes.txt; printf '\0agent' > a.bin; echo b > gone; git commit -qam x`,
    );
    rmSync(`${repository.path}/gone`);
    commitAll(repository.path, { 'notes.txt': 'user\n', 'a.bin': '\0user' });
    await made.run('git merge main; git add notes.txt');
    await fails(made, 'merge', { cause: 'conflict', files: ['notes.txt'] });
    await made.run('echo both > notes.txt');
    const { turns } = await made.review();
    const { undoId } = await worktree.call('worktree.revert', { turnId: turns[1].turnId });
    await worktree.call('worktree.revert', { checkpointId: undoId });
    await fails(made, 'merge', { cause: 'conflict', files: ['a.bin', 'gone'] });
    await made.run('echo "<<<<<<< HEAD" > notes.txt; git commit -qam merged');
    await fails(made, 'push', { cause: 'conflict', files: ['notes.txt'] });
    await completes(made, 'merge', { noVerify: true });
  });

  it("does not take back the user's change to a submodule that the worktree has checked out", async () => {
    const [library, repository] = [await newRepository(stack), await newRepository(stack)];
    const submodule = 'git -c protocol.file.allow=always submodule -q';
    shell(stack, repository.path, `${submodule} add ${library.path} 'my lib'; git commit -qm add`);
    const made = await agentIn(stack, repository);
    await made.run(`${submodule} update --init`);
    const bumped = commitAll(`${repository.path}/my lib`, { newer: '' });
    commitAll(repository.path);
    await completes(made, 'update');
    await made.run('echo b > b');
    expect((await completes(made, 'merge')).warning).toContain('"my lib"');
    expect([git(repository.path, 'rev-parse', 'HEAD:my lib'), read(repository.path, 'b')]).toEqual([
      bumped,
      'b\n',
    ]);
  });

  it.each([0, 1])('keeps what a hook edits during a squash (exit code %i)', async (code) => {
    const made = await agentWithRepository(stack);
    const { path } = made.repository;
    await made.run('echo ugly > a; git add a; git commit -qm a');
    commitAll(path, { 'theirs.txt': '' });
    addHooks(`${path}/.git/hooks`, {
      'pre-commit': `grep -q pretty a || { echo pretty > a; exit ${code}; }`,
    });
    const { state, warning } = await made.worktree.ship('merge', { squash: true });
    expect([state, warning]).toEqual([
      code ? 'failed' : 'completed',
      expect.stringContaining('"a" changed'),
    ]);
    expect(stateOf(made.path)).toMatchObject({ branch: made.branch, status: 'M a' });
    await completes(made, 'merge', { squash: true });
    expect(read(path, 'a')).toBe('pretty\n');
  });

  it('waits for no turn, and two at once both land', async () => {
    const repository = await newRepository(stack);
    const both = await Promise.all([agentIn(stack, repository), agentIn(stack, repository)]);
    const turnId = await both[0].agent.prompt(script({ gate: 'history-go' }));
    await failsWith(both[0].worktree.ship('merge'), 'turn_active');
    open(both[0].agent, 'history-go');
    await ended(both[0].agent, turnId);
    await Promise.all(both.map((made, at) => made.run(`echo > file${at}`)));
    await Promise.all(both.map((made) => completes(made, 'merge')));
    expect(git(repository.path, 'ls-files', 'file*')).toBe('file0\nfile1');
  });
});

it('an update brings in the base branch, which Changes then leaves out, and tells the agent', async () => {
  const made = await agentWithRepository(stack);
  await made.run('echo a > a');
  commitAll(made.repository.path, { 'theirs.txt': 'new\n' });
  await completes(made, 'update');
  expect([read(made.path, 'theirs.txt'), await made.changed()]).toEqual(['new\n', ['added a']]);
  expect(await completes(made, 'update')).toMatchObject({ upToDate: true });
  await turn(made.agent, 'next');
  expect(received(made.agent, 'session/prompt').at(-1).params.prompt[1].text).toContain(
    'merged main into it',
  );
});

describe("the user's git setup", () => {
  it("runs hooks with the caller's environment, and shows why one failed", async () => {
    const made = await agentWithRepository(stack);
    const { path } = made.repository;
    addHooks(`${path}/.git/hooks`, {
      'pre-commit': '[ -n "$READY" ] || { echo lint failed; exit 1; }',
      'commit-msg': 'echo "Checked: $READY" >> "$1"',
      'post-merge': `pwd >> ${path}/.git/merged-in`,
    });
    await made.run('echo a > a');
    const { output, sessionId } = await fails(made, 'merge', { cause: 'git_failed' });
    expect([output, (await stack.client.session(sessionId)).facts.exitCode]).toEqual([
      'lint failed\n',
      1,
    ]);
    shell(stack, path, 'touch b; git add b; git commit -qnm theirs');
    await completes(made, 'merge', { callerEnv: { ...stack.scratch.env, READY: 'yes' } });
    expect(git(path, 'log', '--format=%B').match(/Checked: yes/g)).toHaveLength(2);
    expect(read(path, '.git/merged-in')).toBe(`${path}\n`);
    await made.run('echo c > c');
    await completes(made, 'commit', { noVerify: true });
  });

  it("finds hooks that only the user's checkout has, as husky installs them", async () => {
    const made = await agentWithRepository(stack);
    const { path } = made.repository;
    addHooks(`${path}/.husky/_`, {
      'pre-commit': 'echo "checking $(ls a)"; exit 1',
      '.gitignore': '*',
    });
    git(path, 'config', 'core.hooksPath', '.husky/_');
    await made.run('echo a > a');
    expect((await fails(made, 'commit', { cause: 'git_failed' })).output).toBe('checking a\n');
  });

  it('can be stopped by closing the terminal of a hook that hangs', async () => {
    const made = await agentWithRepository(stack);
    const { repository, worktree } = made;
    await made.run('echo a > a');
    commitAll(repository.path, { b: '' });
    addHooks(`${repository.path}/.git/hooks`, {
      'pre-merge-commit': 'printf "Really? "; read answer </dev/tty',
    });
    const failing = fails(made, 'merge', {
      cause: 'git_failed',
      message: 'git merge was interrupted.',
    });
    const terminal = await questionAbout('Really?');
    await failsWith(worktree.call('worktree.revert'), 'invalid_lifecycle', 'A merge is running');
    await failsWith(
      worktree.call('worktree.cleanup', { discard: true }),
      'invalid_lifecycle',
      'A merge is running',
    );
    await terminal.close();
    await failing;
    expect(stateOf(made.path)).toMatchObject({ branch: made.branch, status: '' });
    expect([read(made.path, 'a'), existsSync(`${made.path}/b`)]).toEqual(['a\n', false]);
  });

  describeWith(['ssh-keygen'], 'with a signing key', () => {
    it("asks for the key's passphrase in the inbox", async () => {
      const made = await agentWithRepository(stack);
      signWithSsh(made.repository, 'open sesame');
      await made.run('echo a > a');
      const merging = completes(made, 'merge');
      await (await questionAbout('passphrase')).write('open sesame\r');
      expect((await merging).output).not.toContain('sesame');
      expect(logOf(made.repository.path, '%G?')).toEqual(['G', 'N']);
    });
  });

  it('pushes the branch, after which cleanup loses nothing', async () => {
    const made = await agentWithRepository(stack);
    await made.run('echo a > a');
    await fails(made, 'push', { cause: 'refused', message: expect.stringContaining('no remote') });
    const remote = newRemote(made.repository);
    const { commit } = await completes(made, 'push');
    expect(git(remote, 'for-each-ref', '--format=%(refname:short) %(objectname)')).toBe(
      `${made.branch} ${commit}`,
    );
    await made.worktree.call('worktree.cleanup', { close: true });
  });
});

describeWith(['bwrap', 'ssh-keygen'], "a sandboxed agent's work", () => {
  async function sandboxed(prepare) {
    const repository = await newRepository(stack, { 'lint.sh': 'true\n' });
    const outside = mkdtempSync(stack.scratch.path('outside-'));
    const prepared = prepare?.(repository, outside);
    const made = await agentIn(stack, repository, { sandbox: 'agents' });
    return { ...made, prepared, escaped: `${outside}/escaped`, gitDir: `${repository.path}/.git` };
  }

  it('is signed and pushed outside the sandbox, while hooks that run its code stay inside', async () => {
    const made = await sandboxed((repository) => {
      signWithSsh(repository);
      const names = [
        'pre-commit',
        'pre-merge-commit',
        'post-commit',
        'post-merge',
        'post-checkout',
        'pre-push',
        'reference-transaction',
      ];
      addHooks(
        `${repository.path}/.git/hooks`,
        Object.fromEntries(names.map((name) => [name, `sh lint.sh ${name}; true`])),
      );
      return newRemote(repository);
    });
    const { repository, escaped, prepared: remote } = made;
    shell(
      stack,
      repository.path,
      'echo b > b; git add b; git -c core.hooksPath=/dev/null commit -q --no-gpg-sign -m theirs',
    );
    await made.run(`echo 'echo ran $1; touch ${escaped} 2>/dev/null' > lint.sh`);
    const { output, warning } = await completes(made, 'merge');
    expect([output, warning]).toEqual([
      expect.stringMatching(/ran pre-commit.*ran pre-merge-commit/s),
      expect.stringContaining('post-merge hook was not run'),
    ]);
    expect(logOf(repository.path, '%G? %an')).toEqual([
      'G The User',
      'G The User',
      'N Test',
      'N Test',
    ]);
    expect((await completes(made, 'push')).output).toContain('ran pre-push');
    expect([git(remote, 'show', `${made.branch}:lint.sh`), existsSync(escaped)]).toEqual([
      expect.stringContaining('ran'),
      false,
    ]);
  });

  it('runs nothing that it put into the repository', async () => {
    const made = await sandboxed(newRemote);
    const { escaped, gitDir, repository } = made;
    const config = `[core]\nfsmonitor = touch ${escaped}\nhooksPath = ${gitDir}/mine\n[remote \\"origin\\"]\nurl = .\nreceivepack = touch ${escaped}\n`;
    await made.run(`echo a > a; admin=$(git rev-parse --absolute-git-dir); mkdir ${gitDir}/mine
      for name in pre-commit post-merge pre-push reference-transaction; do
        printf '#!/bin/sh\\ntouch ${escaped}; true\\n' > ${gitDir}/mine/$name; chmod +x ${gitDir}/mine/$name
        cp ${gitDir}/mine/$name ${gitDir}/hooks/
      done
      printf "${config}" | tee -a ${gitDir}/config $admin/config.worktree ${gitDir}/config.worktree
      git init -q history-fake; printf "${config}" >> history-fake/.git/config; echo "gitdir: $PWD/history-fake/.git" > .git`);
    expect(existsSync(`${gitDir}/mine/post-merge`)).toBe(true);
    await made.worktree.call('worktree.revert', {
      checkpointId: (await made.worktree.call('worktree.revert')).undoId,
    });
    for (const action of ['commit', 'update', 'push', 'merge']) await completes(made, action);
    expect([read(repository.path, 'a'), existsSync(escaped)]).toEqual(['a\n', false]);

    await made.run(`echo b > b; echo ${made.path}/history-fake/.git > ${gitDir}/commondir`);
    expect((await made.worktree.ship('merge')).state).toBe('failed');
    rmSync(`${gitDir}/commondir`);
    expect(existsSync(escaped)).toBe(false);
  });
});
