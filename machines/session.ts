// A session's lifecycle. The `lifecycle` region follows its process, and `teardown` follows a close.
// A method is valid exactly when the chart accepts the event of that name. State names and context
// fields are a stored format.
import { and, assign, not, or, setup, stateIn } from 'xstate';
import type { Validity } from '../src/protocol/method.js';
import {
  ALL_SESSION_METHODS,
  isSessionMethod,
  METHODS,
  sessionKindOf,
  type MethodValid,
  type SessionMethod,
} from '../src/protocol/methods.js';
import type {
  Assignment,
  CloseReason,
  EventDraft,
  LostReason,
  Operation,
} from '../src/protocol/session.js';
import { isDeleting, withOperation, withRunningSettled } from './session-operations.js';

/** How long to wait for killed processes to exit before the close is reported as failed. */
export const KILL_WAIT_MS = 5000;

export interface NewName {
  name: string;
  at: number;
  previous?: string;
}

export interface SessionContext {
  /** An agent session has no single process, and is `running` until it is closed. */
  agent?: true;
  pty: boolean;
  /**
   * These strings are stored. `sound`: healthy. `damaged`: its files can't be read.
   * `set_aside`: quarantined, because it kept crashing its shard.
   * The journal of a damaged or quarantined session is not opened, so it has no events and takes no input.
   */
  condition: 'sound' | 'damaged' | 'set_aside';
  title: string;
  /** Replaces the name in the description. `at` orders the sessions that have had that name. */
  renamed?: NewName;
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
  /** The process was still running when a close began. */
  cutShort?: true;
  /** When the current step of the teardown times out. */
  deadline?: number;
  /** When the retention period began. */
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
  | { type: 'session.rename'; title: string; renamed?: NewName }
  | { type: 'session.assign'; assignment: Assignment }
  | ({ type: 'session.close'; reason: CloseReason } & Teardown)
  | ({ type: 'session.delete' } & Teardown)
  | { type: 'session.archive'; operationId: string }
  | { type: 'session.unarchive'; operationId: string; at: number }
  | { type: 'terminal.write' }
  | { type: MethodValid<Exclude<Validity, 'chart'>> };

// This fails to compile, and names the method, if its `METHODS` entry has `validWhen: 'chart'` but
// `SessionInput` lacks it.
void ({} satisfies Record<Exclude<SessionMethod, SessionInput['type']>, 'needs a SessionInput'>);

/**
 * A forgotten node may have seen a session exit, but the cluster has already reported the session
 * as lost, which takes precedence.
 */
const LOST_WITH_NODE = { guard: 'nodeGone', target: 'lost' } as const;

/** Accepts each method whose `METHODS` entry has one of these values for `validWhen`. */
function acceptMethods<Guard extends string>(
  when: Validity[],
  guard: Guard,
): Record<string, { guard: Guard; actions: 'allow' }> {
  const methods = ALL_SESSION_METHODS.filter((name) => when.includes(METHODS[name].validWhen));
  return Object.fromEntries(methods.map((method) => [method, { guard, actions: 'allow' }]));
}

/** Whether the session's kind and condition meet the method's requirements in `METHODS`. */
function supports({ agent, pty, condition }: SessionContext, method: SessionMethod): boolean {
  const { validWhen, needsPty } = METHODS[method];
  const kind = agent ? 'agent' : 'terminal';
  const requiredKind = sessionKindOf(method);
  if (requiredKind !== undefined && requiredKind !== kind) return false;
  if (needsPty && !pty) return false;
  if (validWhen === 'always') return true;
  return validWhen === 'notQuarantined' ? condition !== 'set_aside' : condition === 'sound';
}

/** A cache key of everything that decides which methods are valid. A method's guard may read nothing else. */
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
    emitEvent: (_, _event: EventDraft) => {},
    /** Marks a method as valid. Its handler does the work. */
    allow: () => {},
    updateContext: assign((_, changes: Partial<SessionContext>) => changes),
    beginOperation: assign(({ context }, operation: Operation) => ({
      operations: withOperation(context.operations, operation),
    })),
    settleOperations: assign(({ context }, change: Partial<Operation>) => ({
      operations: withRunningSettled(context.operations, change),
    })),
    beginTeardown: assign(({ context, event }) => {
      if (event.type !== 'session.close' && event.type !== 'session.delete') return {};
      const closing = event.type === 'session.close';
      return {
        closeReason: context.closeReason ?? (closing ? event.reason : 'requested'),
        operations: withOperation(context.operations, {
          operationId: event.operationId,
          type: closing ? 'close' : 'delete',
          status: 'running',
        }),
      };
    }),
    shortenDeadline: assign(({ context, event }) =>
      'graceMs' in event
        ? { deadline: Math.min(context.deadline ?? Infinity, event.at + event.graceMs) }
        : {},
    ),
  },
  guards: {
    healthy: ({ context }) => context.condition === 'sound',
    agent: ({ context }) => context.agent === true,
    supported: ({ context, event }) => isSessionMethod(event.type) && supports(context, event.type),
    supportedAndOpen: and(['supported', 'notClosing']),
    sweptAgent: and(['agent', 'swept']),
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
    ...acceptMethods(['always', 'notQuarantined', 'healthy'], 'supported'),
    'session.assign': {
      guard: 'healthy',
      actions: { type: 'updateContext', params: ({ event }) => ({ assignment: event.assignment }) },
    },
    'session.rename': {
      guard: 'healthy',
      actions: [
        {
          type: 'updateContext',
          params: ({ event: { title, renamed } }) => ({ title, ...(renamed && { renamed }) }),
        },
        {
          type: 'emitEvent',
          params: ({ event: { title, renamed } }) => ({
            type: 'renamed' as const,
            data: { title, ...(renamed && { name: renamed.name, previousName: renamed.previous }) },
          }),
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
            type: 'emitEvent',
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
                { type: 'updateContext', params: ({ event }) => ({ pid: event.pid }) },
                {
                  type: 'emitEvent',
                  params: ({ event }) => ({ type: 'running' as const, data: { pid: event.pid } }),
                },
              ],
            },
            start_failed: { guard: 'healthy', target: 'erased' },
            lost: 'lost',
          },
        },
        running: {
          always: { guard: 'sweptAgent', target: 'closed' },
          on: {
            ...acceptMethods(['running'], 'supported'),
            ...acceptMethods(['open'], 'supportedAndOpen'),
            'terminal.write': {
              guard: and(['supportedAndOpen', not('inputClosed')]),
              actions: 'allow',
            },
            input_closed: { actions: { type: 'updateContext', params: { inputClosed: true } } },
            resized: {
              actions: [
                { type: 'updateContext', params: ({ event: { rows, cols } }) => ({ rows, cols }) },
                {
                  type: 'emitEvent',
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
                  type: 'updateContext',
                  params: ({ context, event: { exitCode, signal, at } }) => ({
                    exitCode,
                    signal,
                    cutShort: context.closeReason && (true as const),
                    keptSince: at,
                  }),
                },
                {
                  type: 'emitEvent',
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
            expired: { guard: and(['healthy', 'notClosing']), target: 'erased' },
            lost: LOST_WITH_NODE,
          },
        },
        lost: {
          entry: [
            {
              type: 'updateContext',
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
              type: 'emitEvent',
              params: ({ context }) => ({
                type: 'lost' as const,
                data: { reason: context.lostReason ?? 'keeper_died' },
              }),
            },
          ],
          always: { guard: 'swept', target: 'closed' },
          on: {
            expired: { guard: and(['healthy', 'notClosing']), target: 'erased' },
            lost: { ...LOST_WITH_NODE, reenter: true },
          },
        },
        closed: {
          entry: {
            type: 'emitEvent',
            params: ({ context }) => ({
              type: 'closed' as const,
              data: { reason: context.closeReason ?? 'requested' },
            }),
          },
          initial: 'settling',
          on: {
            'session.delete': { target: 'erased', actions: 'beginTeardown' },
            lost: LOST_WITH_NODE,
          },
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
                expired: { guard: 'healthy', target: '#erased' },
                'session.archive': {
                  guard: 'healthy',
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
                    { type: 'updateContext', params: ({ event }) => ({ keptSince: event.at }) },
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
        // The processes have been sent SIGHUP and SIGTERM. A close with no grace period moves on at once.
        asking: {
          entry: 'shortenDeadline',
          on: {
            'session.close': { actions: ['beginTeardown', 'shortenDeadline'] },
            'session.delete': { actions: ['beginTeardown', 'shortenDeadline'] },
            deadline_passed: {
              target: 'killing',
              actions: {
                type: 'updateContext',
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
                { type: 'updateContext', params: { deadline: undefined, closeReason: undefined } },
                {
                  type: 'settleOperations',
                  params: { status: 'failed', failureCode: 'processes_survived' },
                },
              ],
            },
          },
        },
        // No process is left. The session closes as soon as its exit has been recorded.
        swept: {
          entry: {
            type: 'updateContext',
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
