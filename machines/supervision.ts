// A supervision tree: stages start in order and stop in reverse, and the children of one stage
// start and stop concurrently. When a child exceeds its restart limit, the whole tree stops.
import { assign, setup } from 'xstate';

interface SupervisionContext {
  /** The names of each stage's children. */
  stages: string[][];
  /** The index of the stage that is being started or stopped. */
  stage: number;
  /** The children of the current stage that have yet to report. */
  awaited: string[];
  failedChild?: string;
}

type SupervisionInput = { type: 'ready' | 'failed' | 'stopped'; child: string } | { type: 'stop' };

export const supervisionMachine = setup({
  // XState takes its types from these placeholders.
  types: {
    context: {} as SupervisionContext,
    events: {} as SupervisionInput,
    input: {} as string[][],
  },
  actions: {
    /** Effect: start the awaited children. */
    startChildren: () => {},
    /** Effect: stop the awaited children. */
    stopChildren: () => {},
    awaitStage: assign(({ context }) => ({ awaited: context.stages[context.stage] ?? [] })),
    moveStage: assign(({ context }, by: number) => ({ stage: context.stage + by })),
    recordReport: assign(({ context, event }) => ({
      awaited: context.awaited.filter((child) => !('child' in event) || child !== event.child),
    })),
    recordFailure: assign(({ event }) => ('child' in event ? { failedChild: event.child } : {})),
  },
  guards: {
    stageDone: ({ context }) => context.awaited.length === 0,
    hasLaterStage: ({ context }) => context.stage < context.stages.length - 1,
    hasEarlierStage: ({ context }) => context.stage > 0,
  },
}).createMachine({
  id: 'supervision',
  context: ({ input }) => ({ stages: input, stage: 0, awaited: [] }),
  initial: 'starting',
  states: {
    starting: {
      entry: ['awaitStage', 'startChildren'],
      always: { guard: 'stageDone', target: 'stageStarted' },
      on: {
        ready: { actions: 'recordReport' },
        failed: { target: 'stopping', actions: 'recordFailure' },
        stop: 'stopping',
      },
    },
    stageStarted: {
      always: [
        { guard: 'hasLaterStage', target: 'starting', actions: { type: 'moveStage', params: 1 } },
        { target: 'running' },
      ],
    },
    running: {
      on: { failed: { target: 'stopping', actions: 'recordFailure' }, stop: 'stopping' },
    },
    stopping: {
      entry: ['awaitStage', 'stopChildren'],
      always: { guard: 'stageDone', target: 'stageStopped' },
      on: { stopped: { actions: 'recordReport' } },
    },
    stageStopped: {
      always: [
        {
          guard: 'hasEarlierStage',
          target: 'stopping',
          actions: { type: 'moveStage', params: -1 },
        },
        { target: 'stopped' },
      ],
    },
    stopped: { type: 'final' },
  },
});
