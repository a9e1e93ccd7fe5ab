// A worktree's life. Each state is stored before its work begins, so after a crash `recover` says
// whether that work is finished or undone.
import { setup } from 'xstate';

export type WorktreeInput =
  | { type: 'session_created' | 'session_failed' | 'worktree.cleanup' | 'erased' }
  /** `held` is whether its session exists, or for a removal whether its directory is still in place. */
  | { type: 'recover'; held: boolean };

export const worktreeMachine = setup({
  // XState takes its types from this placeholder.
  types: { events: {} as WorktreeInput },
  guards: { held: ({ event }) => event.type === 'recover' && event.held },
}).createMachine({
  id: 'worktree',
  initial: 'preparing',
  states: {
    preparing: {
      on: {
        session_created: 'ready',
        session_failed: 'discarding',
        recover: [{ guard: 'held', target: 'ready' }, { target: 'discarding' }],
      },
    },
    // Nobody has been told of it, and it leaves no trace.
    discarding: { on: { erased: 'discarded' } },
    discarded: {},
    ready: { on: { 'worktree.cleanup': 'removing' } },
    removing: { on: { erased: 'removed', recover: { guard: 'held', target: 'ready' } } },
    removed: {},
  },
});
