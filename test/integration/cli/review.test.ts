// The CLI's commands for reviewing, reverting and shipping a worktree.
import { chmodSync, mkdirSync } from 'node:fs';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { agentsSetting, script, shell } from '../../support/agents.js';
import { holdfast } from '../../support/fixtures.js';
import { giveIdentity, read } from '../../support/reviews.js';
import { Scratch } from '../../support/scratch.js';
import { KEYS, UserWindow } from '../../support/user-window.js';
import { commitAll, git, writeFiles } from '../../support/workspaces.js';

const scratch = new Scratch({ env: { HOLDFAST_AGENTS: agentsSetting() } });
beforeAll(async () => {
  giveIdentity(scratch);
  await holdfast(scratch, ['up', '-d']);
});
afterAll(() => scratch.remove());

let owners = 0;

function newProject() {
  const env = { HOLDFAST_OWNER: `owner${++owners}` };
  const cwd = `${scratch.user}/app${owners}`;
  mkdirSync(cwd);
  git(cwd, 'init', '-qb', 'main');
  commitAll(cwd, { '.gitignore': 'received\nran\nhistory-*\n', 'notes.txt': 'one\n' });
  /** Splits `words` at spaces, and adds `last` as it is. */
  const cli = async (words, pattern, { status = 0, last = [] } = {}) => {
    const result = await holdfast(scratch, [...words.split(' '), last].flat(), { cwd, env });
    expect([result.status, result.stdout + result.stderr]).toEqual([
      status,
      expect.stringMatching(pattern),
    ]);
  };
  const start = (name, sh) =>
    cli(`agent run scripted --worktree -n ${name}`, /works on/, { last: script({ sh }) });
  const window = () => {
    const made = new UserWindow(scratch, { env, cols: 160 });
    onTestFinished(() => made.close());
    return made;
  };
  return { cwd, cli, start, window };
}

it('shows turns and what is new, takes comments, and reverts', async () => {
  const { cli, start } = newProject();
  await start('fix', 'echo two >> notes.txt');
  await cli('worktree diff fix --new', /\+two/);
  await cli('agent prompt fix', '', { last: script({ sh: 'echo a > a' }) });
  await cli('worktree turns fix', /^TURN.*\n1 .*notes\.txt.*\n2 .*echo a/);
  await cli('worktree diff fix --new --stat', /^added +\+1 -0 +a\n$/);
  await cli('worktree diff fix --turn 1 --stat', /^modified +\+1 -0 +notes\.txt\n$/);
  await cli('worktree diff fix --turn 3', /only of turns 1 to 2/, { status: 1 });

  await cli('worktree comment fix notes.txt:9 Why', /ends at line 2/, { status: 1 });
  await cli('worktree comment fix typo.txt:1 Why', /typo\.txt/, { status: 1 });
  await cli('worktree comment fix a:1 Mistaken', /^1 +a:1 +Mistaken\n$/);
  await cli('worktree comment fix --rm 1 --send notes.txt:2 Say it louder', /^I reviewed/);

  await cli('agent export fix', /\n\nnotes\.txt:2\n> two\nSay it louder\n/);

  await cli('agent revert fix --undo', /no revert to undo/, { status: 1 });
  await cli('agent revert fix --turn 2', /^a\n.*before turn 2.*--undo/);
  await cli('agent revert fix --undo', /^a\n.*before the last revert/);
  await cli('worktree commit fix -m Both', /^Committed [^]*2 files changed/);
  await cli('worktree diff fix --uncommitted', /^$/);
});

it('offers to have a conflict resolved, and clears the worktrees that are merged', async () => {
  const { cwd, cli, start } = newProject();
  await Promise.all([start('one', 'echo agent > notes.txt'), start('two', 'echo b > b')]);
  commitAll(cwd, { 'notes.txt': 'user\n' });
  await cli('worktree merge one', /conflicts with main in "notes\.txt".*--resolve/, { status: 1 });
  await cli('worktree update one --resolve', /^Your work conflicts[^]*run the update again/, {
    status: 1,
  });
  await cli('close one', '');
  await cli('worktree merge one --resolve', /agent is closed.*git merge main/, { status: 1 });
  await cli('worktree merge two --drop-others', /not part of a comparison/, { status: 2 });
  await cli('worktree merge two --squash -m Add', /^Merged into main/);
  await cli('worktree cleanup --merged', /Kept holdfast\/two-.*Close it first/);
  await cli('worktree cleanup --merged --close', /^Removed holdfast\/two-\w+\n$/);
  await cli('worktree cleanup one --close', /no other branch/, { status: 1 });
  await cli('worktree cleanup one --discard', /^$/);
  expect([git(cwd, 'branch'), git(cwd, 'log', '--format=%s')]).toEqual([
    '* main',
    'Add\nWork\nWork',
  ]);
});

it("puts a hook's question to the user at their terminal, and stops git on Ctrl-C", async () => {
  const { cwd, start, window } = newProject();
  await start('fix', 'echo a > a');
  const hook = (body) => {
    writeFiles(cwd, { '.git/hooks/pre-commit': `#!/bin/sh\n${body}\n` });
    chmodSync(`${cwd}/.git/hooks/pre-commit`, 0o755);
  };
  const user = window();
  hook(`touch ${cwd}/.git/began; sleep 600`);
  await user.run('holdfast worktree merge fix');
  await expect.poll(() => read(cwd, '.git/began')).toBe('');
  await user.press(KEYS.interrupt, 'git commit was interrupted.');
  expect(await user.ending()).toBe('1 restored');
  hook('printf "Ticket: "; read ticket </dev/tty; [ "$ticket" = 7 ]');
  await user.run('holdfast worktree merge fix --cleanup', 'Ticket:');
  await user.press('7\r', 'Merged into main', 'Removed fix.');
  expect([await user.ending(), read(cwd, 'a')]).toEqual(['0 restored', 'a\n']);
});

it('starts all the agents of a comparison or none, and asks for the approvals of each by name', async () => {
  const { cwd, cli, window } = newProject();
  await cli('agent run scripted,scripted Hi', /Add --worktree/, { status: 125 });
  await cli('agent run scripted,missing --worktree Hi', /missing/, { status: 125 });
  expect(git(cwd, 'branch')).toBe('* main');
  await cli('ls -q', /^$/);
  const user = window();
  const prompt = script(shell('make'), { sh: 'echo a > a' });
  await user.run(
    `cd ${cwd}; holdfast agent run scripted,scripted -n try --worktree '${prompt}'`,
    /try-scripted(-2)? asks[^]*Allow it\? \S+\s*$/,
  );
  await user.press('y\r', /try-scripted(-2)? asks[^]*try-scripted(-2)? asks[^]*Allow it\? \S+\s*$/);
  await user.press(
    'y\r',
    /try-scripted +completed +1 +\+1 -0.*\ntry-scripted-2 +completed +1 /,
    '--drop-others',
  );
  expect(await user.ending()).toBe('0 restored');
  await cli('agent revert try-scripted', /^a\n/);
  await cli(
    'worktree merge try-scripted --drop-others',
    /no work to merge, so nothing was removed/,
    { status: 1 },
  );
});
