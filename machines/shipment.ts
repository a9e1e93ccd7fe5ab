// The steps of a commit, merge, update or push of a worktree. Each state is stored before its work
// begins, and that work can be repeated after a crash. State names are stored.
import { setup } from 'xstate';

export interface ShipmentContext {
  action: 'commit' | 'merge' | 'update' | 'push';
}

export type ShipmentInput = { type: 'done' } | { type: 'failed' };

export const shipmentMachine = setup({
  // XState takes its types from these placeholders.
  types: {
    context: {} as ShipmentContext,
    input: {} as ShipmentContext,
    events: {} as ShipmentInput,
  },
  guards: {
    isCommit: ({ context }) => context.action === 'commit',
    isPush: ({ context }) => context.action === 'push',
    isMerge: ({ context }) => context.action === 'merge',
  },
}).createMachine({
  id: 'shipment',
  initial: 'checking',
  context: ({ input }) => input,
  states: {
    checking: { on: { done: 'committing', failed: 'failed' } },
    committing: { on: { done: 'signingCommit', failed: 'failed' } },
    signingCommit: {
      on: {
        done: [
          { guard: 'isCommit', target: 'completed' },
          { guard: 'isPush', target: 'pushing' },
          { target: 'merging' },
        ],
        failed: 'failed',
      },
    },
    pushing: { on: { done: 'completed', failed: 'failed' } },
    // The merge is made in the worktree, so a conflict or a slow hook never touches the user's checkout.
    merging: { on: { done: 'signingMerge', failed: 'aborting' } },
    signingMerge: {
      on: {
        done: [{ guard: 'isMerge', target: 'returning' }, { target: 'completed' }],
        failed: 'aborting',
      },
    },
    // Both of these put the worktree back on its branch.
    returning: { on: { done: 'landing', failed: 'failed' } },
    aborting: { on: { done: 'failed', failed: 'failed' } },
    landing: { on: { done: 'following', failed: 'failed' } },
    // After a squash, the worktree's branch moves to it. The work is merged whatever happens here.
    following: { on: { done: 'completed', failed: 'completed' } },
    completed: {},
    failed: {},
  },
});
