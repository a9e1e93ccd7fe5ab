import { describe, expect, it } from 'vitest';
import { sessionMachine } from '../../../machines/session.js';
import { isSessionMethod, METHODS } from '../../../src/protocol/methods.js';
import { SessionChart } from '../../../src/session/session-chart.js';
import { initialState } from '../../../src/terminal/stored-state.js';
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

const AGENTS_OWN = Object.keys(METHODS).filter(
  (name) => isSessionMethod(name) && /^(?:agent|blob|task|workspace)/.test(name),
);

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
  'terminal.environment': {},
  'terminal.stdin': {},
  'terminal.visit': {},
  ...Object.fromEntries(
    ['session.get', 'session.events', 'session.operation'].map((type) => [type, {}]),
  ),
  ...Object.fromEntries(
    [
      ...['read', 'wait', 'write', 'resize', 'signal', 'exec', 'lease', 'delivery'],
      ...['screen', 'monitor', 'inspect', 'search', 'recording', 'visit', 'environment'],
    ].map((name) => [`terminal.${name}`, {}]),
  ),
  ...Object.fromEntries(AGENTS_OWN.map((type) => [type, {}])),
};

const event = (type, more) => ({ type, ...EVENTS[type], ...more });

function lifecycleEvents(actions) {
  const announced = actions
    .filter(({ type }) => type === 'emitEvent')
    .map(({ params }) => params.type);
  return announced
    .filter((type) => ['running', 'exited', 'lost', 'closed'].includes(type))
    .join(' ');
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

function after(types, context = {}) {
  const actor = new SessionChart(initialState({ ...CONTEXT, ...context }).chart);
  for (const each of types)
    expect(actor.send(typeof each === 'string' ? event(each) : each, () => {})).toBe(true);
  return actor;
}

describe('on every path through the session chart', () => {
  it('takes each of its transitions somewhere', () => {
    const agent = { ...CONTEXT, pty: false, agent: true };
    const walkWith =
      (...contexts) =>
      () =>
        contexts.map((context) => walkAll(() => {}, context, [NODE_GONE]));
    expect(untaken(sessionMachine, walkWith(CONTEXT, agent))).toEqual([]);
    expect(untaken(sessionMachine, walkWith({ ...CONTEXT, pty: false }, agent))).toEqual([
      'session on terminal.screen to itself',
      'session.lifecycle.running on terminal.resize to itself',
      'session.lifecycle.running on terminal.exec to itself',
      'session.lifecycle.running on terminal.stdin to itself',
    ]);
  });

  it('announces running, then exited or lost, then closed, each at most once', () => {
    const orders = new Set();
    walkAll(({ path }) => orders.add(lifecycleEvents(path)));
    expect([...orders].sort()).toEqual([
      ...['', 'lost', 'lost closed', 'running', 'running exited', 'running exited closed'],
      ...['running lost', 'running lost closed'],
    ]);
  });

  it('has the next actions that its chart takes, though sessions share the list', () => {
    const methods = Object.keys(METHODS).filter(isSessionMethod);
    const kinds = [{}, { pty: false }, { pty: false, agent: true }];
    for (const kind of kinds) {
      for (const condition of ['sound', 'damaged', 'set_aside']) {
        for (const state of walkAll(() => {}, { ...CONTEXT, ...kind, condition })) {
          const taken = methods.filter((type) => state.can({ type }));
          expect(new SessionChart(state).nextActions).toEqual(taken);
        }
      }
    }
  });

  it('is lost once its node is forgotten, however it had ended', () => {
    for (const state of walkAll(() => {}).filter(
      (each) => !each.matches({ lifecycle: 'erased' }),
    )) {
      const actor = new SessionChart(state);
      expect(actor.send(NODE_GONE, () => {})).toBe(true);
      expect(actor.context.lostReason).toBe('node_gone');
      expect(actor.send(NODE_GONE, () => {})).toBe(false);
    }
  });

  it('is closed only once its processes are gone, and then has no operation running', () => {
    const closed = walkAll(() => {}).filter((state) => state.matches({ lifecycle: 'closed' }));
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
    for (const { value, context } of walkAll(() => {})) {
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
    for (const state of walkAll(() => {}, { ...CONTEXT, condition })) {
      expect(refused.filter((type) => state.can(event(type)))).toEqual([]);
    }
  });
});

describe('the session actor', () => {
  const always = [
    'session.get',
    'session.events',
    'session.rename',
    'session.assign',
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

  it('closes an agent with no exit, and gives it no method of a terminal', () => {
    const agent = { pty: false, agent: true };
    const kinds = (actor) => actor.nextActions.filter((method) => !method.startsWith('session.'));
    expect(kinds(after(['started'], agent))).toEqual(AGENTS_OWN);
    const actor = after(['started', 'session.close', 'swept'], agent);
    expect([
      actor.lifecycle,
      actor.context.keptSince,
      kinds(actor).includes('agent.prompt'),
    ]).toEqual(['closed', 300, false]);
  });

  it('lets a forced close hasten a graceful one, and never the reverse', () => {
    const actor = after([
      'started',
      'session.close',
      event('session.close', { graceMs: 0 }),
      'session.close',
    ]);
    expect(actor.context.deadline).toBe(100);
  });

  it('fails the close, and can be closed again, if processes outlive the kill', () => {
    const actor = after(['started', 'session.close', 'deadline_passed', 'deadline_passed']);
    expect(actor.context.operations).toMatchObject([
      { status: 'failed', failureCode: 'processes_survived' },
    ]);
    expect(actor.nextActions).toContain('terminal.write');
  });

  it('erases a session whose delete was followed by more closes than it remembers', () => {
    const closes = Array(40).fill('session.close');
    expect(after(['started', 'session.delete', ...closes, 'exited', 'swept']).erased).toBe(true);
  });

  it('undoes a transition that could not be stored', () => {
    const actor = after(['started']);
    const failing = () => {
      throw new Error('disk full');
    };
    expect(() => actor.send(event('exited'), failing)).toThrow('disk full');
    expect(actor.lifecycle).toBe('running');
    let announced;
    actor.send(event('exited'), (_, events) => (announced = events));
    expect(announced).toEqual([{ type: 'exited', data: { exitCode: 3, cursor: 5 } }]);
  });
});
