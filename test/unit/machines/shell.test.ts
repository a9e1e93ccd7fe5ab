import { describe, expect, it } from 'vitest';
import { shellMachine } from '../../../machines/shell.js';
import { initialPhase, nextPhase } from '../../../src/terminal/shell/shell-phase.js';
import { untaken, walk } from '../../support/chart-paths.js';

const BOTH = [false, true];

const events = [
  ...['no_hooks', 'prompt_shown', 'command_started', 'command_ended', 'command_dropped'].map(
    (type) => ({ type }),
  ),
  ...BOTH.flatMap((replaced) =>
    BOTH.flatMap((overdue) =>
      BOTH.map((editing) => ({ type: 'waits_for_input', replaced, overdue, editing })),
    ),
  ),
];

const walkAll = (check) => walk(shellMachine, { events, identify: () => null, check });

describe('on every path through the shell chart', () => {
  it('every transition is taken somewhere', () => {
    expect(untaken(shellMachine, () => walkAll(() => {}))).toEqual([]);
  });

  it('the phases are exactly the stored strings', () => {
    const phases = new Set(walkAll(() => {}).map(({ value }) => value));
    expect(phases).toEqual(new Set(['starting', 'prompt', 'running', 'returning', 'unhooked']));
  });

  it('a prompt mark always leads to prompt, a start always to running, and nothing else does', () => {
    const targets = { prompt_shown: 'prompt', command_started: 'running' };
    walkAll(({ before, event, after }) => {
      if (event.type in targets) expect(after.value).toBe(targets[event.type]);
      else if (after.value !== before.value)
        expect(['returning', 'unhooked']).toContain(after.value);
    });
  });

  it('a shell that waits for input is unhooked only if no mark can still come', () => {
    walkAll(({ before, event, after }) => {
      if (event.type !== 'waits_for_input') return;
      const { replaced, overdue, editing } = event;
      const noMarkComes = {
        starting: replaced || overdue || editing,
        prompt: replaced,
        running: replaced || overdue,
        returning: true,
        unhooked: true,
      }[before.value];
      expect(after.value).toBe(noMarkComes ? 'unhooked' : before.value);
    });
  });

  it('nextPhase agrees with the chart, also when it answers from its cache', () => {
    for (let pass = 0; pass < 2; pass++)
      walkAll(({ before, event, after }) =>
        expect(nextPhase(before.value, event)).toBe(after.value),
      );
  });
});

it('a shell begins as starting, and any other program as unhooked', () => {
  expect(initialPhase({ hooked: true })).toBe('starting');
  expect(initialPhase({ hooked: false })).toBe('unhooked');
});
