// Tests which finished work counts as unseen.
import { expect, it } from 'vitest';
import {
  hasUnseenResult,
  parseSeen,
  RECORDS_KEPT,
  seenAtFirstVisit,
  withSeen,
} from '../../../src/console/state/results.js';

const live = { lifecycle: 'running', activity: { state: 'prompt' } };
const shell = (commandsEnded, lastActive) => ({
  ...{ ...live, sessionId: 'shell', kind: 'terminal' },
  ...{ commandsEnded, lastActive },
});
const agent = (admittedAt, lastActive, phase = 'completed') => ({
  ...{ ...live, sessionId: 'agent', kind: 'agent' },
  ...{ admittedAt, lastActive, phase },
});
const exited = (endedAt) => ({ sessionId: `job${endedAt}`, lifecycle: 'exited', endedAt });

it('marks only what finishes after a first visit', () => {
  const seen = seenAtFirstVisit([shell(2, 10), agent(5, 30, 'agent_running'), exited(20)]);
  const old = [shell(2, 99), exited(20), exited(3), agent(5, 40, 'cancelled')];
  const news = [shell(3, 99), exited(21), agent(5, 40), agent(5, 40, 'failed')];
  expect(old.filter((facts) => hasUnseenResult(seen, facts))).toEqual([]);
  expect(news.filter((facts) => hasUnseenResult(seen, facts))).toEqual(news);
});

it('does not mark a new shell, a task or a closed session', () => {
  const all = [
    shell(undefined, 9),
    { ...exited(9), parentId: 'a' },
    { ...agent(1, 9), lifecycle: 'closed' },
  ];
  expect(all.filter((facts) => hasUnseenResult(seenAtFirstVisit([]), facts))).toEqual([]);
});

it('is not set back by a tab with older facts', () => {
  const seen = withSeen(withSeen(seenAtFirstVisit([]), [shell(5, 50)]), [shell(4, 40)]);
  expect([4, 5, 6].map((count) => hasUnseenResult(seen, shell(count, 60)))).toEqual([
    false,
    false,
    true,
  ]);
});

it('stays within its bound, and marks nothing a second time', () => {
  const jobs = Array.from({ length: RECORDS_KEPT + 500 }, (_, index) => exited(index + 1));
  const seen = withSeen(seenAtFirstVisit([]), jobs);
  expect(seen.sessions.size).toBe(RECORDS_KEPT);
  expect(jobs.filter((facts) => hasUnseenResult(seen, facts))).toEqual([]);
  expect(hasUnseenResult(seen, exited(jobs.length + 1))).toBe(true);
});

it.each([undefined, '', 'null', '{"since":1,"sessions":[7]}'])(
  'treats %j as a first visit',
  (json) => expect(parseSeen(json)).toBeUndefined(),
);
