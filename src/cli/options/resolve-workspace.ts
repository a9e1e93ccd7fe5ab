// Finds the workspace, the worktree or the extension that an argument means.
import { resolve } from 'node:path';
import pLimit from 'p-limit';
import type { Client } from '../../client/client.js';
import { codeOf, quote } from '../../protocol/errors.js';
import type { Pin } from '../../protocol/tooling.js';
import type { Workspace, Worktree } from '../../protocol/workspace.js';
import { isWithin, realPath } from '../../system/paths.js';
import { UsageError } from '../commands/shared/command.js';
import type { Context } from '../commands/shared/context.js';
import { shortId } from '../resolve-session.js';

const LISTS_AT_ONCE = 16;

export async function allWorkspaces(context: Context): Promise<Workspace[]> {
  const client = await context.client();
  const all: Workspace[] = [];
  let page: string | undefined;
  do {
    const listed = await client.call('workspace.list', { limit: 1000, page });
    if (listed.incomplete && !page)
      context.notify('A node is not answering, so its workspaces are missing.');
    all.push(...listed.workspaces);
    page = listed.nextPage;
  } while (page !== undefined);
  return all;
}

/** `what` is also the name of the command that lists them. */
export function requireSingleMatch<T>(
  what: string,
  target: string,
  found: T[],
  idOf: (each: T) => string,
): T {
  const [only, another] = found;
  if (only === undefined)
    throw new Error(`There is no ${what} ${quote(target)}. See "holdfast ${what} ls".`);
  if (another === undefined) return only;
  throw new UsageError(
    `${quote(target)} could be ${found.map((each) => shortId(idOf(each))).join(' or ')}. Give one of those. "holdfast ${what} ls" tells them apart.`,
  );
}

export function isIdPrefix(id: string, target: string): boolean {
  return /^[a-z]+_[0-9a-f]+$/.test(target) && id.startsWith(target);
}

/** The innermost that holds a directory of this machine's. */
export function workspaceContaining(
  workspaces: Workspace[],
  directory: string,
): Workspace | undefined {
  return workspaces
    .filter(({ path, state }) => state !== 'missing' && path !== '' && isWithin(directory, path))
    .sort((a, b) => b.path.length - a.path.length)[0];
}

/** By its name, its id or the start of that. Locally `.` is the one that holds this directory. */
export async function resolveWorkspace(context: Context, target = ''): Promise<Workspace> {
  if (/^ws_[0-9a-f]{32}$/.test(target))
    return (await (await context.client()).call('workspace.get', { workspaceId: target }))
      .workspace;
  const all = await allWorkspaces(context);
  const here =
    target === '.' && (await context.isLocal()) && workspaceContaining(all, realPath(resolve('.')));
  const named = all.filter(
    ({ displayName, workspaceId }) => displayName === target || isIdPrefix(workspaceId, target),
  );
  return here || requireSingleMatch('workspace', target, named, ({ workspaceId }) => workspaceId);
}

/** Says which workspaces are damaged, and returns whether any is. */
export function reportDamage(context: Context, workspaces: Workspace[]): boolean {
  const damaged = workspaces.filter(({ state }) => state === 'damaged');
  for (const { displayName, workspaceId, damage = "its record can't be read" } of damaged)
    context.notify(
      `The workspace ${displayName} is damaged: ${damage}. Its worktrees are untouched, and are not listed until you run "holdfast workspace repair ${shortId(workspaceId)}".`,
    );
  return damaged.length > 0;
}

export async function worktreesIn(client: Client, workspaces: Workspace[]): Promise<Worktree[]> {
  const usable = workspaces.filter(({ state }) => state !== 'damaged');
  const lists = await pLimit(LISTS_AT_ONCE).map(usable, ({ workspaceId }) =>
    client.call('worktree.list', { workspaceId }),
  );
  return lists.flatMap(({ worktrees }) => worktrees).sort((a, b) => b.createdAt - a.createdAt);
}

export async function allWorktrees(context: Context): Promise<Worktree[]> {
  const workspaces = await allWorkspaces(context);
  reportDamage(context, workspaces);
  return worktreesIn(await context.client(), workspaces);
}

/** By its branch, its id or the start of that, or by its session, whose name later ones may have taken. */
export async function resolveWorktree(
  context: Context,
  target = '',
  among?: Worktree[],
): Promise<Worktree> {
  const all = among ?? (await allWorktrees(context));
  // If no session has that name, the search below says what is wrong.
  const session = await context.session(target).catch(() => undefined);
  const named = all.filter(
    ({ id, branch, sessionId }) =>
      [branch, branch.replace(/^holdfast\/|-[0-9a-f]{8}$/g, '')].includes(target) ||
      sessionId === session?.id ||
      isIdPrefix(id, target) ||
      isIdPrefix(sessionId, target),
  );
  const { worktree, workspace } = session?.facts ?? {};
  // This fails with the cause if the worktree's workspace is damaged or out of reach.
  if (named.length === 0 && worktree && workspace)
    await (
      await context.client()
    )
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

/** `NAME` is the newest package, and `NAME@2` the second. Both have the newest settings. */
export function resolvePins(client: Client, workspaceId: string, names: string[]): Promise<Pin[]> {
  return Promise.all(
    names.map(async (given) => {
      const [, extensionId, revision] = /^([\w-]+)(?:@(\d{1,9}))?$/.exec(given) ?? [];
      if (!extensionId)
        throw new UsageError(`${quote(given)} is not an extension, as NAME or NAME@REVISION.`);
      const asked = {
        workspaceId,
        extensionId,
        packageRevision: revision ? Number(revision) : undefined,
      };
      const { packageRevision, packageDigest, settingsRevision } = (
        await client.call('extension.get', asked)
      ).extension;
      return { extensionId, packageRevision, packageDigest, settingsRevision };
    }),
  );
}
