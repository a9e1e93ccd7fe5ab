// Unusual file names survive the round trip through page tokens and through git's output.
import { rmSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { agentsSetting } from '../../support/agents.js';
import { sharedStack } from '../../support/fixtures.js';
import { newRepository, newWorkspace, writeFiles } from '../../support/workspaces.js';
import { anyText, FEW, joined, mutated } from '../../support/fuzz-inputs.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });

const name = joined(fc.constantFrom(...'ab.:-*?[ \t\n"\\é漢😀\ufeff', '1\t', ':1'), 4).filter(
  (each) => !/^\.{0,2}$/.test(each),
);

/** Each file's name ends in `x`, and no directory's does. */
const paths = fc.uniqueArray(
  fc.array(name, { minLength: 1, maxLength: 3 }).map((names) => `${names.join('/')}x`),
  { minLength: 1, maxLength: 12 },
);

/** Paths sort name by name, so a slash comes before every character. */
const sortKey = (path) => path.replaceAll('\0', '\x01').replaceAll('/', '\0');

const filled = (all, content) => Object.fromEntries(all.map((path) => [path, content]));

describe("a listing's pages", () => {
  it('list each file once, and any token returns the files that sort after it', () =>
    fc.assert(
      fc.asyncProperty(
        paths,
        fc.integer({ min: 1, max: 3 }),
        fc.oneof(
          anyText,
          mutated(paths.map(([path]) => path)).map((bytes) => bytes.toString('base64url')),
        ),
        async (all, limit, token) => {
          const workspace = await newWorkspace(stack, filled(all, ''));
          async function listedFrom(page) {
            const next = await workspace.call('workspace.files', { query: 'x', limit, page });
            const rest = next.nextPage ? await listedFrom(next.nextPage) : [];
            return [...next.entries.map(({ path }) => path), ...rest];
          }
          const listed = await listedFrom(undefined);
          expect(listed.toSorted()).toEqual(all.toSorted());
          const after = sortKey(Buffer.from(token, 'base64url').toString());
          expect(await listedFrom(token)).toEqual(listed.filter((path) => sortKey(path) > after));
          await workspace.call('workspace.remove');
        },
      ),
      FEW,
    ));
});

describe("a worktree's diff", () => {
  it('reports each change with its line counts, for any file name', () =>
    fc.assert(
      fc.asyncProperty(paths, fc.nat(2), async (all, first) => {
        const CHANGES = [
          { status: 'added', additions: 2, deletions: 0 },
          { status: 'modified', additions: 1, deletions: 0 },
          { status: 'deleted', additions: 0, deletions: 1 },
        ];
        const changes = all.map((path, at) => ({ path, ...CHANGES[(first + at) % 3] }));
        const allExcept = (status) => all.filter((_, at) => changes[at].status !== status);
        const repository = await newRepository(stack, filled(allExcept('added'), 'one\n'));
        const agent = await repository.agent({ worktree: {} });
        await agent.delete();
        const { id: worktreeId, path } = agent.facts.worktree;
        for (const each of allExcept('added')) rmSync(`${path}/${each}`);
        writeFiles(path, filled(allExcept('deleted'), 'one\ntwo\n'));
        const { files } = await repository.call('worktree.diff', { worktreeId });
        const byPath = (a, b) => (a.path < b.path ? -1 : 1);
        expect(files.toSorted(byPath)).toEqual(changes.toSorted(byPath));
      }),
      FEW,
    ));
});
