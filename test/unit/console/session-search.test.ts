// Tests which sessions a search finds, their order, and the text that it marks.
import { expect, it } from 'vitest';
import { matchSession, searchSessions } from '../../../src/console/home/session-search.js';

const ID = 'term_db2a77c0ffee4b1e9d3a5f6071829abc';

function session(title, more) {
  return { sessionId: ID, kind: 'terminal', title, labels: {}, cwd: '/', node: 'n', ...more };
}

const found = (sessions, text) => searchSessions(sessions, text).map(({ title }) => title);

const marked = (facts, text) =>
  matchSession(facts, text).map(({ name, text, ranges }) => [
    name,
    ...ranges.map((range) => text.slice(...range)),
  ]);

it('ranks the exact title first, then whole words, then parts of words, then other fields', () => {
  const sessions = [
    session('build', { cwd: '/srv/2' }),
    ...['build 1', 'build 12', 'build 21', '2 to build', 'nightly build 2', 'Build 2'].map(
      (title) => session(title),
    ),
  ];
  expect(found(sessions, ' build  2 ')).toEqual([
    'Build 2',
    'nightly build 2',
    'build 21',
    '2 to build',
    'build 12',
    'build',
  ]);
});

it('keeps the order of equal matches, and of everything for an empty search', () => {
  const sessions = [session('b job'), session('a job')];
  for (const text of ['job', ' ']) expect(found(sessions, text)).toEqual(['b job', 'a job']);
});

it('finds an id only by a clear prefix', () => {
  const sessions = [session('x')];
  for (const text of ['db', '2', 'db2a', 'c0ffee', 'term', 'term_', 'agent_db2a77'])
    expect(found(sessions, text), text).toEqual([]);
  for (const text of [ID, ID.toUpperCase(), 'term_db2a', 'db2a77'])
    expect(marked(sessions[0], text), text).toEqual([['Id', text.toLowerCase()]]);
});

it('matches a short word inside a title, but only at the start of a word in a path', () => {
  const sessions = [
    session('a', { cwd: '/tmp/xdbq' }),
    session('b', { cwd: '/srv/db' }),
    session('mongodb'),
  ];
  expect(found(sessions, 'db')).toEqual(['mongodb', 'b']);
});

it('marks each word once, in the best place, and joins marks that overlap', () => {
  const facts = session('İİ rebuild build', {
    command: 'make build (c++)',
    labels: { team: 'red' },
  });
  expect(matchSession(facts, 'BUILD')).toMatchObject([{ name: 'Title', ranges: [[11, 16]] }]);
  expect(marked(facts, 'team=red (c++) mak ake')).toEqual([
    ['Label', 'team=red'],
    ['Command', 'make', '(c++)'],
  ]);
  for (const text of ['.*', '\\', '[', 'a-b', '\ud83d']) expect(marked(facts, text)).toEqual([]);
});
