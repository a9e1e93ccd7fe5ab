// The lifecycle of one action: a permission request or a question. The first answer wins, and the agent
// gets exactly one reply. An answer that the chart does not accept fails with `already_settled`.
import { assign, setup } from 'xstate';
import type { Decider } from '../src/protocol/agent.js';
import type { Caller } from '../src/protocol/caller.js';

export type Answer = 'allow' | 'deny' | 'always';

interface ApprovalContext {
  optionId?: Answer;
  decidedBy?: Caller;
}

export type ApprovalInput =
  | { type: 'answer'; optionId: Answer; by: Decider; caller?: Caller }
  | { type: 'expire' }
  | { type: 'cancel' };

export type ApprovalOutcome = { optionId: Answer; by: Decider } | { optionId: 'cancelled' };

export const approvalMachine = setup({
  // XState takes its types from these placeholders.
  types: { context: {} as ApprovalContext, events: {} as ApprovalInput },
  actions: {
    /** Effect: send the outcome to the agent. */
    reply: (_, _outcome: ApprovalOutcome) => {},
    /** Makes the chart accept a repeated answer, which changes nothing. */
    allow: () => {},
    record: assign(({ event }) =>
      event.type === 'answer' ? { optionId: event.optionId, decidedBy: event.caller } : {},
    ),
  },
  guards: {
    sameAnswer: ({ context, event }) =>
      event.type === 'answer' && event.optionId === context.optionId,
  },
}).createMachine({
  id: 'approval',
  initial: 'requested',
  context: {},
  states: {
    requested: {
      on: {
        answer: {
          target: 'decided',
          actions: [
            'record',
            { type: 'reply', params: ({ event: { optionId, by } }) => ({ optionId, by }) },
          ],
        },
        expire: {
          target: 'expired',
          actions: { type: 'reply', params: { optionId: 'deny', by: 'expiry' } },
        },
        cancel: {
          target: 'cancelled',
          actions: { type: 'reply', params: { optionId: 'cancelled' } },
        },
      },
    },
    decided: { on: { answer: { guard: 'sameAnswer', actions: 'allow' } } },
    expired: {},
    cancelled: {},
  },
});
