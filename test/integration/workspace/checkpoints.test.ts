// Checkpoints around turns, the diffs that use them, reverts and comments.
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import {
  agentsSetting,
  allEvents,
  ended,
  open,
  received,
  script,
  turn,
} from '../../support/agents.js';
import { sharedStack } from '../../support/fixtures.js';
import { agentWithRepository, giveIdentity, read, treeOf } from '../../support/reviews.js';
import { failsWith } from '../../support/sessions.js';
import { commitAll, git, writeFiles } from '../../support/workspaces.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting(), LIMITS_CHECKPOINTS: '4MiB' } });
const COMMIT = 'git add -A; git -c user.name=a -c user.email=a@example.com commit -qm work';

const promptsOf = (agent) =>
  received(agent, 'session/prompt').map(({ params }) => params.prompt.map(({ text }) => text));
const revert = ({ worktree }, params) => worktree.call('worktree.revert', params);

describe('checkpoints', () => {
  it('give each turn its own diff, and leave no trace in git', async () => {
    const made = await agentWithRepository(stack);
    const { path, repository, worktree } = made;
    const admin = git(path, 'rev-parse', '--absolute-git-dir');
    const traces = () => [
      readFileSync(`${admin}/index`, 'hex'),
      git(path, 'log', '--all', '--reflog', '--oneline'),
      git(path, 'for-each-ref'),
      git(repository.path, 'count-objects'),
    ];
    await turn(made.agent, 'Look around\nand wait');
    const before = traces();
    await made.run('echo three >> notes.txt; mkdir lib; echo new > lib/new.txt');
    writeFiles(path, { 'mine.txt': 'by the user\n' });
    await made.run('rm notes.txt; echo more >> lib/new.txt');
    expect(traces()).toEqual(before);
    expect(git(path, 'status', '--porcelain')).toBe('D notes.txt\n?? lib/\n?? mine.txt');

    const { turns, workedMs } = await made.review();
    expect(turns.map(({ number }) => number)).toEqual([1, 2, 3]);
    expect(turns[0].prompt).toBe('Look around');
    expect(workedMs).toBe(turns.reduce((sum, each) => sum + each.endedAt - each.startedAt, 0));
    expect(await Promise.all(turns.map(({ turnId }) => made.changed({ turnId })))).toEqual([
      [],
      ['added lib/new.txt', 'modified notes.txt'],
      ['modified lib/new.txt', 'deleted notes.txt'],
    ]);
    const { patch } = await worktree.call('worktree.diff', {
      turnId: turns[2].turnId,
      path: 'lib',
    });
    expect(patch).toMatch(/\n new\n\+more\n$/);
  });

  it('show what is new since the last look, and what is uncommitted', async () => {
    const made = await agentWithRepository(stack);
    await made.run(`echo a > a; ${COMMIT}; echo b > b`);
    const { reviewedId, previousId } = await made.worktree.call('worktree.markReviewed');
    expect([previousId, await made.changed({ since: reviewedId })]).toEqual([undefined, []]);
    await made.run('echo c > c');
    expect(await made.changed({ since: reviewedId })).toEqual(['added c']);
    expect(await made.changed({ since: 'HEAD' })).toEqual(['added b', 'added c']);
    expect(await made.changed()).toEqual(['added a', 'added b', 'added c']);
  });

  it('report a failure without failing the turn, and work again once its cause is gone', async () => {
    const made = await agentWithRepository(stack);
    await made.run('head -c 2000000 /dev/urandom > huge.bin');
    await made.run('rm huge.bin');
    await made.run('echo a > a');
    const { turns } = await made.review();
    expect(
      turns.map(({ error, checkpointId }) => [error?.includes('"huge.bin"'), checkpointId > 0]),
    ).toEqual([
      [true, true],
      [true, false],
      [undefined, true],
    ]);
    const notices = (await allEvents(made.agent)).filter(({ type }) => type === 'notice');
    expect(notices.map(({ data }) => data.text).join()).toMatch(
      /after the last turn failed.*before this turn failed/s,
    );
    await failsWith(revert(made, { turnId: turns[1].turnId }), 'not_found', 'turn 2 failed');
    expect((await revert(made)).files).toEqual(['a']);
  });

  it('drop the oldest at their bound, and go with the worktree', async () => {
    const made = await agentWithRepository(stack);
    const { workspaceId } = made.repository;
    const store = `${stack.scratch.home}/workspaces/${workspaceId}.me/reviews/${made.id}`;
    let previous;
    for (let at = 0; at < 8; at++) {
      previous = treeOf(made.path);
      await made.run('head -c 900000 /dev/urandom > big.bin');
    }
    const numbers = (await made.review()).turns.map(({ number }) => number);
    expect([numbers[0] > 3, numbers.at(-1)]).toEqual([true, 8]);
    await revert(made);
    expect(treeOf(made.path)).toEqual(previous);
    const files = readdirSync(store, { recursive: true, withFileTypes: true }).filter((each) =>
      each.isFile(),
    );
    expect(
      files.reduce((sum, each) => sum + readFileSync(`${each.parentPath}/${each.name}`).length, 0),
    ).toBeLessThan(4 << 20);
    await made.worktree.call('worktree.cleanup', { discard: true });
    expect(existsSync(store)).toBe(false);
  });
});

it('a diff that a cleanup overtakes fails with a plain error', async () => {
  const made = await agentWithRepository(stack);
  await made.run('echo a > a');
  const readUntilGone = async () => {
    for (;;) await made.changed({ since: 'HEAD' });
  };
  const readers = Array.from({ length: 3 }, () => readUntilGone().catch(({ code }) => code));
  await made.worktree.call('worktree.cleanup', { discard: true });
  expect(await Promise.all(readers)).not.toContain('internal');
});

describe('a revert', () => {
  it('can be undone, leaves commits and ignored files, and is told to the agent once', async () => {
    const made = await agentWithRepository(stack, {
      'notes.txt': 'one\n',
      'src/.gitignore': '*.log\n',
    });
    const { path, agent } = made;
    await made.run('echo two >> notes.txt');
    const afterFirst = treeOf(path);
    await made.run(`echo three >> notes.txt; echo x > src/x; ${COMMIT}; echo kept > src/a.log`);
    writeFiles(path, { 'mine.txt': 'unsaved\n' });
    const [afterSecond, head] = [treeOf(path), git(path, 'rev-parse', 'HEAD')];

    const result = await revert(made, { idempotencyKey: 'once' });
    expect(result).toMatchObject({ files: ['mine.txt', 'notes.txt', 'src/x'], movedBranch: false });
    expect(treeOf(path)).toEqual({ ...afterFirst, 'src/a.log': afterSecond['src/a.log'] });
    expect([git(path, 'rev-parse', 'HEAD'), (await made.review()).undoId]).toEqual([
      head,
      result.undoId,
    ]);
    await revert(made, { checkpointId: result.undoId });
    expect(await revert(made, { idempotencyKey: 'once' })).toEqual({ ...result, replayed: true });
    expect(treeOf(path)).toEqual(afterSecond);

    await turn(agent, 'next');
    await turn(agent, 'last');
    expect(promptsOf(agent).slice(2)).toEqual([
      [
        'next',
        expect.stringMatching(/reverted .* before turn 2.*"notes\.txt".*before an earlier revert/s),
      ],
      ['last'],
    ]);
  });

  it('brings back an ignored file that it had to replace, and keeps one whose rule a turn deleted', async () => {
    const made = await agentWithRepository(stack, {
      'sub/.gitignore': '.env\n',
      'sub/out': 'tracked\n',
    });
    writeFiles(made.path, { 'sub/.env': 'secret\n' });
    const before = treeOf(made.path);
    await made.run(
      'rm sub/.gitignore sub/out; mkdir sub/out; echo "*" > sub/out/.gitignore; echo built > sub/out/a',
    );
    const after = treeOf(made.path);
    const { undoId } = await revert(made);
    expect(treeOf(made.path)).toEqual(before);
    await revert(made, { checkpointId: undoId });
    expect(treeOf(made.path)).toEqual(after);
  });

  it('keeps the exact bytes of files whose line ends git converts', async () => {
    const made = await agentWithRepository(stack, {
      '.gitattributes': '*.txt text eol=crlf\n',
      'a.txt': 'a\r\n',
    });
    await made.run(String.raw`printf 'mixed\r\nends\n' > b.txt`);
    await made.run('echo x > a.txt; echo y > b.txt');
    await revert(made);
    expect([read(made.path, 'a.txt'), read(made.path, 'b.txt')]).toEqual([
      'a\r\n',
      'mixed\r\nends\n',
    ]);
  });

  it("moves the branch back over a merge of the base branch, so that shipping does not undo the user's work", async () => {
    giveIdentity(stack.scratch);
    const made = await agentWithRepository(stack);
    await made.run(`echo a > a; ${COMMIT}`);
    commitAll(made.repository.path, { 'theirs.txt': 'new\n' });
    await made.run('git merge --no-edit main');
    expect(await made.changed()).toEqual(['added a']);
    expect(await revert(made)).toMatchObject({ files: ['theirs.txt'], movedBranch: true });
    expect((await made.worktree.ship('merge')).state).toBe('completed');
    expect(Object.keys(treeOf(made.repository.path))).toEqual([
      '.gitignore',
      'a',
      'notes.txt',
      'theirs.txt',
    ]);
  });

  it('is refused during a turn, before any turn, and where it would delete a repository', async () => {
    const made = await agentWithRepository(stack);
    await failsWith(revert(made), 'not_found', 'no checkpoint');
    const turnId = await made.agent.prompt(
      script({ sh: 'rm notes.txt; git init -q notes.txt' }, { gate: 'go' }),
    );
    await failsWith(revert(made), 'turn_active');
    open(made.agent, 'go');
    await ended(made.agent, turnId, 'completed');
    await failsWith(revert(made), 'invalid_lifecycle', 'would delete the git repository');
    rmSync(`${made.path}/notes.txt`, { recursive: true });
    await revert(made);
    expect(read(made.path, 'notes.txt')).toBe('one\ntwo\n');
  });
});

describe('comments', () => {
  const add = ({ worktree }, ...comments) => worktree.call('worktree.comment', { add: comments });

  it('go to the agent as one prompt, in the order of the files, or wait for its turn', async () => {
    const made = await agentWithRepository(stack);
    const { agent, worktree } = made;
    await failsWith(worktree.sendComments(), 'invalid_request', 'no comments');
    await add(
      made,
      { path: 'z', line: 2, text: 'Why?', side: 'old' },
      { path: 'a', line: 1, quote: 'x = 1', text: 'Name it' },
    );
    const { turnId, count } = await worktree.sendComments();
    await ended(agent, turnId, 'completed');
    expect([count, (await made.review()).comments]).toEqual([2, []]);
    expect(promptsOf(agent)).toEqual([
      [
        expect.stringMatching(
          /\n\na:1\n> x = 1\nName it\n\nz:2 \(a line that you removed\)\nWhy\?$/,
        ),
      ],
    ]);

    await agent.prompt(script({ gate: 'go' }));
    await add(made, { path: 'a', line: 1, text: 'Later' });
    expect(await worktree.sendComments()).toEqual({ messageId: expect.any(String), count: 1 });
    open(agent, 'go');
    await expect.poll(() => promptsOf(agent).at(-1)[0]).toMatch(/Later$/);
  });

  it('are bounded, and the most that can be stored can be sent', async () => {
    const made = await agentWithRepository(stack);
    const longest = { path: 'a', line: 1, quote: '語'.repeat(500), text: '語'.repeat(4000) };
    let failure;
    for (let count = 0; !failure && count <= 100; count += 5)
      failure = await add(made, ...Array(5).fill(longest)).then(
        () => {},
        (error) => error,
      );
    expect(failure.code).toBe('capacity_exceeded');
    await failsWith(add(made, { path: '../a', line: 1, text: 'x' }), 'path_outside_workspace');
    await ended(made.agent, (await made.worktree.sendComments()).turnId, 'completed');
  });
});
