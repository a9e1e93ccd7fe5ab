// Records which repositories an owner trusts to configure agents. Trust matters
// because a repository's hooks run commands without approval.
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname } from 'node:path';
import { syncSoon } from '../../store/append-file.js';
import { writeAtomically } from '../../system/files.js';
import { hashOf } from '../../system/hash.js';
import { pathPrefixes, realPath } from '../../system/paths.js';
import type { AgentContext } from '../core/context.js';
import { agentSees, readAgentFile } from '../process/agent-files.js';

type Project = Pick<AgentContext, 'store' | 'setup' | 'sandbox' | 'layout'>;

/** As in git, an empty `.git` does not count. */
function isRepository(agent: Project, dir: string): boolean {
  return agentSees(agent, `${dir}/.git/HEAD`) || Boolean(readAgentFile(agent, `${dir}/.git`));
}

/** The session's directory and its parents, up to the repository root. The home directory is excluded. */
export function projectDirs(agent: Project): string[] {
  const { cwd } = agent.store.description;
  const home = realPath(homedir());
  const all = pathPrefixes(agent.setup.realCwd ?? cwd).reverse();
  const belowHome = all.includes(home) ? all.slice(0, all.indexOf(home)) : all;
  const rootIndex = belowHome.findIndex((dir) => isRepository(agent, dir));
  return belowHome.slice(0, Math.max(rootIndex, 0) + 1);
}

/** A worktree that Holdfast created counts as its main repository. */
export function repositoryOf(agent: Project): string {
  const { binding, cwd } = agent.store.description;
  if (!binding?.commonDir) return projectDirs(agent).at(-1) ?? cwd;
  return binding.commonDir.endsWith('/.git') ? dirname(binding.commonDir) : binding.commonDir;
}

function recordPath(agent: Project): string {
  return `${agent.layout.trust}/${agent.store.owner}.${hashOf(repositoryOf(agent))}`;
}

export function isTrusted(agent: Project): boolean {
  return existsSync(recordPath(agent));
}

export function setTrusted(agent: Project, trusted: boolean): void {
  const path = recordPath(agent);
  if (!trusted) return rmSync(path, { force: true });
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeAtomically(path, `${repositoryOf(agent)}\n`);
  syncSoon(path);
}

/** Returns the settings files among `names` that exist in the project. */
export function settingsFound(agent: Project, names: string[]): string[] {
  const dirs = projectDirs(agent);
  return names.filter((name) => dirs.some((dir) => agentSees(agent, `${dir}/${name}`)));
}
