// The lifecycle of an agent session's turns, one at a time. Each ends in exactly one of `completed`,
// `failed` and `cancelled`, and always in `cancelled` after a cancel. State names and context fields
// are stored.
import { assign, enqueueActions, setup } from 'xstate';
import type { Failure } from '../src/protocol/agent.js';
import type { EventDraft } from '../src/protocol/session.js';

export interface TurnContext {
  turnId?: string;
  /** The prompt has been sent to the agent or queued in the outbox. */
  inFlight: boolean;
  /** When the turn times out or, while it is cancelling, when the agent is killed. */
  deadline?: number;
  /** Why the turn failed, or why Holdfast cancelled it. */
  failure?: Failure;
  /** The agent began the turn by itself, so no reply to a prompt will end it. */
  unprompted?: boolean;
  /** The agent has stopped after a cancel, and the processes that its commands left are being ended. */
  sweeping?: boolean;
}

export type TurnInput =
  | { type: 'agent.prompt'; turnId: string; deadline?: number }
  /** The agent has begun work without a prompt. */
  | { type: 'agent_began'; turnId: string; deadline?: number }
  /** A prompt has arrived during an unprompted turn. */
  | { type: 'superseded' }
  /** The processes that a cancelled turn left have been ended. */
  | { type: 'swept' }
  | { type: 'agent.compress' }
  | { type: 'runtime_needed' }
  | { type: 'prompt_sent' }
  /** How many open tool calls are waiting for approval, running, and neither. */
  | { type: 'tools_changed'; asking: number; running: number; pending: number }
  | { type: 'agent.cancel'; turnId: string; deadline: number; failure?: Failure }
  /** The supervisor has restarted, so a cancel's deadline is extended. */
  | { type: 'postponed'; deadline: number }
  /** The agent has finished with the prompt. */
  | { type: 'answered'; stopReason: string; ranCommands?: boolean }
  /** The turn can't continue. */
  | { type: 'broke'; failure: Failure };

const BETWEEN_TURNS = {
  'agent.prompt': 'admitted',
  agent_began: { target: 'working', actions: 'begin' },
  'agent.compress': { actions: 'allow' },
} as const;

const IN_PROGRESS = {
  'agent.cancel': { guard: 'thisTurn', target: 'cancelling' },
  broke: 'failed',
} as const;

export const turnMachine = setup({
  // XState takes its types from these placeholders.
  types: { context: {} as TurnContext, events: {} as TurnInput },
  actions: {
    /** Effect: add an event to the session's history. */
    emitEvent: (_, _event: EventDraft) => {},
    /** Effect: ask the agent to stop, and cancel the open actions. */
    interrupt: () => {},
    /** Effect: cancel the open actions and end the open tool calls, before the turn's final event. */
    closeOpenWork: () => {},
    /** Makes the chart accept an event that changes nothing. */
    allow: () => {},
    begin: assign(({ event }) =>
      event.type === 'agent.prompt' || event.type === 'agent_began'
        ? { turnId: event.turnId, deadline: event.deadline, failure: undefined }
        : {},
    ),
    markInFlight: assign(({ event }) => ({
      inFlight: true,
      unprompted: event.type === 'agent_began' || undefined,
    })),
    beginSweep: assign({ sweeping: true, unprompted: undefined }),
    recordDeadline: assign(({ event }) =>
      'deadline' in event ? { deadline: event.deadline } : {},
    ),
    recordFailure: assign(({ context, event }) => ({
      failure: context.failure ?? ('failure' in event ? event.failure : undefined),
    })),
    end: assign({
      inFlight: false,
      deadline: undefined,
      unprompted: undefined,
      sweeping: undefined,
    }),
  },
  guards: {
    thisTurn: ({ context, event }) => 'turnId' in event && event.turnId === context.turnId,
    neverSent: ({ context }) => !context.inFlight,
    unprompted: ({ context }) => context.unprompted === true,
    sweeping: ({ context }) => context.sweeping === true,
    ranCommands: ({ event }) => event.type === 'answered' && event.ranCommands === true,
    toolWaits: ({ event }) =>
      event.type === 'tools_changed' &&
      (event.asking > 0 || (event.pending > 0 && event.running === 0)),
    toolRuns: ({ event }) => event.type === 'tools_changed' && event.running > 0,
  },
}).createMachine({
  id: 'turn',
  initial: 'created',
  context: { inFlight: false },
  states: {
    created: { on: BETWEEN_TURNS },
    admitted: {
      entry: 'begin',
      on: { runtime_needed: 'runtime_starting', prompt_sent: 'working', ...IN_PROGRESS },
    },
    runtime_starting: { on: { prompt_sent: 'working', ...IN_PROGRESS } },
    working: {
      entry: [
        'markInFlight',
        {
          type: 'emitEvent',
          params: ({ context: { unprompted } }) => ({
            type: 'agent_started' as const,
            data: { unprompted },
          }),
        },
      ],
      initial: 'agent_running',
      states: { agent_running: {}, waiting_runtime: {}, tool_running: {} },
      on: {
        tools_changed: [
          { guard: 'toolWaits', target: '.waiting_runtime' },
          { guard: 'toolRuns', target: '.tool_running' },
          { target: '.agent_running' },
        ],
        answered: 'completed',
        superseded: { guard: 'unprompted', target: 'completed' },
        prompt_sent: { guard: 'unprompted', actions: 'markInFlight' },
        ...IN_PROGRESS,
      },
    },
    cancelling: {
      entry: [
        ...(['recordDeadline', 'recordFailure'] as const),
        { type: 'emitEvent', params: { type: 'cancelling', data: {} } },
        'interrupt',
      ],
      always: { guard: 'neverSent', target: 'cancelled' },
      on: {
        postponed: { actions: 'recordDeadline' },
        answered: [{ guard: 'ranCommands', actions: 'beginSweep' }, { target: 'cancelled' }],
        swept: { guard: 'sweeping', target: 'cancelled' },
        broke: { target: 'cancelled', actions: 'recordFailure' },
      },
    },
    completed: {
      entry: [
        'end',
        // A superseded turn's open actions and tool calls continue in the next turn.
        enqueueActions(({ event, enqueue }) => {
          if (event.type !== 'superseded') enqueue('closeOpenWork');
        }),
        {
          type: 'emitEvent',
          params: ({ event }) => ({
            type: 'completed' as const,
            data: { stopReason: event.type === 'answered' ? event.stopReason : 'end_turn' },
          }),
        },
      ],
      on: BETWEEN_TURNS,
    },
    failed: {
      entry: [
        'recordFailure',
        'end',
        'closeOpenWork',
        {
          type: 'emitEvent',
          params: ({ context: { failure } }) => ({
            type: 'failed' as const,
            data: failure ?? { code: 'agent_error', message: '' },
          }),
        },
      ],
      on: BETWEEN_TURNS,
    },
    cancelled: {
      entry: [
        'end',
        'closeOpenWork',
        {
          type: 'emitEvent',
          params: ({ context }) => ({ type: 'cancelled' as const, data: { ...context.failure } }),
        },
      ],
      on: BETWEEN_TURNS,
    },
  },
});
