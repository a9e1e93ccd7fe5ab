// Resolves workspace, worktree and extension arguments.
import { resolve } from 'node:path';
import pLimit from 'p-limit';
import type { Client } from '../../client/client.js';
import { codeOf, quote } from '../../protocol/errors.js';
import type { Pin } from '../../protocol/tooling.js';
import type { Workspace, Worktree } from '../../protocol/workspace.js';
import { isWithin, realPath } from '../../system/paths.js';
import { UsageError } from '../io/usage-error.js';
import { resolveSession, shortId } from '../resolve-session.js';
import type { Lookup } from './lookup.js';

const LIST_CONCURRENCY = 16;

export const WORKTREE_ID_HELP = "Refer to a worktree by its session's name, its branch or its id.";

export async function allWorkspaces(lookup: Lookup): Promise<Workspace[]> {
  const client = await lookup.client();
  const all: Workspace[] = [];
  let page: string | undefined;
  do {
    const listed = await client.call('workspace.list', { limit: 1000, page });
    if (listed.incomplete && !page)
      lookup.notify(
        'A node is not responding, so its workspaces are missing. See "holdfast node ls".',
      );
    all.push(...listed.workspaces);
    page = listed.nextPage;
  } while (page !== undefined);
  return all;
}

/** `noun` must also be the command whose `ls` lists the candidates. */
export function requireSingleMatch<T>(
  noun: string,
  target: string,
  found: T[],
  idOf: (each: T) => string,
): T {
  const [only, another] = found;
  if (only === undefined)
    throw new Error(`There is no ${noun} ${quote(target)}. See "holdfast ${noun} ls".`);
  if (another === undefined) return only;
  throw new UsageError(
    `${quote(target)} is ambiguous: it could be ${found.map((each) => shortId(idOf(each))).join(' or ')}. Use one of these ids; see "holdfast ${noun} ls".`,
  );
}

export function isIdPrefix(id: string, target: string): boolean {
  return /^[a-z]+_[0-9a-f]+$/.test(target) && id.startsWith(target);
}

/** Returns the innermost workspace that contains a local directory. */
export function workspaceContaining(
  workspaces: Workspace[],
  directory: string,
): Workspace | undefined {
  return workspaces
    .filter(({ path, state }) => state !== 'missing' && path !== '' && isWithin(directory, path))
    .sort((a, b) => b.path.length - a.path.length)[0];
}

/**
 * Accepts a name, an id or an id prefix. Locally, `.` is the workspace that contains the current
 * directory.
 */
export async function resolveWorkspace(lookup: Lookup, target = ''): Promise<Workspace> {
  if (/^ws_[0-9a-f]{32}$/.test(target))
    return (await (await lookup.client()).call('workspace.get', { workspaceId: target })).workspace;
  const all = await allWorkspaces(lookup);
  const here =
    target === '.' && (await lookup.isLocal()) && workspaceContaining(all, realPath(resolve('.')));
  const named = all.filter(
    ({ displayName, workspaceId }) => displayName === target || isIdPrefix(workspaceId, target),
  );
  return here || requireSingleMatch('workspace', target, named, ({ workspaceId }) => workspaceId);
}

/** Prints a notice for each damaged workspace. Returns whether there were any. */
export function reportDamage(lookup: Lookup, workspaces: Workspace[]): boolean {
  const damaged = workspaces.filter(({ state }) => state === 'damaged');
  for (const { displayName, workspaceId, damage = "its record can't be read" } of damaged)
    lookup.notify(
      `The workspace ${displayName} is damaged: ${damage}. Its worktrees are untouched, and are not listed until you run "holdfast workspace repair ${shortId(workspaceId)}".`,
    );
  return damaged.length > 0;
}

export async function worktreesIn(client: Client, workspaces: Workspace[]): Promise<Worktree[]> {
  const usable = workspaces.filter(({ state }) => state !== 'damaged');
  const lists = await pLimit(LIST_CONCURRENCY).map(usable, ({ workspaceId }) =>
    client.call('worktree.list', { workspaceId }),
  );
  return lists.flatMap(({ worktrees }) => worktrees).sort((a, b) => b.createdAt - a.createdAt);
}

export async function allWorktrees(lookup: Lookup): Promise<Worktree[]> {
  const workspaces = await allWorkspaces(lookup);
  reportDamage(lookup, workspaces);
  return worktreesIn(await lookup.client(), workspaces);
}

/**
 * Accepts a branch, an id, an id prefix or a session. A newer session may have reused the session's
 * name, so the name is also matched against the branch.
 */
export async function resolveWorktree(
  lookup: Lookup,
  target = '',
  candidates?: Worktree[],
): Promise<Worktree> {
  const client = await lookup.client();
  const all = candidates ?? (await allWorktrees(lookup));
  // The target need not be a session. If nothing matches, the error comes from the search below.
  const session = await resolveSession(client, target).catch(() => undefined);
  const named = all.filter(
    ({ id, branch, sessionId }) =>
      [branch, branch.replace(/^holdfast\/|-[0-9a-f]{8}$/g, '')].includes(target) ||
      sessionId === session?.id ||
      isIdPrefix(id, target) ||
      isIdPrefix(sessionId, target),
  );
  const { worktree, workspace } = session?.facts ?? {};
  // If the worktree's workspace is damaged or unreachable, this call throws the real cause.
  if (named.length === 0 && worktree && workspace)
    await client
      .call('worktree.list', { workspaceId: workspace.workspaceId })
      .catch((error: unknown) => {
        if (codeOf(error) !== 'not_found') throw error;
      });
  if (session && named.length === 0)
    throw new Error(
      `The session ${quote(target)} has no worktree${session.facts.worktree ? ' any more' : ''}.`,
    );
  return requireSingleMatch('worktree', target, named, (each) => each.id);
}

/** `NAME` pins the latest package, and `NAME@2` pins revision 2. Both pin the latest settings. */
export function resolvePins(client: Client, workspaceId: string, names: string[]): Promise<Pin[]> {
  return Promise.all(
    names.map(async (given) => {
      const [, extensionId, revision] = /^([\w-]+)(?:@(\d{1,9}))?$/.exec(given) ?? [];
      if (!extensionId)
        throw new UsageError(
          `${quote(given)} is not a valid extension. Use NAME or NAME@REVISION.`,
        );
      const params = {
        workspaceId,
        extensionId,
        packageRevision: revision ? Number(revision) : undefined,
      };
      const { packageRevision, packageDigest, settingsRevision } = (
        await client.call('extension.get', params)
      ).extension;
      return { extensionId, packageRevision, packageDigest, settingsRevision };
    }),
  );
}
