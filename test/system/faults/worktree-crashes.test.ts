// Kills the supervisor, and git with it, at each step of a checkpoint, a revert and a merge. A stand-in
// on the PATH runs the real git, and stops each worktree at a different step, so many share one crash.
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { expect, it } from 'vitest';
import { findProgram } from '../../../src/system/find-program.js';
import { sendSignal } from '../../../src/system/process-identity.js';
import { agentsSetting, ended, script } from '../../support/agents.js';
import { ownScratch, ownStack } from '../../support/fixtures.js';
import { eventually } from '../../support/processes.js';
import {
  agentIn,
  agentWithRepository,
  giveIdentity,
  read,
  stateOf,
  treeOf,
} from '../../support/reviews.js';
import { commitAll, git, newRepository, writeFiles } from '../../support/workspaces.js';

/** A stopped git keeps one of the node's 16 places, and a checkpoint may stop two. */
const AT_ONCE = 7;

const WRITES = 'add commit merge checkout checkout-index reset read-tree update-index update-ref';

/** Step 1 is before the first git command that writes, and each later step is after one. */
const standIn = (control) => `#!/bin/sh
real='${findProgram('git', process.env.PATH)}'
plan=${control}/$(basename "$PWD")
step() { [ -e $plan/stop ] || return; echo >> $plan/steps; [ $(wc -l < $plan/steps) -lt $(cat $plan/stop) ] || { echo $$ >> $plan/stopped; exec sleep 600; }; }
[ -e $plan/stop ] && for word in ${WRITES}; do
  case " $* " in *" $word "*) [ -e $plan/steps ] || step; $real "$@"; code=$?; step; exit $code ;; esac
done
exec $real "$@"
`;

const FILES = { 'notes.txt': 'one\n', 'old/a': 'a\n', 'same.txt': 'same\n' };
const WORK = 'echo two >> notes.txt; rm -r old; mkdir new; echo b > new/b; ln -s notes.txt link';

async function crashingStack() {
  const control = ownScratch().path('control');
  mkdirSync(control);
  writeFileSync(`${control}/git`, standIn(control), { mode: 0o755 });
  const stack = await ownStack({
    settings: { AGENTS: agentsSetting() },
    env: { PATH: `${control}:${process.env.PATH}` },
  });
  giveIdentity(stack.scratch);
  return { stack, control };
}

/** `prepare` returns `act`, which is interrupted, and `check`. Returns the number of steps. */
async function atEachStep(prepare) {
  const { stack, control } = await crashingStack();
  for (let first = 1; ; first += AT_ONCE) {
    const cases = await Promise.all(
      Array.from({ length: AT_ONCE }, async (_, at) => {
        // An owner can run only four git commands at once.
        const client = await stack.connect({ owner: `step${first + at}`, retryForMs: Infinity });
        const made = await agentWithRepository({ scratch: stack.scratch, client }, FILES);
        const plan = `${control}/${basename(made.path)}`;
        return { ...(await prepare(made)), made, plan, step: first + at };
      }),
    );
    for (const each of cases) {
      writeFiles(each.plan, { stop: String(each.step) });
      symlinkSync(each.plan, `${control}/${basename(each.made.repository.path)}`);
      each.acting = each.act().finally(() => (each.hasEnded = true));
      each.acting.catch(() => {});
    }
    const isStopped = ({ plan }) => existsSync(`${plan}/stopped`);
    await eventually(
      'each step',
      () => cases.every((each) => each.hasEnded || isStopped(each)),
      60_000,
    );
    await stack.killSupervisor();
    for (const { plan } of cases) rmSync(`${plan}/stop`);
    for (const { plan } of cases.filter(isStopped)) {
      for (const pid of readFileSync(`${plan}/stopped`, 'utf8').trim().split('\n'))
        sendSignal(Number(pid), 'SIGKILL');
    }
    await stack.startSupervisor();
    await Promise.all(
      cases.map(async ({ acting, check, step }) => check(await acting, `at step ${step}`)),
    );
    const unreached = cases.find((each) => !isStopped(each));
    if (unreached) return unreached.step - 1;
  }
}

it('a checkpoint is taken again, and its turn runs once', async () => {
  const steps = await atEachStep(async (made) => {
    const { agent, path, worktree } = made;
    writeFiles(path, { 'mine.txt': 'unsaved\n' });
    const before = treeOf(path);
    const act = async () => {
      const turnId = await agent.prompt(script({ sh: WORK }));
      await ended(agent, turnId, 'completed');
      await eventually(
        'the last checkpoint',
        async () => (await made.review()).turns[0].endedAt,
        60_000,
      );
      return turnId;
    };
    const check = async (turnId, where) => {
      expect(read(path, 'notes.txt'), where).toBe('one\ntwo\n');
      expect(await made.changed({ turnId }), where).toEqual([
        'added link',
        'added new/b',
        'modified notes.txt',
        'deleted old/a',
      ]);
      await worktree.call('worktree.revert');
      expect(treeOf(path), where).toEqual(before);
      await agent.close();
    };
    return { act, check };
  });
  expect(steps).toBeGreaterThan(5);
}, 240_000);

it('a revert is completed, and can still be undone', async () => {
  const steps = await atEachStep(async (made) => {
    const { path, worktree } = made;
    writeFiles(path, { 'mine.txt': 'unsaved\n' });
    const before = treeOf(path);
    await made.run(`${WORK}; echo changed > mine.txt`);
    await made.agent.close();
    const after = treeOf(path);
    const check = async ({ undoId }, where) => {
      expect(treeOf(path), where).toEqual(before);
      await worktree.call('worktree.revert', { checkpointId: undoId });
      expect(treeOf(path), where).toEqual(after);
    };
    return { act: () => worktree.call('worktree.revert'), check };
  });
  expect(steps).toBeGreaterThan(5);
}, 240_000);

it.each([false, true])(
  "a merge leaves the user's checkout as it was or merged, and the work whole (squash: %s)",
  async (squash) => {
    const outcomes = new Set();
    const steps = await atEachStep(async (made) => {
      const { path, branch, worktree, repository } = made;
      await made.run(WORK);
      await made.agent.close();
      commitAll(repository.path, { 'theirs.txt': 'new\n' });
      const [before, work] = [stateOf(repository.path), treeOf(path)];
      const merged = { status: '', tree: { ...work, 'theirs.txt': before.tree['theirs.txt'] } };
      const check = async ({ state }, where) => {
        outcomes.add(state);
        const own = squash && state === 'completed' ? merged.tree : work;
        expect([treeOf(path), git(path, 'branch', '--show-current')], where).toEqual([own, branch]);
        if (state === 'failed') {
          expect(stateOf(repository.path), where).toEqual(before);
          expect((await worktree.ship('merge', { squash })).state, where).toBe('completed');
        }
        const { status, tree } = stateOf(repository.path);
        expect({ status, tree }, where).toEqual(merged);
      };
      return { act: () => worktree.ship('merge', { squash }), check };
    });
    expect([steps > 5, [...outcomes].sort()]).toEqual([true, ['completed', 'failed']]);
  },
  240_000,
);

it("a merge whose git dies halfway through the user's files is completed", async () => {
  const { stack, control } = await crashingStack();
  const repository = await newRepository(stack, {
    ...FILES,
    '.gitattributes': 'middle filter=slow\n',
  });
  const stopOnce = `if [ "$PWD" = ${repository.path} ] && mkdir ${control}/once; then echo $PPID > ${control}/pid; sleep 600; fi; cat`;
  git(repository.path, 'config', 'filter.slow.smudge', stopOnce);
  const made = await agentIn(stack, repository);
  await made.run(`${WORK}; echo m > middle`);
  const merging = made.worktree.ship('merge');
  const pid = await eventually(
    'git to stop',
    () => existsSync(`${control}/pid`) && Number(read(control, 'pid')),
  );
  expect(
    ['link', 'old', 'new', '.git/index.lock'].map((each) =>
      existsSync(`${repository.path}/${each}`),
    ),
  ).toEqual([true, false, false, true]);
  await stack.killSupervisor();
  sendSignal(pid, 'SIGKILL');
  await stack.startSupervisor();
  expect((await merging).state).toBe('completed');
  expect(stateOf(repository.path)).toEqual({ ...stateOf(made.path), branch: 'main' });
});
