// One supervised child, a shard or a service: restarted with backoff, within a budget.
import { assign, setup } from 'xstate';

export interface RestartPolicy {
  /** More failures than this within `windowMs`, and the child is given up. */
  maxRestarts: number;
  windowMs: number;
  /** The first delay. It doubles with each failure in the window, up to `maxBackoffMs`. */
  backoffMs: number;
  maxBackoffMs: number;
  /** How long a child may take to start, and to stop once asked, before it is killed. */
  startMs: number;
  stopMs: number;
  /** False for a child whose first failure is most likely a mistake in the settings. */
  retryFirstStart: boolean;
}

interface SupervisedContext {
  policy: RestartPolicy;
  hasRun: boolean;
  /** The times of the failures in the window. */
  failures: number[];
}

type SupervisedInput =
  { type: 'start' | 'ready' | 'unresponsive' | 'stop' } | { type: 'ended'; at: number };

export const supervisedMachine = setup({
  // XState takes its types from these placeholders.
  types: {
    context: {} as SupervisedContext,
    events: {} as SupervisedInput,
    input: {} as RestartPolicy,
  },
  actions: {
    /** Effect: start it. It then sends `ready`, and always `ended` in the end. */
    launch: () => {},
    /** Effect: ask it to stop. */
    ask: () => {},
    /** Effect: end it at once. */
    kill: () => {},
    /** Effect: tell the tree. */
    report: (_, _state: 'ready' | 'failed' | 'stopped') => {},
    noteRun: assign({ hasRun: true }),
    noteFailure: assign(({ context: { failures, policy }, event }) =>
      event.type === 'ended'
        ? { failures: [...failures.filter((at) => at > event.at - policy.windowMs), event.at] }
        : {},
    ),
  },
  guards: {
    mayRestart: ({ context: { failures, policy, hasRun } }) =>
      failures.length <= policy.maxRestarts && (hasRun || policy.retryFirstStart),
  },
  delays: {
    backoff: ({ context: { failures, policy } }) =>
      Math.min(policy.backoffMs * 2 ** (failures.length - 1), policy.maxBackoffMs),
    startTime: ({ context }) => context.policy.startMs,
    stopTime: ({ context }) => context.policy.stopMs,
  },
}).createMachine({
  id: 'supervised',
  context: ({ input }) => ({ policy: input, hasRun: false, failures: [] }),
  initial: 'idle',
  states: {
    idle: { on: { start: 'starting', stop: 'stopped' } },
    starting: {
      entry: 'launch',
      after: { startTime: 'replacing' },
      on: { ready: 'running', unresponsive: 'replacing', ended: 'crashed', stop: 'asking' },
    },
    running: {
      entry: ['noteRun', { type: 'report', params: 'ready' }],
      on: { unresponsive: 'replacing', ended: 'crashed', stop: 'asking' },
    },
    replacing: { entry: 'kill', on: { ended: 'crashed', stop: 'killing' } },
    crashed: {
      entry: 'noteFailure',
      always: [{ guard: 'mayRestart', target: 'backoff' }, { target: 'failed' }],
    },
    backoff: { after: { backoff: 'starting' }, on: { stop: 'stopped' } },
    failed: { entry: { type: 'report', params: 'failed' }, on: { stop: 'stopped' } },
    asking: { entry: 'ask', after: { stopTime: 'killing' }, on: { ended: 'stopped' } },
    killing: { entry: 'kill', on: { ended: 'stopped' } },
    stopped: { entry: { type: 'report', params: 'stopped' }, type: 'final' },
  },
});
