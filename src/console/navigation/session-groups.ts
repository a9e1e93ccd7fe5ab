// Groups and orders the sidebar's sessions: those that need the person, then each repository or
// directory.
import type { Result, SessionFacts } from 'holdfast/browser';

export type Workspace = Pick<
  Result<'workspace.list'>['workspaces'][number],
  'workspaceId' | 'displayName' | 'node' | 'path'
>;

export interface Location {
  key: string;
  name: string;
  /** Both are absent while the workspace is not known. */
  node?: string;
  path?: string;
}

export interface Member {
  facts: SessionFacts;
  depth: number;
  /** Where the session is, if its group does not say. */
  location?: string;
}

export interface Group extends Location {
  members: Member[];
}

export const NEEDS_YOU = 'needs';
const NEW = 'new';

const byName = new Intl.Collator(undefined, { numeric: true }).compare;

const lastPart = (path: string): string => /([^/]+)\/*$/.exec(path)?.[1] ?? path;
const parentOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf('/')));
const isLive = ({ lifecycle }: SessionFacts): boolean =>
  lifecycle === 'created' || lifecycle === 'running';

/** A session started by path belongs to the workspace or worktree that contains the path. */
function locator(
  sessions: Iterable<SessionFacts>,
  workspaces: readonly Workspace[],
): (facts: SessionFacts) => Location {
  const [byId, byRoot] = [new Map<string, Location>(), new Map<string, Location>()];
  for (const { workspaceId: key, displayName, node, path } of workspaces) {
    const root = `${node}:${path}`;
    const location = byRoot.get(root) ?? { key, name: displayName, node, path };
    byId.set(key, location);
    byRoot.set(root, location);
  }
  const ofWorkspace = (key: string): Location => byId.get(key) ?? { key, name: 'Repository' };
  for (const { workspace, worktree, node } of sessions)
    if (workspace && worktree)
      byRoot.set(`${node}:${worktree.path}`, ofWorkspace(workspace.workspaceId));
  const byDirectory = new Map<string, Location>();
  return ({ workspace, node, cwd }) => {
    if (workspace && byId.has(workspace.workspaceId)) return ofWorkspace(workspace.workspaceId);
    const key = `${node}:${cwd}`;
    let found = byDirectory.get(key);
    for (let path = cwd; path && !found; path = parentOf(path))
      found = byRoot.get(`${node}:${path}`);
    found ??= { key, name: lastPart(cwd), node, path: cwd };
    byDirectory.set(key, found);
    return found;
  };
}

/** Adds the parent directory to names that are alike, and then the node. */
function tellApart(groups: Group[]): void {
  const longerNames = [
    ({ name, path = '' }: Group) => [lastPart(parentOf(path)), name].filter(Boolean).join('/'),
    ({ name, node }: Group) => [name, node].filter(Boolean).join(' · '),
  ];
  for (const longerName of longerNames) {
    const variants = new Map<string, Set<string>>();
    for (const group of groups)
      variants.set(group.name, (variants.get(group.name) ?? new Set()).add(longerName(group)));
    for (const group of groups)
      if ((variants.get(group.name)?.size ?? 0) > 1) group.name = longerName(group);
  }
}

/** Activity does not reorder sessions, so each stays where the person last found it. */
function liveThenNewest(a: SessionFacts, b: SessionFacts): number {
  return (
    Number(isLive(b)) - Number(isLive(a)) || (b.endedAt ?? b.createdAt) - (a.endedAt ?? a.createdAt)
  );
}

interface Input {
  sessions: ReadonlyMap<string, SessionFacts>;
  workspaces: readonly Workspace[];
  /** The ids of the sessions that need the person, most urgent first. */
  needing: readonly string[];
  /** The ids of the sessions in panes. These are listed even if they are closed. */
  open: readonly string[];
}

export function groupSessions({ sessions, workspaces, needing, open }: Input): Group[] {
  const locate = locator(sessions.values(), workspaces);
  const urgent = new Set(needing);
  const isListed = (facts: SessionFacts | undefined): boolean =>
    facts !== undefined &&
    !urgent.has(facts.sessionId) &&
    (facts.lifecycle !== 'closed' || open.includes(facts.sessionId));
  const children = new Map<string | undefined, SessionFacts[]>();
  for (const facts of [...sessions.values()].filter(isListed).sort(liveThenNewest)) {
    const parentId = isListed(sessions.get(facts.parentId ?? '')) ? facts.parentId : undefined;
    if (!children.get(parentId)?.push(facts)) children.set(parentId, [facts]);
  }
  const add = (group: Group, facts: SessionFacts, depth: number): void => {
    group.members.push({ facts, depth });
    for (const child of children.get(facts.sessionId) ?? []) add(group, child, depth + 1);
  };
  const byKey = new Map<string, Group>();
  for (const facts of children.get(undefined) ?? []) {
    const location = locate(facts);
    const group = byKey.get(location.key) ?? { ...location, members: [] };
    add(group, facts, 0);
    byKey.set(group.key, group);
  }
  const groups = [...byKey.values()];
  tellApart(groups);
  const hasLive = ({ members: [first] }: Group): number => Number(first && isLive(first.facts));
  groups.sort((a, b) => hasLive(b) - hasLive(a) || byName(a.name, b.name));
  const members = [...urgent].flatMap((sessionId) => {
    const facts = sessions.get(sessionId);
    return facts ? { facts, depth: 0, location: locate(facts).name } : [];
  });
  return members.length > 0 ? [{ key: NEEDS_YOU, name: 'Needs you', members }, ...groups] : groups;
}

/**
 * Returns `held` with current facts, so that no row moves. A session that has gone keeps its row,
 * and those that have appeared are listed at the end.
 */
export function keepingOrder(
  held: readonly Group[],
  current: readonly Group[],
  sessions: ReadonlyMap<string, SessionFacts>,
): Group[] {
  const placed = new Set(
    held.flatMap(({ members }) => members.map(({ facts }) => facts.sessionId)),
  );
  const added = current
    .flatMap(({ members }) => members)
    .filter(({ facts }) => !placed.has(facts.sessionId))
    .map(({ facts }) => ({ facts, depth: 0 }))
    .sort((a, b) => a.facts.createdAt - b.facts.createdAt);
  const names = new Map(current.map(({ key, name }) => [key, name]));
  const groups = held.map((group) => ({
    ...group,
    name: names.get(group.key) ?? group.name,
    members: group.members.map((member) => ({
      ...member,
      facts: sessions.get(member.facts.sessionId) ?? member.facts,
    })),
  }));
  if (added.length === 0) return groups;
  const earlier = groups.at(-1)?.key === NEW ? groups.pop()?.members : undefined;
  return [...groups, { key: NEW, name: 'New', members: [...(earlier ?? []), ...added] }];
}
