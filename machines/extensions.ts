// The lifecycle of a change to an agent session's extensions. The current ones stay in effect until the
// agent has started with the requested ones, so a failure or a crash never leaves a mixture.
import { assign, setup } from 'xstate';
import type { Failure } from '../src/protocol/agent.js';
import type { Operation } from '../src/protocol/session.js';

export interface ExtensionsContext {
  revision: number;
  /** Pin keys. Each identifies an extension with its package and settings. */
  current: string[];
  requested: string[];
  operationId?: string;
}

export type ExtensionsInput =
  | { type: 'agent.applyExtensions'; requested: string[]; operationId: string }
  | { type: 'agent.resumeExtensions'; recoverPrevious: boolean }
  /**
   * In order: no prompt is in flight; every new MCP server has passed its check; the agent is ready.
   */
  | { type: 'rested' | 'connected' | 'opened' }
  | { type: 'broke'; failure: Failure };

export interface OperationProgress {
  status: Operation['status'];
  failure?: Failure;
}

function report(status: OperationProgress['status']): {
  type: 'report';
  params: OperationProgress;
} {
  return { type: 'report', params: { status } };
}

const APPLY = { 'agent.applyExtensions': { target: 'waiting', actions: 'request' } } as const;

export const extensionsMachine = setup({
  // XState takes its types from these placeholders.
  types: { context: {} as ExtensionsContext, events: {} as ExtensionsInput },
  actions: {
    /** Effect: update the operation's status. */
    report: (_, _progress: OperationProgress) => {},
    /** Effect: replace the agent's process with one that has the wanted extensions. */
    restart: () => {},
    request: assign(({ context, event }) =>
      event.type === 'agent.applyExtensions'
        ? {
            requested: event.requested,
            operationId: event.operationId,
            revision: context.revision + 1,
          }
        : {},
    ),
    commit: assign(({ context }) => ({ current: context.requested })),
    rollBack: assign(({ context }) => ({
      requested: context.current,
      revision: context.revision + 1,
    })),
  },
  guards: {
    recoverPrevious: ({ event }) => 'recoverPrevious' in event && event.recoverPrevious,
  },
}).createMachine({
  id: 'extensions',
  initial: 'settled',
  context: { revision: 0, current: [], requested: [] },
  states: {
    settled: { on: APPLY },
    waiting: { entry: report('pending'), on: { rested: 'connecting', broke: 'failed' } },
    connecting: { entry: report('running'), on: { connected: 'starting', broke: 'failed' } },
    starting: {
      entry: 'restart',
      on: {
        opened: { target: 'settled', actions: ['commit', report('completed')] },
        broke: { target: 'failed', actions: 'restart' },
      },
    },
    // No turn can begin here, since its caller would expect the requested extensions.
    failed: {
      entry: {
        type: 'report',
        params: ({ event }) => ({
          status: 'failed' as const,
          failure: event.type === 'broke' ? event.failure : undefined,
        }),
      },
      on: {
        ...APPLY,
        'agent.resumeExtensions': [
          {
            guard: 'recoverPrevious',
            target: 'settled',
            actions: ['rollBack', report('cancelled')],
          },
          { target: 'waiting' },
        ],
      },
    },
  },
});
