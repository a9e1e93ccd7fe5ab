import { describe, expect, it } from 'vitest';
import { inodeId } from '../../../src/system/files.js';
import { platform } from '../../../src/system/platform/index.js';
import { bootId } from '../../../src/system/process-identity.js';
import { SessionProcesses } from '../../../src/keeper/session-processes.js';

const [LEADER, A, B] = [5_000_100, 5_000_101, 5_000_102];
const child = { pid: LEADER, boot: bootId(), startTicks: 1000 };
const row = (pid, more) => ({ pid, parent: 1, session: pid, startTicks: 2000, ...more });
const leader = row(LEADER, { startTicks: 1000 });
const find = (table, record = { child }) =>
  new SessionProcesses('term_x', '/').find(table, record, false);

describe("a session's processes", () => {
  it('are its leader, its terminal session, its descendants and any process with its marker', () => {
    expect(find([row(A, { session: LEADER }), row(B), leader])).toEqual([LEADER, A]);
    expect(find([row(B, { parent: A }), row(A, { parent: LEADER }), leader])).toEqual([
      LEADER,
      A,
      B,
    ]);
    expect(find([row(A, { mark: 'term_x' }), row(B, { mark: 'term_y' })])).toEqual([A]);
  });

  it('do not include a process that reused its pid, in this boot or another', () => {
    expect(find([row(LEADER), row(A, { session: LEADER, parent: LEADER })])).toEqual([]);
    expect(find([leader], { child: { ...child, boot: 'earlier' } })).toEqual([]);
  });

  it("include the rest of its Unix session only if a member started before the leader's exit", () => {
    const left = [row(A, { session: LEADER }), row(B, { session: LEADER, startTicks: 9000 })];
    expect(find(left, { child, exit: { ticks: 2000 } })).toEqual([A, B]);
    expect(find(left, { child, exit: { ticks: 1999 } })).toEqual([]);
  });

  it('do not include an orphan that seems older than the exit only because the clock was set back', () => {
    const exit = { ticks: 3000, tickOffset: platform.tickOffset() ?? 0 };
    const left = [row(A, { session: LEADER })];
    expect(find(left, { child, exit })).toEqual([A]);
    expect(find(left, { child, exit: { ...exit, tickOffset: exit.tickOffset + 6000 } })).toEqual(
      [],
    );
  });

  it('include the orphans of a leader that ended before its start time was read', () => {
    const record = { child: { ...child, startTicks: undefined }, exit: { ticks: 2000 } };
    expect(find([row(A, { session: LEADER })], record)).toEqual([A]);
    expect(find([row(LEADER), row(A, { session: LEADER })], record)).toEqual([]);
  });

  it('do not include those of the original, in a copied state directory', () => {
    const marked = (pid, directory) => row(pid, { mark: 'term_x', directory });
    expect(find([marked(A, inodeId('/')), marked(B, '1:1')])).toEqual([A]);
    expect(find([leader], { child, keeper: { ...child, directory: '1:1' } })).toEqual([]);
  });

  it('are found for many sessions with one pass over the table', () => {
    let reads = 0;
    const counted = (each) => new Proxy(each, { get: (target, name) => (reads++, target[name]) });
    const table = Array.from({ length: 1000 }, (_, at) =>
      counted(row(A + at, { mark: `term_${at}` })),
    );
    for (const at of table.keys())
      expect(new SessionProcesses(`term_${at}`, '/').find(table, {}, false)).toEqual([A + at]);
    expect(reads).toBeLessThan(50 * table.length);
  });

  it('still include a descendant after its ancestors have exited', () => {
    const processes = new SessionProcesses('term_x', '/');
    processes.find([leader, row(A, { parent: LEADER })], { child }, false);
    expect(processes.find([row(A)], { child }, false)).toEqual([A]);
    expect(processes.find([row(A, { startTicks: 3000 })], { child }, false)).toEqual([]);
  });
});
