// Tests what the console says of a finished session, and of closing or deleting sessions.
import { expect, it } from 'vitest';
import {
  applies,
  changeSince,
  consequencesOf,
} from '../../../src/console/sessions/operation-plan.js';
import { statusOf } from '../../../src/console/state/status.js';

const RUNNING = { lifecycle: 'running', reachable: true, nextActions: ['session.close'] };
const terminal = (title, more) => ({
  ...RUNNING,
  sessionId: title,
  title,
  kind: 'terminal',
  activity: { state: 'prompt' },
  ...more,
});
const agent = (title, more) => ({
  ...terminal(title),
  kind: 'agent',
  phase: 'completed',
  admittedAt: 1,
  nextActions: ['agent.queue'],
  ...more,
});

it('keeps a result after a close, but takes no failure from the close itself', () => {
  const closed = { lifecycle: 'closed', archived: true };
  const cases = [
    [terminal('', { exitCode: 0, endedByClose: false }), 'Exited 0', 'good'],
    [terminal('', { signal: 'SIGKILL', endedByClose: false }), 'SIGKILL', 'bad'],
    [terminal('', { lostReason: 'rebooted' }), 'Lost', 'bad'],
    [terminal('', { exitCode: 129, endedByClose: true }), 'Archived', 'over'],
    [terminal('', { signal: 'SIGHUP' }), 'Archived', 'over'],
    [agent('', { phase: 'failed', failure: {} }), 'Failed', 'bad'],
    [agent('', { stopReason: 'refusal' }), 'Refused', 'over'],
    [agent('', { phase: 'cancelled' }), 'Archived', 'over'],
  ];
  for (const [facts, ...status] of cases) expect(statusOf({ ...facts, ...closed })).toEqual(status);
});

it('notices the changes that matter to each operation', () => {
  const exited = { lifecycle: 'exited', exitCode: 4 };
  const cases = [
    ['close', terminal, { cursor: 9, lastSeq: 9 }, undefined],
    ['close', terminal, { activity: { state: 'busy' } }, 'It began a command.'],
    ['close', terminal, { attention: 'user_takeover' }, 'Someone took control of it.'],
    ['archive', agent, { admittedAt: 2 }, 'It began a new turn.'],
    ['close', terminal, exited, undefined],
    ['delete', terminal, exited, 'It ended: Exited 4.'],
    ['delete', terminal, { ...exited, endedByClose: true }, undefined],
    ['delete', terminal, { archived: true }, 'It was archived.'],
  ];
  for (const [type, make, change, words] of cases)
    expect(changeSince(type, make('a'), make('a', change))).toBe(words);
});

it('offers to archive a session that must be closed first, unless its node is gone', () => {
  expect(applies('archive', terminal('a', { lifecycle: 'exited' }))).toBe(true);
  expect(applies('archive', terminal('a', { lifecycle: 'lost', reachable: false }))).toBe(false);
});

it('counts tasks at any depth, their follow-ups, and worktrees', () => {
  const all = [
    agent('boss', { activeTurnId: 't', worktree: {} }),
    terminal('report', { parentId: 'other', lifecycle: 'exited' }),
    agent('child', { parentId: 'boss', worktree: {} }),
    agent('silent', { parentId: 'child' }),
    terminal('over', { parentId: 'boss', lifecycle: 'exited' }),
    agent('other'),
  ];
  const sessions = new Map(all.map((facts) => [facts.sessionId, facts]));
  const queues = new Map(Object.entries({ boss: 1, child: 2 }));
  expect(
    consequencesOf('delete', all.slice(0, 2), sessions, queues).map(
      ({ text, sessions }) => `${text}: ${sessions.map(({ title }) => title)}`,
    ),
  ).toEqual([
    '1 agent will be stopped in the middle of a turn: boss',
    '2 running tasks will be ended too: child,silent',
    '3 queued follow-ups will be dropped: boss,child',
    '1 agent did not reply, and may have queued follow-ups, which would be dropped: silent',
    '1 task of a running agent will be erased, which the agent may still need: report',
    '1 git worktree will stay on disk: boss',
  ]);
});
