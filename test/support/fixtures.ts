// Fixtures: stacks and scratch directories that are cleaned up after their test or suite.
import { execFile } from 'node:child_process';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { CLI, Scratch } from './scratch.js';
import { Stack } from './stack.js';

/** A stack shared by all tests in a file or `describe` block. */
export function sharedStack(options) {
  let stack;
  beforeAll(() => (stack = new Stack(options)).start().then(() => {}));
  afterAll(async () => {
    await stack.stop();
    expect(stack.log).not.toMatch(/"level":"error"|a child ended/);
  });
  return new Proxy(
    {},
    {
      get: (_, name) => (typeof stack[name] === 'function' ? stack[name].bind(stack) : stack[name]),
    },
  );
}

export function ownStack(options) {
  const stack = new Stack(options);
  onTestFinished(() => stack.stop());
  return stack.start();
}

export function ownScratch(options) {
  const scratch = new Scratch(options);
  onTestFinished(() => scratch.remove());
  return scratch;
}

/** Runs a program until it exits. The returned promise has a `child` property. */
export function runProgram(file, args, { input = '', ...options } = {}) {
  let child;
  const ended = new Promise((resolve) => {
    child = execFile(
      file,
      args,
      { encoding: 'buffer', maxBuffer: 256 << 20, ...options },
      (error, bytes, errors) => {
        resolve({
          status: error ? (error.code ?? error.signal) : 0,
          bytes,
          stdout: String(bytes),
          stderr: String(errors),
        });
      },
    );
    // The program need not read its input.
    child.stdin.on('error', () => {});
    if (input !== null) child.stdin.end(input);
  });
  return Object.assign(ended, { child });
}

export function holdfast(scratch, args, { env, ...options } = {}) {
  return runProgram(process.execPath, [CLI, ...args], {
    cwd: scratch.user,
    env: { ...scratch.env, ...env },
    ...options,
  });
}
