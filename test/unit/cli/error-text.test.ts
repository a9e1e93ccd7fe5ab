import { describe, expect, it } from 'vitest';
import { errorText } from '../../../src/cli/io/error-text.js';
import { HoldfastError, sessionNotFound } from '../../../src/protocol/errors.js';
import { parseParams } from '../../../src/protocol/parse-call.js';

/** The error with which the supervisor rejects these params. */
function rejection(method, params) {
  try {
    parseParams(method, params);
  } catch (error) {
    return error;
  }
  throw new Error('The params are valid.');
}

const sessionId = 'build';

describe('an invalid param', () => {
  it.each([
    ['terminal.start', { rows: 0 }, { rows: 0 }, 'Invalid --rows: it must be at least 1.'],
    [
      'terminal.start',
      { rows: 1e6, cols: 0 },
      { rows: 1e6, cols: 0 },
      'Invalid --rows: it must be at most 65535.',
    ],
    [
      'terminal.start',
      { idleTimeoutMs: 0 },
      { idleTimeout: 0 },
      'Invalid --idle-timeout: it must be at least 1ms.',
    ],
    [
      'terminal.wait',
      { sessionId, until: { kind: 'match', pattern: '' } },
      { regex: [''] },
      'Invalid --regex: it must not be empty.',
    ],
    [
      'terminal.search',
      { sessionId, pattern: '' },
      { regex: true },
      'Invalid pattern: it must not be empty.',
    ],
    [
      'agent.create',
      { agentId: 'a', permissionRules: { allow: ['Bash(a; b)'] } },
      { allow: ['Bash(a; b)'] },
      expect.stringMatching(/^Invalid --allow: "Bash\(a; b\)" .*Bash\(git \*\)/),
    ],
    [
      'terminal.start',
      { cwd: 7 },
      { cwd: 7 },
      'Invalid --cwd. Run the command with --help to see what it accepts.',
    ],
  ])('of %s %j is reported as its option', (method, params, options, text) =>
    expect(errorText(rejection(method, params), options)).toEqual(text),
  );
});

describe("a service's advice", () => {
  it('names commands in place of methods, but leaves quoted text alone', () => {
    expect(errorText(sessionNotFound('node.list'))).toMatch(/"node\.list".*"holdfast ls"/);
  });

  it('leaves out the list of valid methods', () => {
    const error = new HoldfastError(
      'invalid_lifecycle',
      'terminal.exec is not valid: the session has exited. Valid now: session.get, terminal.read.',
      { nextActions: ['session.get', 'terminal.read'] },
    );
    expect(errorText(error)).toBe('This command is not valid: the session has exited.');
  });
});
