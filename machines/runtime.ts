// The lifecycle of an agent's process. A session never runs two at once: the next starts only when
// nothing of the previous one is left. State names and context fields are stored.
import { assign, setup } from 'xstate';
import type { Failure } from '../src/protocol/agent.js';
import type { EventDraft } from '../src/protocol/session.js';

export interface RuntimeContext {
  /** The number of the current process, counted from 1. */
  run: number;
  /** While stopping: when the grace period ends and the processes are killed. */
  deadline?: number;
  failure?: Failure;
}

export type RuntimeInput =
  | { type: 'start' | 'agent.recheck' }
  /** Stop gracefully. */
  | { type: 'release'; deadline: number }
  /** The ACP handshake is complete. */
  | { type: 'opened'; historyLost?: boolean }
  /** Kill the process because of a failure. */
  | { type: 'break'; failure: Failure; deadline: number }
  /** All of its processes have exited, or some have survived SIGKILL. */
  | { type: 'gone' | 'survived'; stderrTail: string };

export const runtimeMachine = setup({
  // XState takes its types from these placeholders.
  types: { context: {} as RuntimeContext, events: {} as RuntimeInput },
  actions: {
    /** Effect: add an event to the session's history. */
    emitEvent: (_, _event: EventDraft) => {},
    /** Effect: end the turn or the compression that the process was serving. */
    abandonWork: () => {},
    nextRun: assign(({ context }) => ({ run: context.run + 1, failure: undefined })),
    recordDeadline: assign(({ event }) => ({
      deadline: 'deadline' in event ? event.deadline : undefined,
    })),
    recordFailure: assign(({ event }) => ('failure' in event ? { failure: event.failure } : {})),
    appendStderr: assign(({ context: { failure }, event }) =>
      failure && 'stderrTail' in event
        ? { failure: { ...failure, message: failure.message + event.stderrTail } }
        : {},
    ),
  },
  guards: { hasFailed: ({ context }) => context.failure !== undefined },
}).createMachine({
  id: 'runtime',
  initial: 'absent',
  context: { run: 0 },
  states: {
    absent: { on: { start: 'starting' } },
    starting: {
      entry: ['nextRun', { type: 'emitEvent', params: { type: 'runtime_starting', data: {} } }],
      on: {
        opened: {
          target: 'ready',
          actions: {
            type: 'emitEvent',
            params: ({ event: { historyLost } }) => ({
              type: 'runtime_ready' as const,
              data: { historyLost },
            }),
          },
        },
        release: 'stopping',
        break: 'stopping',
      },
    },
    ready: { on: { release: 'stopping', break: 'stopping' } },
    stopping: {
      entry: ['recordDeadline', 'recordFailure'],
      on: {
        gone: [
          {
            guard: 'hasFailed',
            target: 'failed',
            actions: [
              'appendStderr',
              {
                type: 'emitEvent',
                params: ({ context: { failure } }) => ({
                  type: 'runtime_failed' as const,
                  data: failure ?? { code: 'agent_exited', message: '' },
                }),
              },
              'abandonWork',
            ],
          },
          {
            target: 'absent',
            actions: [
              { type: 'emitEvent', params: { type: 'runtime_released', data: {} } },
              'abandonWork',
            ],
          },
        ],
        survived: { target: 'stuck', actions: 'abandonWork' },
      },
    },
    failed: { on: { start: 'starting' } },
    // Some processes survived SIGKILL, so an operator must end them.
    stuck: { on: { 'agent.recheck': 'stopping' } },
  },
});
