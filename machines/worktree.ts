// A worktree's lifecycle. Each state is stored before its work begins, so after a crash `recover`
// decides whether that work is completed or undone.
import { setup } from 'xstate';

export type WorktreeInput =
  | { type: 'session_created' | 'session_failed' | 'worktree.cleanup' | 'erased' }
  /**
   * `keep` is whether the worktree must stay. While `preparing`, it stays if it may have been used.
   * While `removing`, it stays if its directory is still in place.
   */
  | { type: 'recover'; keep: boolean };

export const worktreeMachine = setup({
  // XState takes its types from this placeholder.
  types: { events: {} as WorktreeInput },
  guards: { keep: ({ event }) => event.type === 'recover' && event.keep },
}).createMachine({
  id: 'worktree',
  initial: 'preparing',
  states: {
    preparing: {
      on: {
        session_created: 'ready',
        session_failed: 'discarding',
        recover: [{ guard: 'keep', target: 'ready' }, { target: 'discarding' }],
      },
    },
    // No session has used the worktree, so it is erased without leaving a record.
    discarding: { on: { erased: 'discarded' } },
    discarded: {},
    ready: { on: { 'worktree.cleanup': 'removing' } },
    removing: { on: { erased: 'removed', recover: { guard: 'keep', target: 'ready' } } },
    removed: {},
  },
});
