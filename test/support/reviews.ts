// Helpers for tests that review and ship an agent's worktree.
import { lstatSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { script, turn } from './agents.js';
import { git, newRepository, sha256 } from './workspaces.js';

export const IDENTITY = '[user]\nname = The User\nemail = user@example.com\n';

export function giveIdentity({ user }) {
  writeFileSync(`${user}/.gitconfig`, IDENTITY);
}

/** An agent in a new worktree. `run` has it run a shell command as one turn. */
export async function agentIn({ client }, repository, params = {}) {
  const agent = await repository.agent({ worktree: {}, ...params });
  const worktree = client.worktree(agent.facts);
  const review = () => worktree.call('worktree.review');
  return {
    ...{ ...agent.facts.worktree, repository, agent, worktree, review },
    async run(command) {
      const outcome = await turn(agent, script({ sh: command }));
      // This waits behind the checkpoint at the turn's end.
      while ((await review()).turns.at(-1).endedAt === undefined);
      return outcome;
    },
    changed: async (range) =>
      (await worktree.call('worktree.diff', { format: 'stat', ...range })).files.map(
        ({ status, path }) => `${status} ${path}`,
      ),
  };
}

export async function agentWithRepository(stack, files, params) {
  return agentIn(stack, await newRepository(stack, files), params);
}

/** The scripted agent's own logs, and git's files. */
const NOT_WORK = /^(?:\.git|received|ran|history-.*)$/;

/** Every file's bytes and permissions, and every link's target, by path. */
export function treeOf(directory, prefix = '') {
  const entries = readdirSync(`${directory}/${prefix}`).flatMap((name) => {
    const [path, full] = [prefix + name, `${directory}/${prefix}${name}`];
    const stats = lstatSync(full);
    if (NOT_WORK.test(path)) return [];
    if (stats.isDirectory()) return Object.entries(treeOf(directory, `${path}/`));
    if (stats.isSymbolicLink()) return [[path, `link to ${readlinkSync(full)}`]];
    return [
      [path, `${(stats.mode & 0o777).toString(8)} ${sha256(readFileSync(full)).slice(0, 12)}`],
    ];
  });
  return Object.fromEntries(entries);
}

/** What the user would notice of a checkout. */
export function stateOf(directory) {
  return {
    branch: git(directory, 'branch', '--show-current'),
    head: git(directory, 'rev-parse', 'HEAD'),
    status: git(directory, '--no-optional-locks', 'status', '--porcelain'),
    tree: treeOf(directory),
  };
}

export const read = (directory, path) => readFileSync(`${directory}/${path}`, 'utf8');
