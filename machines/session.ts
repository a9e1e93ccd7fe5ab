// A session's life. `lifecycle` follows its process; `teardown` follows a close.
// A method is valid exactly when the chart takes the event of that name.
import { and, assign, not, or, setup, stateIn } from 'xstate';
import type {
  Assignment,
  CloseReason,
  EventDraft,
  LostReason,
  Operation,
} from '../src/protocol/session.js';

import { AGENT_COMMANDS, AGENT_QUERIES } from './agent-methods.js';
import { added, isDeleting, settled } from './session-operations.js';

/** How long killed processes get to vanish before the close is reported as failed. */
export const KILL_WAIT_MS = 5000;

export interface SessionContext {
  /** An agent session has no one process, and is `running` until it is closed. */
  agent?: true;
  pty: boolean;
  /**
   * `damaged`: its files can't be read. `set_aside`: it kept crashing its shard.
   * Either way its journal is left alone, so it has no events and takes no input.
   */
  condition: 'sound' | 'damaged' | 'set_aside';
  title: string;
  assignment?: Assignment;
  rows: number;
  cols: number;
  inputClosed: boolean;
  operations: Operation[];
  pid?: number;
  exitCode?: number;
  signal?: string;
  lostReason?: LostReason;
  closeReason?: CloseReason;
  /** Its process was still running when a close began. */
  cutShort?: true;
  /** When the current step of the teardown has had its time. */
  deadline?: number;
  /** When the retention time began. */
  keptSince?: number;
}

interface Teardown {
  at: number;
  operationId: string;
  graceMs: number;
}

export type SessionInput =
  | { type: 'started'; pid?: number }
  | { type: 'start_failed' }
  | { type: 'exited'; at: number; cursor: number; exitCode?: number; signal?: string }
  | { type: 'lost'; at: number; reason: LostReason }
  | { type: 'resized'; rows: number; cols: number; cursor: number }
  | { type: 'input_closed' }
  | { type: 'input_discarded'; bytes: number }
  | { type: 'deadline_passed'; at: number }
  | { type: 'swept'; at: number }
  | { type: 'expired' }
  | { type: 'session.rename'; title: string }
  | { type: 'session.assign'; assignment: Assignment }
  | ({ type: 'session.close'; reason: CloseReason } & Teardown)
  | ({ type: 'session.delete' } & Teardown)
  | { type: 'session.archive'; operationId: string }
  | { type: 'session.unarchive'; operationId: string; at: number }
  | { type: 'session.get' | 'session.events' | 'session.operation' }
  | { type: 'terminal.read' | 'terminal.search' | 'terminal.recording' }
  | { type: 'terminal.wait' | 'terminal.screen' | 'terminal.inspect' | 'terminal.environment' }
  | { type: 'terminal.write' | 'terminal.exec' | 'terminal.resize' | 'terminal.signal' }
  | { type: 'terminal.stdin' }
  | { type: 'terminal.lease' | 'terminal.monitor' | 'terminal.delivery' | 'terminal.visit' }
  | { type: (typeof AGENT_QUERIES)[number] | (typeof AGENT_COMMANDS)[number] };

/** A node that was forgotten may have seen a session end. Everybody else was told that it is lost. */
const OVERRULED = { guard: 'nodeGone', target: 'lost' } as const;

function allowing<Guard extends string>(
  methods: readonly string[],
  guard: Guard,
): Record<string, { guard: Guard; actions: 'allow' }> {
  return Object.fromEntries(methods.map((method) => [method, { guard, actions: 'allow' }]));
}

/** All that decides which methods are valid. A method's guard may read nothing else. */
export function validityKey({
  value,
  context,
}: {
  value: object;
  context: SessionContext;
}): string {
  return JSON.stringify([
    value,
    context.agent,
    context.pty,
    context.condition,
    context.inputClosed,
  ]);
}

export const sessionMachine = setup({
  // XState takes its types from these placeholders.
  types: { context: {} as SessionContext, events: {} as SessionInput, input: {} as SessionContext },
  actions: {
    /** Effect: add an event to the session's history. */
    announce: (_, _event: EventDraft) => {},
    /** Marks a method as valid. Its handler does the work. */
    allow: () => {},
    remember: assign((_, facts: Partial<SessionContext>) => facts),
    beginOperation: assign(({ context }, operation: Operation) => ({
      operations: added(context.operations, operation),
    })),
    settleOperations: assign(({ context }, change: Partial<Operation>) => ({
      operations: settled(context.operations, change),
    })),
    beginTeardown: assign(({ context, event }) => {
      if (event.type !== 'session.close' && event.type !== 'session.delete') return {};
      const closing = event.type === 'session.close';
      return {
        closeReason: context.closeReason ?? (closing ? event.reason : 'requested'),
        operations: added(context.operations, {
          operationId: event.operationId,
          type: closing ? 'close' : 'delete',
          status: 'running',
        }),
      };
    }),
    hastenDeadline: assign(({ context, event }) =>
      'graceMs' in event
        ? { deadline: Math.min(context.deadline ?? Infinity, event.at + event.graceMs) }
        : {},
    ),
  },
  guards: {
    sound: ({ context }) => context.condition === 'sound',
    terminal: ({ context }) => !context.agent,
    soundTerminal: ({ context }) => context.condition === 'sound' && !context.agent,
    soundAgent: ({ context }) => context.condition === 'sound' && context.agent === true,
    openAgent: and(['soundAgent', 'notClosing']),
    sweptAgent: and([not('terminal'), 'swept']),
    setAside: ({ context }) => context.condition === 'set_aside',
    hasTerminal: ({ context }) => context.pty,
    inputClosed: ({ context }) => context.inputClosed,
    nodeGone: ({ context, event }) =>
      event.type === 'lost' && event.reason === 'node_gone' && context.lostReason !== 'node_gone',
    deleting: ({ context }) => context.operations.some(isDeleting),
    notClosing: stateIn({ teardown: 'idle' }),
    swept: stateIn({ teardown: 'swept' }),
    closable: or([
      stateIn({ lifecycle: 'running' }),
      stateIn({ lifecycle: 'exited' }),
      stateIn({ lifecycle: 'lost' }),
    ]),
  },
}).createMachine({
  id: 'session',
  type: 'parallel',
  context: ({ input }) => input,
  on: {
    'session.get': { actions: 'allow' },
    'session.operation': { actions: 'allow' },
    ...allowing(['terminal.read', 'terminal.search', 'terminal.recording'], 'terminal'),
    ...allowing(['terminal.inspect', 'terminal.environment', 'terminal.delivery'], 'soundTerminal'),
    ...allowing(['terminal.visit'], 'soundTerminal'),
    ...allowing(AGENT_QUERIES, 'soundAgent'),
    'terminal.screen': { guard: and(['hasTerminal', not('setAside')]), actions: 'allow' },
    'session.events': { guard: 'sound', actions: 'allow' },
    'terminal.wait': { guard: and(['terminal', not('setAside')]), actions: 'allow' },
    'session.assign': {
      guard: 'sound',
      actions: { type: 'remember', params: ({ event }) => ({ assignment: event.assignment }) },
    },
    'session.rename': {
      guard: 'sound',
      actions: [
        { type: 'remember', params: ({ event }) => ({ title: event.title }) },
        {
          type: 'announce',
          params: ({ event }) => ({ type: 'renamed' as const, data: { title: event.title } }),
        },
      ],
    },
  },
  states: {
    lifecycle: {
      initial: 'created',
      on: {
        input_discarded: {
          actions: {
            type: 'announce',
            params: ({ event: { type, bytes } }) => ({ type, data: { bytes } }),
          },
        },
      },
      states: {
        created: {
          on: {
            started: {
              target: 'running',
              actions: [
                { type: 'remember', params: ({ event }) => ({ pid: event.pid }) },
                {
                  type: 'announce',
                  params: ({ event }) => ({ type: 'running' as const, data: { pid: event.pid } }),
                },
              ],
            },
            start_failed: { guard: 'sound', target: 'erased' },
            lost: 'lost',
          },
        },
        running: {
          always: { guard: 'sweptAgent', target: 'closed' },
          on: {
            ...allowing(AGENT_COMMANDS, 'openAgent'),
            'terminal.write': {
              guard: and(['soundTerminal', 'notClosing', not('inputClosed')]),
              actions: 'allow',
            },
            'terminal.resize': {
              guard: and(['sound', 'notClosing', 'hasTerminal']),
              actions: 'allow',
            },
            'terminal.stdin': {
              guard: and(['sound', 'notClosing', 'hasTerminal']),
              actions: 'allow',
            },
            'terminal.exec': {
              guard: and(['sound', 'notClosing', 'hasTerminal']),
              actions: 'allow',
            },
            ...allowing(['terminal.signal', 'terminal.lease', 'terminal.monitor'], 'soundTerminal'),
            input_closed: { actions: { type: 'remember', params: { inputClosed: true } } },
            resized: {
              actions: [
                { type: 'remember', params: ({ event: { rows, cols } }) => ({ rows, cols }) },
                {
                  type: 'announce',
                  params: ({ event: { type, rows, cols, cursor } }) => ({
                    type,
                    data: { rows, cols, cursor },
                  }),
                },
              ],
            },
            exited: {
              target: 'exited',
              actions: [
                {
                  type: 'remember',
                  params: ({ context, event: { exitCode, signal, at } }) => ({
                    exitCode,
                    signal,
                    cutShort: context.closeReason && (true as const),
                    keptSince: at,
                  }),
                },
                {
                  type: 'announce',
                  params: ({ event: { type, exitCode, signal, cursor } }) => ({
                    type,
                    data: { exitCode, signal, cursor },
                  }),
                },
              ],
            },
            lost: 'lost',
          },
        },
        exited: {
          always: { guard: 'swept', target: 'closed' },
          on: {
            expired: { guard: and(['sound', 'notClosing']), target: 'erased' },
            lost: OVERRULED,
          },
        },
        lost: {
          entry: [
            {
              type: 'remember',
              params: ({ event }) =>
                event.type === 'lost'
                  ? {
                      lostReason: event.reason,
                      keptSince: event.at,
                      exitCode: undefined,
                      signal: undefined,
                    }
                  : {},
            },
            {
              type: 'announce',
              params: ({ context }) => ({
                type: 'lost' as const,
                data: { reason: context.lostReason ?? 'keeper_died' },
              }),
            },
          ],
          always: { guard: 'swept', target: 'closed' },
          on: {
            expired: { guard: and(['sound', 'notClosing']), target: 'erased' },
            lost: { ...OVERRULED, reenter: true },
          },
        },
        closed: {
          entry: {
            type: 'announce',
            params: ({ context }) => ({
              type: 'closed' as const,
              data: { reason: context.closeReason ?? 'requested' },
            }),
          },
          initial: 'settling',
          on: { 'session.delete': { target: 'erased', actions: 'beginTeardown' }, lost: OVERRULED },
          states: {
            settling: {
              always: [
                { guard: 'deleting', target: '#erased' },
                {
                  target: 'kept',
                  actions: { type: 'settleOperations', params: { status: 'completed' } },
                },
              ],
            },
            kept: {
              on: {
                expired: { guard: 'sound', target: '#erased' },
                'session.archive': {
                  guard: 'sound',
                  target: 'archived',
                  actions: {
                    type: 'beginOperation',
                    params: ({ event: { operationId } }) =>
                      ({ operationId, type: 'archive', status: 'completed' }) as const,
                  },
                },
              },
            },
            archived: {
              on: {
                'session.unarchive': {
                  target: 'kept',
                  actions: [
                    { type: 'remember', params: ({ event }) => ({ keptSince: event.at }) },
                    {
                      type: 'beginOperation',
                      params: ({ event: { operationId } }) =>
                        ({ operationId, type: 'unarchive', status: 'completed' }) as const,
                    },
                  ],
                },
              },
            },
          },
        },
        erased: {
          id: 'erased',
          entry: { type: 'settleOperations', params: { status: 'completed' } },
        },
      },
    },
    teardown: {
      initial: 'idle',
      states: {
        idle: {
          on: {
            'session.close': { guard: 'closable', target: 'asking', actions: 'beginTeardown' },
            'session.delete': { guard: 'closable', target: 'asking', actions: 'beginTeardown' },
          },
        },
        // Its processes have been told to go. A close with no grace time passes straight through.
        asking: {
          entry: 'hastenDeadline',
          on: {
            'session.close': { actions: ['beginTeardown', 'hastenDeadline'] },
            'session.delete': { actions: ['beginTeardown', 'hastenDeadline'] },
            deadline_passed: {
              target: 'killing',
              actions: {
                type: 'remember',
                params: ({ event }) => ({ deadline: event.at + KILL_WAIT_MS }),
              },
            },
            swept: 'swept',
          },
        },
        killing: {
          on: {
            'session.close': { actions: 'beginTeardown' },
            'session.delete': { actions: 'beginTeardown' },
            swept: 'swept',
            deadline_passed: {
              target: 'idle',
              actions: [
                { type: 'remember', params: { deadline: undefined, closeReason: undefined } },
                {
                  type: 'settleOperations',
                  params: { status: 'failed', failureCode: 'processes_survived' },
                },
              ],
            },
          },
        },
        // Nothing of it runs. The session closes as soon as its exit has been recorded.
        swept: {
          entry: {
            type: 'remember',
            params: ({ context, event }) => ({
              deadline: undefined,
              keptSince: context.keptSince ?? (event.type === 'swept' ? event.at : undefined),
            }),
          },
          on: {
            'session.close': { guard: 'closable', actions: 'beginTeardown' },
            'session.delete': { guard: 'closable', actions: 'beginTeardown' },
          },
        },
      },
    },
  },
});
