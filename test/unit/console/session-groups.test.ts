// Tests how the sidebar groups and orders sessions.
import { expect, it } from 'vitest';
import { groupSessions, keepingOrder } from '../../../src/console/navigation/session-groups.js';

const workspaces = [{ workspaceId: 'ws', displayName: 'Shop', node: 'a', path: '/src/shop' }];

const sessionsOf = (list) =>
  new Map(
    Object.entries(list).map(([sessionId, facts], createdAt) => [
      sessionId,
      { sessionId, createdAt, node: 'a', cwd: '/src/shop', lifecycle: 'running', ...facts },
    ]),
  );
const grouped = (list, more) =>
  groupSessions({ sessions: sessionsOf(list), workspaces, needing: [], open: [], ...more });
const outline = (groups) =>
  groups.map(
    ({ name, members }) =>
      `${name}: ${members.map(({ facts, depth }) => '>'.repeat(depth) + facts.sessionId).join(' ')}`,
  );

it('puts worktrees and subdirectories with their repository, and tasks under their agent', () => {
  const list = {
    agent: { cwd: '/trees/1', workspace: { workspaceId: 'ws' }, worktree: { path: '/trees/1' } },
    inTree: { cwd: '/trees/1/lib' },
    below: { cwd: '/src/shop/lib' },
    task: { cwd: '/opt', parentId: 'agent' },
    alike: { cwd: '/src/shopping' },
  };
  expect(outline(grouped(list))).toEqual(['Shop: below inTree agent >task', 'shopping: alike']);
});

it('tells directories of one name apart', () => {
  const list = {
    x: { cwd: '/x/app' },
    y: { cwd: '/y/app' },
    far: { cwd: '/y/app', node: 'b' },
    root: { cwd: '/' },
  };
  expect(outline(grouped(list))).toEqual(['/: root', 'x/app: x', 'y/app · a: y', 'y/app · b: far']);
});

it('lists needs first, then live sessions, and a closed one only while it is open', () => {
  const list = {
    asking: {},
    running: {},
    done: { lifecycle: 'exited' },
    closed: { lifecycle: 'closed' },
    shown: { lifecycle: 'closed' },
    over: { lifecycle: 'exited', cwd: '/archive' },
  };
  expect(outline(grouped(list, { needing: ['asking', 'asking'], open: ['shown'] }))).toEqual([
    'Needs you: asking',
    'Shop: running shown done',
    'archive: over',
  ]);
});

it('moves no row while the order is held', () => {
  let held = grouped({ one: {}, gone: {} });
  for (const list of [
    { one: {}, two: {} },
    { one: { title: 'Now' }, two: {}, three: {} },
  ])
    held = keepingOrder(held, grouped(list, { needing: ['one'] }), sessionsOf(list));
  expect(outline(held)).toEqual(['Shop: gone one', 'New: two three']);
  expect(held[0].members[1].facts.title).toBe('Now');
});
