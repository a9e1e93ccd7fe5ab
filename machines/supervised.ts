// The lifecycle of one supervised child (a shard or a service), which is restarted with backoff up
// to a limit.
import { assign, setup } from 'xstate';

export interface RestartPolicy {
  /** After more failures than this within `windowMs`, the child is not restarted. */
  maxRestarts: number;
  windowMs: number;
  /**
   * The delay before the first restart. It doubles with each failure in the window, up to
   * `maxBackoffMs`.
   */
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
    /**
     * Effect: start the child. It sends `ready` once it is up, and always sends `ended` when it
     * ends.
     */
    launch: () => {},
    /** Effect: ask the child to stop gracefully. */
    ask: () => {},
    /** Effect: kill the child. */
    kill: () => {},
    /** Effect: report the child's state to the supervision tree. */
    report: (_, _state: 'ready' | 'failed' | 'stopped') => {},
    recordRun: assign({ hasRun: true }),
    recordFailure: assign(({ context: { failures, policy }, event }) =>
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
      entry: ['recordRun', { type: 'report', params: 'ready' }],
      on: { unresponsive: 'replacing', ended: 'crashed', stop: 'asking' },
    },
    replacing: { entry: 'kill', on: { ended: 'crashed', stop: 'killing' } },
    crashed: {
      entry: 'recordFailure',
      always: [{ guard: 'mayRestart', target: 'backoff' }, { target: 'failed' }],
    },
    backoff: { after: { backoff: 'starting' }, on: { stop: 'stopped' } },
    failed: { entry: { type: 'report', params: 'failed' }, on: { stop: 'stopped' } },
    asking: { entry: 'ask', after: { stopTime: 'killing' }, on: { ended: 'stopped' } },
    killing: { entry: 'kill', on: { ended: 'stopped' } },
    stopped: { entry: { type: 'report', params: 'stopped' }, type: 'final' },
  },
});
