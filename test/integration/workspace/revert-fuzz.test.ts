// A property test: whatever happens to a worktree over several turns, every revert restores it exactly.
import {
  chmodSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { agentsSetting, ended, script } from '../../support/agents.js';
import { sharedStack } from '../../support/fixtures.js';
import { eventually } from '../../support/processes.js';
import { agentIn, treeOf } from '../../support/reviews.js';
import { RUNS } from '../../support/seed.js';
import { git, newRepository, writeFiles } from '../../support/workspaces.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });

const FILES = {
  a: 'a\n',
  'd/b': 'b\n',
  'd/e/c.txt': 'c\r\n',
  '-x': 'x\n',
  '.gitattributes': '*.txt text eol=crlf\n',
};

/** Few names, so that a file, a link and a directory often replace one another. */
const path = fc.constantFrom(
  'a',
  'a/a',
  'd',
  'd/b',
  'd/e',
  'd/e/c.txt',
  '-x',
  'n.txt',
  'two words',
  'é\n"*',
  ':(top)',
);
const content = fc.oneof(
  fc.constantFrom('', 'a\n', 'b\n', 'one\r\ntwo\n'),
  fc.uint8Array({ maxLength: 40 }),
);
const change = fc.oneof(
  { weight: 3, arbitrary: fc.tuple(fc.constant('write'), path, content) },
  fc.tuple(fc.constant('remove'), path),
  fc.tuple(fc.constant('rename'), path, path),
  fc.tuple(fc.constant('chmod'), path, fc.constantFrom(0o755, 0o600, 0o444, 0o644)),
  fc.tuple(fc.constant('link'), path, fc.constantFrom('a', 'd', '..', '/nowhere')),
  fc.tuple(fc.constantFrom('stage', 'commit')),
);
const changes = fc.array(change, { minLength: 1, maxLength: 6 });

const statOf = (at) => lstatSync(at, { throwIfNoEntry: false });

/** Whether the path exists, and no link or file is above it. */
function isReal(top, name) {
  const parts = name.split('/');
  return (
    parts
      .slice(0, -1)
      .every((_, at) => statOf(`${top}/${parts.slice(0, at + 1).join('/')}`)?.isDirectory()) &&
    statOf(`${top}/${name}`)
  );
}

/** Clears the way for a new file. */
function vacate(top, name) {
  let at = top;
  for (const part of name.split('/').slice(0, -1))
    if (statOf((at += `/${part}`))?.isDirectory() === false) rmSync(at);
  mkdirSync(dirname(`${top}/${name}`), { recursive: true });
  rmSync(`${top}/${name}`, { recursive: true, force: true });
  return `${top}/${name}`;
}

function apply(top, [kind, name, argument]) {
  const [at, stats] = [
    `${top}/${name}`,
    name && isReal(top, name) ? statOf(`${top}/${name}`) : undefined,
  ];
  if (kind === 'write')
    writeFileSync(stats?.isFile() && stats.mode & 0o200 ? at : vacate(top, name), argument);
  if (kind === 'link') symlinkSync(argument, vacate(top, name));
  if (kind === 'remove' && stats) rmSync(at, { recursive: true });
  if (kind === 'chmod' && stats?.isFile()) chmodSync(at, argument);
  if (kind === 'rename' && stats) {
    renameSync(at, `${top}/moving`);
    renameSync(`${top}/moving`, vacate(top, argument));
  }
  if (kind === 'stage' || kind === 'commit') git(top, '-c', 'core.safecrlf=false', 'add', '-A');
  if (kind === 'commit') git(top, 'commit', '--allow-empty', '-qm', 'Work');
}

it(
  'every revert, and every undo of one, restores the tree exactly',
  async () => {
    const repository = await newRepository(stack, FILES);
    const plans = fc.record({
      turns: fc.array(changes, { minLength: 2, maxLength: 4 }),
      reverts: fc.array(fc.tuple(fc.nat(), fc.array(change, { maxLength: 2 })), {
        minLength: 3,
        maxLength: 5,
      }),
    });
    const property = fc.asyncProperty(plans, async ({ turns, reverts }) => {
      const { path: top, agent, worktree } = await agentIn(stack, repository);
      const targets = [];
      for (const [at, made] of turns.entries()) {
        const before = treeOf(top);
        const turnId = await agent.prompt(
          script({ sh: `touch history-began-${at}` }, { gate: `history-end-${at}` }),
        );
        await eventually('the turn', () => readdirSync(top).includes(`history-began-${at}`));
        for (const each of made) apply(top, each);
        writeFiles(top, { [`history-end-${at}`]: '' });
        await ended(agent, turnId, 'completed');
        targets.push([{ turnId }, before]);
      }
      for (const [choice, edits] of reverts) {
        for (const each of edits) apply(top, each);
        const [[params, wanted], before] = [targets[choice % targets.length], treeOf(top)];
        const { undoId } = await worktree.call('worktree.revert', params);
        expect(treeOf(top)).toEqual(wanted);
        targets.push([{ checkpointId: undoId }, before]);
      }
      await worktree.call('worktree.cleanup', { discard: true });
    });
    // Shrinking a failure would take minutes.
    await fc.assert(property, { numRuns: Math.ceil(RUNS / 16), endOnFailure: true });
  },
  RUNS * 2000,
);
