import { describe, expect, it } from 'vitest';
import { leaseMachine } from '../../../machines/lease.js';
import { monitorMachine } from '../../../machines/monitor.js';
import { untaken, walk } from '../../support/chart-paths.js';

describe('on every path through the lease chart', () => {
  const callers = ['human', 'agent'].flatMap((kind) => ['a', 'b'].map((id) => ({ kind, id })));
  const events = [
    { type: 'expired' },
    ...['acquire', 'use', 'release', 'revoke'].flatMap((type) =>
      callers.map((caller) => ({ type, caller, expiresAt: 1 })),
    ),
  ];
  const walkAll = (check) =>
    walk(leaseMachine, { events, identify: ({ context }) => context, check });

  it('every transition is taken somewhere', () => {
    expect(untaken(leaseMachine, () => walkAll(() => {}))).toEqual([]);
  });

  it("the state is the holder's kind, and only the holder may type", () => {
    walkAll(({ before, event, after }) => {
      const holder = before.context.lease?.caller;
      expect(after.value).toBe(after.context.lease?.caller.kind ?? 'free');
      if (event.type === 'use') expect(before.can(event)).toBe(!holder || holder === event.caller);
    });
  });

  it('a person can take the lease from an agent, but an agent cannot take it from a person', () => {
    walkAll(({ before, event, after }) => {
      if (before.value === 'human' && event.caller?.kind === 'agent')
        expect(after.context).toEqual(before.context);
      if (before.value === 'agent' && event.type === 'acquire' && event.caller.kind === 'human') {
        expect(after.context.lease.caller).toBe(event.caller);
      }
    });
  });
});

describe('on every path through the monitor chart', () => {
  const SCHEDULES = [
    'on_match',
    'on_state_change',
    'on_exit',
    'every_check',
    'every_n_checks',
    'interval',
  ];
  const definitions = SCHEDULES.flatMap((kind) =>
    ['until_match', 'until_session_end', 'duration'].map((lifetime) => ({
      notify: { kind, count: 3 },
      lifetime: { kind: lifetime },
    })),
  );
  const emitted = (actions) => actions.flatMap(({ params }) => params?.reason ?? []);
  const walkAll = (check) => {
    for (const definition of definitions) {
      const events = [
        ...[true, false].map((lasting) => ({ type: 'met', lasting })),
        ...[
          'unmet',
          'checked',
          'interval_passed',
          'evicted',
          'expired',
          'session_ended',
          'pause',
          'resume',
          'remove',
        ].map((type) => ({ type })),
        { type: 'update', definition },
      ];
      const input = { definition, matches: 0, checks: 0 };
      walk(monitorMachine, {
        input,
        events,
        identify: ({ context }) => context.checks,
        check: (step) => check(step, definition),
      });
    }
  };

  it('every transition is taken somewhere', () => {
    expect(untaken(monitorMachine, () => walkAll(() => {}))).toEqual([]);
  });

  it('a transition emits at most one event, and every match emits one unless notify is on_exit', () => {
    walkAll(({ before, event, caused }, { notify }) => {
      expect(emitted(caused).length).toBeLessThan(2);
      if (notify.kind === 'on_exit')
        expect(emitted(caused).filter((reason) => reason !== 'session_exit')).toEqual([]);
      else
        expect(emitted(caused).includes('matched')).toBe(
          event.type === 'met' && before.hasTag('watching'),
        );
    });
  });

  it('watching stops at the first match only with until_match, and always when the session ends', () => {
    walkAll(({ before, event, after }, { lifetime }) => {
      if (event.type === 'met' && before.hasTag('watching'))
        expect(after.hasTag('watching')).toBe(lifetime.kind !== 'until_match');
      if (event.type === 'session_ended') expect(['gone', 'kept']).toContain(after.value);
    });
  });

  it('every_n_checks emits an event for every nth check', () => {
    walkAll(({ before, event, caused }, { notify }) => {
      if (
        notify.kind !== 'every_n_checks' ||
        event.type !== 'checked' ||
        !before.hasTag('watching')
      )
        return;
      expect(emitted(caused)).toEqual(before.context.checks === 2 ? ['check'] : []);
    });
  });
});
