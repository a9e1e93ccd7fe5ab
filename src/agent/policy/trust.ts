// Records which repositories an owner trusts to configure agents. Trust matters because a repository's
// hooks run commands without approval.
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname } from 'node:path';
import { syncSoon } from '../../store/append-file.js';
import { writeAtomically } from '../../system/files.js';
import { hashOf } from '../../system/hash.js';
import { pathPrefixes, realPath } from '../../system/paths.js';
import type { AgentSession } from '../agent-session.js';
import { agentSees, readAgentFile } from '../process/agent-files.js';

/** As in git, an empty `.git` does not count. */
function isRepository(session: AgentSession, dir: string): boolean {
  return agentSees(session, `${dir}/.git/HEAD`) || Boolean(readAgentFile(session, `${dir}/.git`));
}

/**
 * The session's directory and its parents, up to the repository root. The home directory is excluded.
 */
export function projectDirs(session: AgentSession): string[] {
  const { cwd } = session.description;
  const home = realPath(homedir());
  const all = pathPrefixes(session.setup.realCwd ?? cwd).reverse();
  const below = all.includes(home) ? all.slice(0, all.indexOf(home)) : all;
  const top = below.findIndex((dir) => isRepository(session, dir));
  return below.slice(0, Math.max(top, 0) + 1);
}

/** A worktree that Holdfast created counts as its main repository. */
export function repositoryOf(session: AgentSession): string {
  const { binding, cwd } = session.description;
  if (!binding?.commonDir) return projectDirs(session).at(-1) ?? cwd;
  return binding.commonDir.endsWith('/.git') ? dirname(binding.commonDir) : binding.commonDir;
}

function recordPath(session: AgentSession): string {
  return `${session.host.layout.trust}/${session.owner}.${hashOf(repositoryOf(session))}`;
}

export function isTrusted(session: AgentSession): boolean {
  return existsSync(recordPath(session));
}

export function setTrusted(session: AgentSession, trusted: boolean): void {
  const path = recordPath(session);
  if (!trusted) return rmSync(path, { force: true });
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeAtomically(path, `${repositoryOf(session)}\n`);
  syncSoon(path);
}

/** Returns the settings files among `names` that exist in the project. */
export function settingsFound(session: AgentSession, names: string[]): string[] {
  const dirs = projectDirs(session);
  return names.filter((name) => dirs.some((dir) => agentSees(session, `${dir}/${name}`)));
}
