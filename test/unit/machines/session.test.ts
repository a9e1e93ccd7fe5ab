import { describe, expect, it } from 'vitest';
import { sessionMachine } from '../../../machines/session.js';
import { ALL_SESSION_METHODS } from '../../../src/protocol/methods.js';
import { SessionChart } from '../../../src/session/session-chart.js';
import { coreState } from '../../../src/session/core-state.js';
import { untaken, walk } from '../../support/chart-paths.js';

const CONTEXT = {
  pty: true,
  condition: 'sound',
  title: '',
  rows: 24,
  cols: 80,
  inputClosed: false,
  operations: [],
};
const teardown = { at: 100, operationId: 'op', graceMs: 50 };

const AGENT_METHODS = ALL_SESSION_METHODS.filter((name) =>
  /^(?:agent|blob|task|workspace)/.test(name),
);

/** The inputs that can change the chart's state. The other methods are only accepted or rejected. */
const EVENTS = {
  started: { pid: 7 },
  start_failed: {},
  exited: { at: 1, cursor: 5, exitCode: 3 },
  lost: { at: 1, reason: 'rebooted' },
  resized: { rows: 1, cols: 2, cursor: 0 },
  input_closed: {},
  input_discarded: { bytes: 1 },
  deadline_passed: { at: 200 },
  swept: { at: 300 },
  expired: {},
  'session.rename': { title: 'new' },
  'session.assign': { assignment: { assignee: 'a', expiresAt: 1 } },
  'session.close': { reason: 'idle', ...teardown },
  'session.delete': teardown,
  'session.archive': { operationId: 'op' },
  'session.unarchive': { operationId: 'op', at: 9 },
};

const event = (type, more) => ({ type, ...EVENTS[type], ...more });

function lifecycleEvents(actions) {
  const emitted = actions
    .filter(({ type }) => type === 'emitEvent')
    .map(({ params }) => params.type);
  return emitted.filter((type) => ['running', 'exited', 'lost', 'closed'].includes(type)).join(' ');
}

const NODE_GONE = event('lost', { reason: 'node_gone' });

function walkAll(check, context = CONTEXT, more = []) {
  return walk(sessionMachine, {
    input: context,
    events: [...Object.keys(EVENTS).map((type) => event(type)), ...more],
    identify: ({ context: { operations, inputClosed } }, path) => [
      lifecycleEvents(path),
      inputClosed,
      [
        ...new Set(
          operations
            .map(({ type, status }) => type + status)
            .filter((each) => each.endsWith('running')),
        ),
      ],
    ],
    check,
  });
}

const walks = new Map();

/** Every state that can be reached from a context with these changes. */
function statesOf(changes = {}) {
  const context = { ...CONTEXT, ...changes };
  const key = JSON.stringify(context);
  if (!walks.has(key))
    walks.set(
      key,
      walkAll(() => {}, context),
    );
  return walks.get(key);
}

function validMethods(state) {
  return ALL_SESSION_METHODS.filter((type) => state.can({ type }));
}

function after(types, context = {}) {
  const chart = new SessionChart(coreState({ ...CONTEXT, ...context }).chart);
  for (const each of types)
    expect(chart.send(typeof each === 'string' ? event(each) : each, () => {})).toBe(true);
  return chart;
}

describe('on every path through the session chart', () => {
  it('takes each of its transitions somewhere', () => {
    const agent = { ...CONTEXT, pty: false, agent: true };
    const walkWith =
      (...contexts) =>
      () =>
        contexts
          .flatMap((context) => walkAll(() => {}, context, [NODE_GONE]))
          .forEach(validMethods);
    expect(untaken(sessionMachine, walkWith(CONTEXT, agent))).toEqual([]);
    expect(untaken(sessionMachine, walkWith({ ...CONTEXT, pty: false }, agent))).toEqual([
      'session on terminal.screen to itself',
      'session.lifecycle.running on terminal.resize to itself',
      'session.lifecycle.running on terminal.exec to itself',
      'session.lifecycle.running on terminal.stdin to itself',
    ]);
  });

  it('accepts each session method in some state', () => {
    const states = [...statesOf(), ...statesOf({ pty: false, agent: true })];
    expect(
      ALL_SESSION_METHODS.filter((type) => !states.some((state) => state.can({ type }))),
    ).toEqual([]);
  });

  it('emits running, then exited or lost, then closed, each at most once', () => {
    const orders = new Set();
    walkAll(({ path }) => orders.add(lifecycleEvents(path)));
    expect([...orders].sort()).toEqual([
      ...['', 'lost', 'lost closed', 'running', 'running exited', 'running exited closed'],
      ...['running lost', 'running lost closed'],
    ]);
  });

  it('lists the methods that the chart accepts, though the list is cached', () => {
    const kinds = [{}, { pty: false }, { pty: false, agent: true }];
    for (const kind of kinds) {
      for (const condition of ['sound', 'damaged', 'set_aside']) {
        for (const state of statesOf({ ...kind, condition })) {
          expect(new SessionChart(state).nextActions).toEqual(validMethods(state));
        }
      }
    }
  });

  it('is lost once its node is forgotten, however it had ended', () => {
    for (const state of statesOf().filter((each) => !each.matches({ lifecycle: 'erased' }))) {
      const chart = new SessionChart(state);
      expect(chart.send(NODE_GONE, () => {})).toBe(true);
      expect(chart.context.lostReason).toBe('node_gone');
      expect(chart.send(NODE_GONE, () => {})).toBe(false);
    }
  });

  it('is closed only once its processes are gone, and then has no operation running', () => {
    const closed = statesOf().filter((state) => state.matches({ lifecycle: 'closed' }));
    expect(closed.length).toBeGreaterThan(0);
    for (const { value, context } of closed) {
      expect(value.teardown).toBe('swept');
      expect(context.operations.filter(({ status }) => status === 'running')).toEqual([]);
    }
  });

  it('always has a deadline while it waits for processes to end', () => {
    walkAll(({ after: { value, context } }) => {
      expect(context.deadline !== undefined).toBe(['asking', 'killing'].includes(value.teardown));
    });
  });

  it('is the same after it was stored as JSON and restored', () => {
    for (const { value, context } of statesOf()) {
      const { snapshot } = new SessionChart(JSON.parse(JSON.stringify({ value, context })));
      expect({ value: snapshot.value, context: snapshot.context }).toEqual({ value, context });
    }
  });

  it.each(['damaged', 'set_aside'])('never expires or takes input when it is %s', (condition) => {
    const refused = [
      'expired',
      'start_failed',
      'terminal.write',
      'terminal.signal',
      'terminal.exec',
      'terminal.lease',
      'terminal.delivery',
      'terminal.visit',
      'terminal.monitor',
      'session.events',
      'session.rename',
      'session.assign',
    ];
    for (const state of statesOf({ condition })) {
      expect(refused.filter((type) => state.can(event(type)))).toEqual([]);
    }
  });
});

describe('SessionChart', () => {
  const always = [
    'session.get',
    'session.events',
    'session.rename',
    'session.assign',
    'session.markSeen',
    'session.operation',
    'terminal.read',
    'terminal.wait',
    ...[
      'terminal.screen',
      'terminal.inspect',
      'terminal.environment',
      'terminal.delivery',
      'terminal.visit',
      'terminal.search',
      'terminal.lines',
      'terminal.recording',
    ],
  ];
  const running = ['terminal.signal', 'terminal.lease', 'terminal.monitor'];
  const ending = ['session.close', 'session.delete'];
  const closed = ['started', 'exited', 'session.close', 'swept'];

  it.each([
    [[], []],
    [
      ['started'],
      [
        ...ending,
        ...running,
        'terminal.write',
        'terminal.resize',
        'terminal.exec',
        'terminal.stdin',
      ],
    ],
    [
      ['started', 'input_closed'],
      [...ending, ...running, 'terminal.resize', 'terminal.exec', 'terminal.stdin'],
    ],
    [
      ['started', 'session.close'],
      [...ending, ...running],
    ],
    [['started', 'exited'], ending],
    [['started', 'lost'], ending],
    [closed, ['session.archive', 'session.delete']],
    [
      [...closed, 'session.archive'],
      ['session.unarchive', 'session.delete'],
    ],
  ])('derives its next actions after %j', (history, more) => {
    expect(after(history).nextActions.toSorted()).toEqual([...always, ...more].sort());
  });

  it('closes an agent with no exit, and allows it no terminal method', () => {
    const agent = { pty: false, agent: true };
    const kinds = (chart) => chart.nextActions.filter((method) => !method.startsWith('session.'));
    expect(kinds(after(['started'], agent))).toEqual(AGENT_METHODS);
    const chart = after(['started', 'session.close', 'swept'], agent);
    expect([
      chart.lifecycle,
      chart.context.keptSince,
      kinds(chart).includes('agent.prompt'),
    ]).toEqual(['closed', 300, false]);
  });

  it('lets a forced close speed up a graceful one, and never the reverse', () => {
    const chart = after([
      'started',
      'session.close',
      event('session.close', { graceMs: 0 }),
      'session.close',
    ]);
    expect(chart.context.deadline).toBe(100);
  });

  it('fails the close, and can be closed again, if processes outlive the kill', () => {
    const chart = after(['started', 'session.close', 'deadline_passed', 'deadline_passed']);
    expect(chart.context.operations).toMatchObject([
      { status: 'failed', failureCode: 'processes_survived' },
    ]);
    expect(chart.nextActions).toContain('terminal.write');
  });

  it('erases a session whose delete was followed by more closes than it remembers', () => {
    const closes = Array(40).fill('session.close');
    expect(after(['started', 'session.delete', ...closes, 'exited', 'swept']).erased).toBe(true);
  });

  it('stays in its state if a transition cannot be stored', () => {
    const chart = after(['started']);
    const failing = () => {
      throw new Error('disk full');
    };
    expect(() => chart.send(event('exited'), failing)).toThrow('disk full');
    expect(chart.lifecycle).toBe('running');
    let emitted;
    chart.send(event('exited'), (_, events) => (emitted = events));
    expect(emitted).toEqual([{ type: 'exited', data: { exitCode: 3, cursor: 5 } }]);
  });
});
