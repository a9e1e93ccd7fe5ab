// Tests which key presses count as single-key shortcuts.
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import {
  LONE_KEY_MS,
  TYPING_PAUSE_MS,
  TypingGuard,
} from '../../../src/console/app/typing-guard.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** A step is a pause in ms, `click`, or keys with a space between them, after an optional `place:`. */
function shortcutsRunBy(steps) {
  const [guard, ran] = [new TypingGuard(), []];
  for (const step of [...steps, LONE_KEY_MS]) {
    if (typeof step === 'number') vi.advanceTimersByTime(step);
    else if (step === 'click') guard.point();
    else {
      const [, within = 'page', keys] = /^(?:(\w+): )?(.*)/.exec(step);
      for (const key of keys.split(' ')) {
        const shortcut = /^[htan?]$/.test(key) ? () => ran.push(key) : undefined;
        guard.press({ key, within, timeStamp: Date.now() }, shortcut);
        vi.advanceTimersByTime(100);
      }
    }
  }
  return ran.join('');
}

it.each([
  ['a lone letter', ['h'], 'h'],
  ['a repeated letter', ['n n n'], 'nnn'],
  ['two shortcuts in turn', ['n', LONE_KEY_MS, 'h'], 'nh'],
  ['a word that starts with a shortcut', ['t h a t ?'], ''],
  ['a word that starts with a capital', ['Shift W h a t ?'], ''],
  ['a word typed slowly', ['w', 1000, 'h', 1000, 'a', 1000, 't'], ''],
  ['a letter well after stray text', ['x', TYPING_PAUSE_MS, 'h'], 'h'],
  ['the rest of a line whose field has gone', ['field: e c', 60_000, 'h', 60_000, '?'], ''],
  ['the rest of a line after a completion', ['field: e Tab', 60_000, 'h'], ''],
  ['the line after a password', ['field: p w Enter', 500, 'h'], ''],
  ['a letter well after a line was sent', ['field: y Enter', TYPING_PAUSE_MS, 'n'], 'n'],
  ['typing that goes on after a click', ['field: l s', 'click', 'h'], ''],
  ['a word well after a click', ['field: l s', 'click', 60_000, 'h e a d'], ''],
  ['a letter well after a click', ['field: l s', 'click', TYPING_PAUSE_MS, 'h'], 'h'],
  ['a letter after Escape', ['field: l s', 'Escape', 'h'], 'h'],
  ['a letter after a dialog was submitted', ['dialog: d b Enter', '?'], '?'],
])('%s', (_, steps, expected) => expect(shortcutsRunBy(steps)).toBe(expected));
