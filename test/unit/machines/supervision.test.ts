// The charts of a supervised child and of the supervision tree.
import { describe, expect, it } from 'vitest';
import { createActor, SimulatedClock } from 'xstate';
import { supervisedMachine } from '../../../machines/supervised.js';
import { supervisionMachine } from '../../../machines/supervision.js';
import { transitionsOf, untaken, walk } from '../../support/chart-paths.js';

const POLICY = {
  maxRestarts: 3,
  windowMs: 10_000,
  backoffMs: 100,
  maxBackoffMs: 300,
  startMs: 5000,
  stopMs: 1000,
  retryFirstStart: false,
};

/**
 * Returns a function that plays events (strings) and waits (ms), and returns the effects as
 * `name@time`.
 */
function child(policy = {}) {
  const clock = new SimulatedClock();
  const effects = [];
  const record = (name) => () => void effects.push(`${name}@${clock.now()}`);
  const actions = {
    launch: record('launch'),
    ask: record('ask'),
    kill: record('kill'),
    report: (_, state) => record(state)(),
  };
  const actor = createActor(supervisedMachine.provide({ actions }), {
    input: { ...POLICY, ...policy },
    clock,
  }).start();
  const play = (...steps) => {
    for (const step of steps) {
      if (typeof step === 'number') clock.increment(step);
      else actor.send({ type: step, at: clock.now() });
    }
    return effects.splice(0);
  };
  play('start');
  return play;
}

describe('a supervised child', () => {
  it('can take every transition, and never runs twice at once', () => {
    const timers = transitionsOf(supervisedMachine)
      .map(({ eventType }) => eventType)
      .filter((type) => type.startsWith('xstate.after'));
    const events = ['start', 'ready', 'unresponsive', 'stop', 'ended', ...timers].map((type) => ({
      type,
      at: 1,
    }));
    const alive = (state) =>
      ['starting', 'running', 'replacing', 'asking', 'killing'].includes(state.value);
    const check = ({ before, event, after, caused }) => {
      if (caused.some(({ type }) => type === 'launch')) expect(alive(before)).toBe(false);
      if (alive(before) && !alive(after)) expect(event.type).toBe('ended');
    };
    const exercise = () =>
      walk(supervisedMachine, { input: POLICY, events, identify: ({ context }) => context, check });
    expect(untaken(supervisedMachine, exercise)).toEqual([]);
  });

  it('is restarted after a delay that doubles up to its limit, until the restart limit is reached', () => {
    expect(
      child()('ready', 'ended', 99, 1, 'ended', 199, 1, 'ended', 299, 1, 'ended', 9000),
    ).toEqual([...['ready@0', 'launch@100', 'launch@300', 'launch@600', 'failed@600']]);
  });

  it('is restarted again once earlier failures have left the window', () => {
    const play = child();
    play('ready', 'ended', 100, 'ended', 200, 'ended', 300, 'ready', 20_000);
    expect(play('ended', 100)).toEqual(['launch@20700']);
  });

  it('is not restarted if its first start fails, unless the policy says otherwise', () => {
    expect(child()('ended')).toEqual(['failed@0']);
    expect(child({ retryFirstStart: true })('ended', 100)).toEqual(['launch@100']);
  });

  it('is killed and replaced when it stops responding, or never becomes ready', () => {
    expect(child()('ready', 'unresponsive', 'ended', 100, 5000)).toEqual([
      'ready@0',
      'kill@0',
      'launch@100',
      'kill@5100',
    ]);
  });

  it('is asked to stop, and killed only if it does not', () => {
    expect(child()('stop', 999, 'ended', 5)).toEqual(['ask@0', 'stopped@999']);
    expect(child()('stop', 1000, 'ended')).toEqual(['ask@0', 'kill@1000', 'stopped@1000']);
  });
});

describe('the supervision tree', () => {
  const STAGES = [['a'], ['b', 'c']];

  it('can take every transition, and stops only the stages that it started', () => {
    const reports = ['ready', 'failed', 'stopped'].flatMap((type) =>
      STAGES.flat().map((name) => ({ type, child: name })),
    );
    const count = (path, action) => path.filter(({ type }) => type === action).length;
    const check = ({ after, path }) => {
      if (after.status === 'done')
        expect(count(path, 'stopChildren')).toBe(count(path, 'startChildren'));
    };
    const exercise = () =>
      walk(supervisionMachine, {
        input: STAGES,
        events: [...reports, { type: 'stop' }],
        identify: ({ context }) => context,
        check,
      });
    expect(untaken(supervisionMachine, exercise)).toEqual([]);
  });

  it('starts its stages in order, and stops them in reverse when a child exceeds its restart limit', () => {
    const effects = [];
    const record =
      (verb) =>
      ({ context }) =>
        void effects.push(`${verb} ${context.awaited}`);
    const machine = supervisionMachine.provide({
      actions: { startChildren: record('start'), stopChildren: record('stop') },
    });
    const tree = createActor(machine, { input: STAGES }).start();
    for (const step of [
      'ready a',
      'ready c',
      'ready b',
      'failed c',
      'stopped c',
      'stopped b',
      'stopped a',
    ]) {
      const [type, name] = step.split(' ');
      effects.push(step);
      tree.send({ type, child: name });
    }
    expect(effects).toEqual([
      ...['start a', 'ready a', 'start b,c', 'ready c', 'ready b'],
      ...['failed c', 'stop b,c', 'stopped c', 'stopped b', 'stop a', 'stopped a'],
    ]);
    expect(tree.getSnapshot()).toMatchObject({ status: 'done', context: { failedChild: 'c' } });
  });
});
