// The main thread's index of sessions, and the retention policy that reads it.
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { METHODS } from '../../../src/protocol/methods.js';
import { expiredSessions, planEvictions } from '../../../src/supervisor/index/retention.js';
import { pageAfter, SessionIndex } from '../../../src/supervisor/index/session-index.js';

const idOf = (number) => `term_${String(number).padStart(32, '0')}`;

const entryOf = (number, fields = {}) => ({
  sessionId: idOf(number),
  owner: 'me',
  kind: 'terminal',
  title: '',
  labels: {},
  lifecycle: 'running',
  archived: false,
  createdAt: number,
  outputBytes: 0,
  ...fields,
});

function indexOf(...entries) {
  const index = new SessionIndex();
  for (const entry of entries) index.put(entry);
  return index;
}

describe('the session index', () => {
  it('returns the same pages as a plain filter and sort', () => {
    const lifecycle = fc.constantFrom('running', 'exited', 'closed');
    const change = fc.record({
      number: fc.nat(150),
      lifecycle,
      archived: fc.boolean(),
      removed: fc.nat(5),
    });
    const filter = fc.record(
      {
        kind: fc.constantFrom('terminal', 'agent'),
        lifecycle: fc.oneof(lifecycle, fc.array(lifecycle, { maxLength: 3 })),
        labels: fc.constantFrom({}, { third: '0' }, { third: '3' }),
        archiveState: fc.constantFrom('all', 'archived'),
        limit: fc.integer({ min: 1, max: 20 }),
      },
      { requiredKeys: ['limit'] },
    );
    const check = (changes, given) => {
      const [index, plain] = [new SessionIndex(), new Map()];
      for (const { number, removed, ...state } of changes) {
        const sessionId = idOf(number);
        const entry = {
          ...{
            sessionId,
            owner: 'me',
            title: '',
            outputBytes: 0,
            createdAt: number % 40,
            ...state,
          },
          kind: number % 2 ? 'agent' : 'terminal',
          labels: { third: String(number % 3) },
        };
        if (removed === 5) index.remove(sessionId);
        else index.put({ ...entry });
        plain[removed === 5 ? 'delete' : 'set'](sessionId, entry);
      }
      const params = METHODS['session.list'].params.parse(given);
      const expected = [...plain.values()]
        .filter(({ kind }) => kind === (given.kind ?? kind))
        .filter((each) => [given.lifecycle ?? each.lifecycle].flat().includes(each.lifecycle))
        .filter(({ labels }) => labels.third === (given.labels?.third ?? labels.third))
        .filter(
          ({ archived }) =>
            given.archiveState === 'all' || archived === Boolean(given.archiveState),
        )
        .sort((a, b) => b.createdAt - a.createdAt || b.sessionId.localeCompare(a.sessionId));
      const found = [];
      for (
        let page;
        (page = index.list(
          'me',
          { ...params, page: found.at(-1) && pageAfter(found.at(-1)) },
          given.limit,
        )).length > 0;
      )
        found.push(...page);
      expect(found).toEqual(expected);
    };
    fc.assert(fc.property(fc.array(change, { maxLength: 300, size: 'max' }), filter, check));
  });

  it("resolves a name to the owner's newest session, and hides other owners' ids", () => {
    const index = indexOf(
      entryOf(2, { name: 'job' }),
      entryOf(1, { name: 'job' }),
      entryOf(3, { name: 'job', owner: 'other' }),
    );
    expect(index.find('me', 'job').sessionId).toBe(idOf(2));
    expect(index.find('me', idOf(3))).toBeUndefined();
    index.remove(idOf(2));
    expect(index.find('me', 'job').sessionId).toBe(idOf(1));
  });

  it('keeps its totals up to date as sessions change', () => {
    const index = indexOf(entryOf(1, { outputBytes: 5 }), entryOf(2, { owner: 'other' }));
    index.put(entryOf(1, { lifecycle: 'exited', outputBytes: 7 }));
    expect([index.live, index.liveOf('me'), index.outputBytes]).toEqual([1, 0, 7]);
  });

  it("replaces a restarted shard's entries, and keeps reserved ones and other shards'", () => {
    const index = indexOf(entryOf(1), entryOf(2), entryOf(3));
    index.reserved.add(idOf(2));
    index.replaceShard((sessionId) => sessionId !== idOf(3), [entryOf(4)]);
    expect([...index.byId.keys()]).toEqual([2, 3, 4].map(idOf));
  });
});

describe('retention', () => {
  it('evicts from finished sessions, oldest first, and then caps the largest running ones', () => {
    const index = indexOf(
      entryOf(1, { lifecycle: 'exited', keptSince: 2, outputBytes: 10 }),
      entryOf(2, { lifecycle: 'exited', keptSince: 1, outputBytes: 10 }),
      entryOf(3, { outputBytes: 100 }),
      entryOf(4, { outputBytes: 60 }),
      entryOf(5, { outputBytes: 20 }),
    );
    const planFor = (limit) => Object.fromEntries(planEvictions(index, limit));
    expect(planFor(200)).toEqual({});
    expect(planFor(185)).toEqual({ [idOf(2)]: 10, [idOf(1)]: 5 });
    expect(planFor(120)).toEqual({ [idOf(2)]: 10, [idOf(1)]: 10, [idOf(3)]: 50, [idOf(4)]: 10 });
  });

  it('expires only the sessions whose retention period has passed', () => {
    const index = indexOf(
      entryOf(1, { keptSince: 0 }),
      entryOf(2, { keptSince: Date.now() }),
      entryOf(3),
    );
    expect(expiredSessions(index, 3_600_000)).toMatchObject([{ sessionId: idOf(1) }]);
  });
});
