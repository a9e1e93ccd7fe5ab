// A monitor's lifecycle, and which of its transitions emit an event.
import { assign, setup } from 'xstate';
import type { MonitorDefinition } from '../src/protocol/monitor.js';
import type { MonitorEvent } from '../src/protocol/session.js';

type Reason = MonitorEvent['reason'];

interface MonitorEventParams {
  /** Absent if the monitor's `notify` setting does not cover the transition. */
  reason?: Reason;
}

export interface MonitorContext {
  definition: MonitorDefinition;
  matches: number;
  /** Checks since the last `check` event. */
  checks: number;
}

export type MonitorInput =
  /** `lasting`: the condition stays true, like an open port and unlike a line of output. */
  | { type: 'met'; lasting: boolean }
  | { type: 'unmet' | 'checked' | 'interval_passed' | 'evicted' }
  | { type: 'expired' | 'session_ended' }
  | { type: 'pause' | 'resume' | 'remove' }
  | { type: 'update'; definition: MonitorDefinition };

function shouldNotify({ notify }: MonitorDefinition, reason: Reason | 'degraded'): boolean {
  if (notify.kind === 'on_exit') return reason === 'session_exit';
  if (reason === 'matched' || reason === 'degraded') return true;
  if (reason === 'check' || reason === 'interval') return true;
  return notify.kind === 'on_state_change';
}

/** The action that emits an event, if the monitor's `notify` setting covers `cause`. */
function report(cause: Reason | 'degraded'): {
  type: 'emitEvent';
  params: (args: { context: MonitorContext }) => MonitorEventParams;
} {
  const reason = cause === 'degraded' ? 'state_changed' : cause;
  return {
    type: 'emitEvent',
    params: ({ context }) => (shouldNotify(context.definition, cause) ? { reason } : {}),
  };
}

export const monitorMachine = setup({
  // XState takes its types from these placeholders.
  types: { context: {} as MonitorContext, events: {} as MonitorInput, input: {} as MonitorContext },
  actions: {
    /** Effect: store and publish a monitor event, if `reason` is set. */
    emitEvent: (_, _event: MonitorEventParams) => {},
    /** Accepts an input that changes nothing. */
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
        // Matched. It re-arms when the condition stops being true.
        holding: {
          on: { unmet: { target: 'active', actions: report('state_changed') } },
        },
        // Still watching, but some output was evicted before it was searched.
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
    // Matched, and the session has ended.
    kept: {},
    gone: {},
  },
});
