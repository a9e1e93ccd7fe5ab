// The lease, which gives one caller the sole right to type in a session. An input that the chart
// does not accept is a `lease_conflict`.
import { assign, setup } from 'xstate';
import type { Caller } from '../src/protocol/caller.js';
import type { Lease } from '../src/protocol/session.js';

interface LeaseContext {
  lease: Lease | null;
}

export type LeaseInput =
  | { type: 'acquire'; caller: Caller; expiresAt: number }
  /** `use` is a write, an exec or a resize. */
  | { type: 'use' | 'release' | 'revoke'; caller: Caller }
  | { type: 'expired' };

export const leaseMachine = setup({
  // XState takes its types from these placeholders.
  types: { context: {} as LeaseContext, events: {} as LeaseInput },
  actions: {
    /** Accepts an input that changes nothing. */
    allow: () => {},
    grant: assign(({ event }) =>
      event.type === 'acquire'
        ? { lease: { caller: event.caller, expiresAt: event.expiresAt } }
        : {},
    ),
    clear: assign({ lease: null }),
  },
  guards: {
    human: ({ event }) => 'caller' in event && event.caller.kind === 'human',
    holder: ({ context: { lease }, event }) =>
      'caller' in event &&
      event.caller.kind === lease?.caller.kind &&
      event.caller.id === lease.caller.id,
  },
}).createMachine({
  id: 'lease',
  initial: 'free',
  context: { lease: null },
  states: {
    free: {
      entry: 'clear',
      on: {
        acquire: [
          { guard: 'human', target: 'human', actions: 'grant' },
          { target: 'agent', actions: 'grant' },
        ],
        use: { actions: 'allow' },
        release: { actions: 'allow' },
        revoke: { actions: 'allow' },
      },
    },
    agent: {
      on: {
        acquire: [
          { guard: 'holder', actions: 'grant' },
          { guard: 'human', target: 'human', actions: 'grant' },
        ],
        use: { guard: 'holder', actions: 'allow' },
        release: { guard: 'holder', target: 'free' },
        revoke: 'free',
        expired: 'free',
      },
    },
    human: {
      on: {
        acquire: { guard: 'holder', actions: 'grant' },
        use: { guard: 'holder', actions: 'allow' },
        release: { guard: 'holder', target: 'free' },
        revoke: { guard: 'human', target: 'free' },
        expired: 'free',
      },
    },
  },
});
