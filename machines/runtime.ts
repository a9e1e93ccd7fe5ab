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
  | { type: 'release'; deadline: number }
  | { type: 'opened'; historyLost?: boolean }
  | { type: 'break'; failure: Failure; deadline: number }
  /** All of its processes have exited, or some have survived SIGKILL. */
  | { type: 'gone' | 'survived'; postscript: string };

export const runtimeMachine = setup({
  // XState takes its types from these placeholders.
  types: { context: {} as RuntimeContext, events: {} as RuntimeInput },
  actions: {
    /** Effect: add an event to the session's history. */
    announce: (_, _event: EventDraft) => {},
    /** Effect: end the turn or the compression that the process was serving. */
    abandonWork: () => {},
    nextRun: assign(({ context }) => ({ run: context.run + 1, failure: undefined })),
    noteDeadline: assign(({ event }) => ({
      deadline: 'deadline' in event ? event.deadline : undefined,
    })),
    noteFailure: assign(({ event }) => ('failure' in event ? { failure: event.failure } : {})),
    addPostscript: assign(({ context: { failure }, event }) =>
      failure && 'postscript' in event
        ? { failure: { ...failure, message: failure.message + event.postscript } }
        : {},
    ),
  },
  guards: { broken: ({ context }) => context.failure !== undefined },
}).createMachine({
  id: 'runtime',
  initial: 'absent',
  context: { run: 0 },
  states: {
    absent: { on: { start: 'starting' } },
    starting: {
      entry: ['nextRun', { type: 'announce', params: { type: 'runtime_starting', data: {} } }],
      on: {
        opened: {
          target: 'ready',
          actions: {
            type: 'announce',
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
      entry: ['noteDeadline', 'noteFailure'],
      on: {
        gone: [
          {
            guard: 'broken',
            target: 'failed',
            actions: [
              'addPostscript',
              {
                type: 'announce',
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
              { type: 'announce', params: { type: 'runtime_released', data: {} } },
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
