// A monitor's life, and which of its steps its owner is told of.
import { assign, setup } from 'xstate';
import type { MonitorDefinition } from '../src/protocol/monitor.js';
import type { MonitorEvent } from '../src/protocol/session.js';

type Reason = MonitorEvent['reason'];

export interface Telling {
  /** Absent if the monitor's schedule does not cover the step. */
  reason?: Reason;
}

export interface MonitorContext {
  definition: MonitorDefinition;
  matches: number;
  /** Since the last `check` event. */
  checks: number;
}

export type MonitorInput =
  /** `lasting`: the condition goes on holding, as an open port does and a line of output does not. */
  | { type: 'met'; lasting: boolean }
  | { type: 'unmet' | 'checked' | 'interval_passed' | 'evicted' }
  | { type: 'expired' | 'session_ended' }
  | { type: 'pause' | 'resume' | 'remove' }
  | { type: 'update'; definition: MonitorDefinition };

function isTold({ notify }: MonitorDefinition, reason: Reason | 'degraded'): boolean {
  if (notify.kind === 'on_exit') return reason === 'session_exit';
  if (reason === 'matched' || reason === 'degraded') return true;
  if (reason === 'check' || reason === 'interval') return true;
  return notify.kind === 'on_state_change';
}

/** Tells of a step, if the monitor's schedule covers it. */
function report(step: Reason | 'degraded'): {
  type: 'tell';
  params: (given: { context: MonitorContext }) => Telling;
} {
  const reason = step === 'degraded' ? 'state_changed' : step;
  return {
    type: 'tell',
    params: ({ context }) => (isTold(context.definition, step) ? { reason } : {}),
  };
}

export const monitorMachine = setup({
  // XState takes its types from these placeholders.
  types: { context: {} as MonitorContext, events: {} as MonitorInput, input: {} as MonitorContext },
  actions: {
    /** Effect: keep and push an event, if there is a reason. */
    tell: (_, _event: Telling) => {},
    allow: () => {},
    countMatch: assign({ matches: ({ context }) => context.matches + 1 }),
    countCheck: assign({ checks: ({ context }) => context.checks + 1 }),
    resetChecks: assign({ checks: 0 }),
    redefine: assign(({ event }) =>
      event.type === 'update' ? { definition: event.definition, checks: 0 } : {},
    ),
  },
  guards: {
    once: ({ context }) => context.definition.lifetime.kind === 'until_match',
    lasting: ({ event }) => event.type === 'met' && event.lasting,
    checkIsDue: ({ context: { definition, checks } }) =>
      definition.notify.kind === 'every_check' ||
      (definition.notify.kind === 'every_n_checks' && checks + 1 >= definition.notify.count),
    countsChecks: ({ context }) => context.definition.notify.kind === 'every_n_checks',
  },
}).createMachine({
  id: 'monitor',
  initial: 'watching',
  context: ({ input }) => input,
  states: {
    watching: {
      tags: 'watching',
      initial: 'active',
      on: {
        met: [
          { guard: 'once', target: 'matched', actions: ['countMatch', report('matched')] },
          { guard: 'lasting', target: '.holding', actions: ['countMatch', report('matched')] },
          { target: '.active', actions: ['countMatch', report('matched')] },
        ],
        checked: [
          { guard: 'checkIsDue', actions: ['resetChecks', report('check')] },
          { guard: 'countsChecks', actions: 'countCheck' },
        ],
        interval_passed: { actions: report('interval') },
        pause: { target: 'paused', actions: report('state_changed') },
        resume: { actions: 'allow' },
        update: { target: '.active', actions: 'redefine' },
        expired: { target: 'gone', actions: report('expired') },
        session_ended: { target: 'gone', actions: report('session_exit') },
        remove: 'gone',
      },
      states: {
        active: {
          on: { evicted: { target: 'degraded', actions: report('degraded') } },
        },
        // It has matched, and re-arms when the condition stops holding.
        holding: {
          on: { unmet: { target: 'active', actions: report('state_changed') } },
        },
        // It goes on watching, but output was evicted before it could look.
        degraded: {
          on: { resume: { target: 'active', actions: report('state_changed') } },
        },
      },
    },
    paused: {
      on: {
        pause: { actions: 'allow' },
        resume: { target: 'watching', actions: report('state_changed') },
        update: { actions: 'redefine' },
        expired: { target: 'gone', actions: report('expired') },
        session_ended: 'gone',
        remove: 'gone',
      },
    },
    matched: {
      on: {
        update: { target: 'watching', actions: 'redefine' },
        session_ended: { target: 'kept', actions: report('session_exit') },
        remove: 'gone',
      },
    },
    // It matched, and its session has ended.
    kept: {},
    gone: {},
  },
});
