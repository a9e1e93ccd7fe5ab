import { expect, it } from 'vitest';
import { ShellCommands } from '../../../src/terminal/shell/shell-commands.js';
import { ShellTracker } from '../../../src/terminal/shell/shell-tracker.js';
import { memoryLog, memoryStore } from './memory-store.js';

function setUp() {
  const { store, services, events } = memoryStore({ hooked: true });
  const output = { logs: { stdout: memoryLog('') }, scanned: 0, recoveredTo: 0 };
  const commands = new ShellCommands(store, services, { output, keeper: {} });
  const shell = new ShellTracker(
    store,
    { commands, output, program: { pid: process.pid, arguments: ['bash'] } },
    { onMarkApplied() {}, onPrompt() {}, onLineReport() {} },
  );
  /** Returns the phase after the mark. */
  function mark(kind, fields = '', { key = 'key', by = 1, at = (output.scanned += 100) } = {}) {
    shell.handleMark(`${kind};holdfast=${key};by=${by};${fields}`, { start: at - 10, end: at });
    return shell.state.phase;
  }
  return { commands, events, mark };
}

it('follows a typed command from prompt to prompt, and records it', () => {
  const { commands, events, mark } = setUp();
  const phases = [mark('A'), mark('C', 'text=false'), mark('D;1', 'cwd=/tmp'), mark('A')];
  expect(phases).toEqual(['prompt', 'running', 'returning', 'prompt']);
  expect(commands.all).toMatchObject([
    { command: 'false', status: 'finished', exitCode: 1, cwd: '/tmp', start: 200, end: 290 },
  ]);
  expect(events.map(({ type }) => type)).toEqual(['command_started', 'command_finished']);
});

it('ignores a mark with the wrong key, from another shell, or that was already applied', () => {
  const { mark } = setUp();
  mark('A');
  expect(mark('C', 'text=a', { key: 'other' })).toBe('prompt');
  expect(mark('C', 'text=a', { by: 2 })).toBe('prompt');
  expect(mark('C', 'text=a', { at: 100 })).toBe('prompt');
});

it('ends a command as unknown if a prompt comes without its end mark', () => {
  const { commands, mark } = setUp();
  mark('C', 'text=a');
  expect(mark('A')).toBe('prompt');
  expect(commands.all).toMatchObject([{ status: 'unknown' }]);
});
