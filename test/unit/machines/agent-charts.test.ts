// Walks every path through an agent's turn, approval and runtime charts.
import { describe, expect, it } from 'vitest';
import { approvalMachine } from '../../../machines/approval.js';
import { runtimeMachine } from '../../../machines/runtime.js';
import { turnMachine } from '../../../machines/turn.js';
import { phaseOf } from '../../../src/agent/core/status.js';
import { turnPhase } from '../../../src/protocol/agent.js';
import { untaken, walk } from '../../support/chart-paths.js';

const failure = { code: 'agent_exited', message: 'It died.' };
const emitted = (actions) =>
  actions.flatMap(({ type, params }) => (type === 'emitEvent' ? params.type : []));

describe('on every path through the turn chart', () => {
  const tools = [
    [0, 0, 0],
    [1, 1, 0],
    [0, 0, 1],
    [0, 1, 1],
  ].map(([asking, running, pending]) => ({ type: 'tools_changed', asking, running, pending }));
  const events = [
    ...['agent.compress', 'runtime_needed', 'prompt_sent', 'superseded', 'swept'].map((type) => ({
      type,
    })),
    ...['this', 'other'].map((turnId) => ({ type: 'agent.cancel', turnId, deadline: 2 })),
    ...[
      { type: 'agent.prompt', turnId: 'this', deadline: 1 },
      { type: 'agent_began', turnId: 'this', deadline: 1 },
      { type: 'postponed', deadline: 3 },
      { type: 'answered', stopReason: 'end_turn', ranCommands: true },
    ],
    ...[{ type: 'answered', stopReason: 'end_turn' }, { type: 'broke', failure }, ...tools],
  ];
  /** The events of the last turn on the path. */
  function lastTurn(path) {
    const all = emitted(path);
    return all
      .slice(
        all.findLastIndex(
          (type, at) => /^(?:completed|failed|cancelled)$/.test(type) && at < all.length - 1,
        ) + 1,
      )
      .join(' ');
  }
  const walkAll = (check) =>
    walk(turnMachine, {
      events,
      identify: ({ context }, path) => [context, lastTurn(path)],
      check,
    });

  it('takes each of its transitions, and reaches each of the ten phases', () => {
    expect(untaken(turnMachine, () => walkAll(() => {}))).toEqual([]);
    expect(new Set(walkAll(() => {}).map((turn) => phaseOf({ turn })))).toEqual(
      new Set(turnPhase.options),
    );
  });

  it('ends a turn once, and as cancelled after a cancel', () => {
    const endings = new Set();
    walkAll(({ before, event, after, path, caused }) => {
      const ends = emitted(caused).some((type) => /^(?:completed|failed|cancelled)$/.test(type));
      // A superseded turn's open work continues in the next turn.
      expect(caused.some(({ type }) => type === 'closeOpenWork')).toBe(
        ends && event.type !== 'superseded',
      );
      expect(ends).toBe(
        !before.can({ type: 'agent.prompt' }) && after.can({ type: 'agent.prompt' }),
      );
      if (ends) endings.add(lastTurn(path));
    });
    expect([...endings].sort()).toEqual([
      'agent_started cancelling cancelled',
      'agent_started completed',
      'agent_started failed',
      'cancelling cancelled',
      'failed',
    ]);
  });

  it('ignores a cancel of another turn', () => {
    walkAll(({ before, event, after }) => event.turnId === 'other' && expect(after).toBe(before));
  });
});

describe('on every path through the approval chart', () => {
  const events = [
    { type: 'expire' },
    { type: 'cancel' },
    ...['allow', 'deny'].map((optionId) => ({ type: 'answer', optionId, by: 'answer' })),
  ];
  const walkAll = (check) =>
    walk(approvalMachine, { events, identify: ({ context }) => context, check });

  it('takes each of its transitions somewhere', () => {
    expect(untaken(approvalMachine, () => walkAll(() => {}))).toEqual([]);
  });

  it('replies exactly once, and allows only by an answer', () => {
    walkAll(({ after, path }) => {
      const replies = path
        .filter(({ type }) => type === 'reply')
        .map(({ params }) => params.optionId);
      expect(replies).toEqual([
        { decided: after.context.optionId, expired: 'deny', cancelled: 'cancelled' }[after.value],
      ]);
    });
  });
});

describe('on every path through the runtime chart', () => {
  const events = [
    ...['start', 'opened', 'agent.recheck'].map((type) => ({ type })),
    ...['gone', 'survived'].map((type) => ({ type, stderrTail: ' Its last words.' })),
    ...[
      { type: 'release', deadline: 1 },
      { type: 'break', failure, deadline: 0 },
    ],
  ];
  const walkAll = (check) =>
    walk(runtimeMachine, { events, identify: ({ context }) => context.failure, check });

  it('takes each of its transitions somewhere', () => {
    expect(untaken(runtimeMachine, () => walkAll(() => {}))).toEqual([]);
  });

  it('starts a process only when the last is gone', () => {
    walkAll(({ path }) =>
      expect(`${emitted(path).join(' ').replaceAll('runtime_', '')} `.trimStart()).toMatch(
        /^(?:starting (?:ready )?(?:(?:released|failed) |$))*$/,
      ),
    );
  });
});
