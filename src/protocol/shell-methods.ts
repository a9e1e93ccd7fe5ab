// The methods that run and signal commands in a session's shell.
import * as z from 'zod';
import { bytesParam } from './bytes.js';
import { outcome, timeoutMs, until } from './conditions.js';
import {
  count,
  environment,
  method,
  positive,
  systemText,
  target,
  withTerminal,
} from './method.js';
import { range } from './session.js';
import { SIGNAL_NAMES } from './signals.js';

export const SHELL_METHODS = {
  'terminal.exec': method({
    summary: "Runs one command in the session's shell, and returns its exit code and output.",
    effect: 'change',
    validWhen: 'open',
    needsPty: true,
    abortable: true,
    afterWrites: true,
    agentParams: [
      'until',
      'timeoutMs',
      'command',
      'commandId',
      'maxBytes',
      'from',
      'untilFrom',
      'peek',
      'stdin',
      'cwd',
      'subshell',
      'nested',
    ],
    params: {
      ...target,
      command: systemText
        .optional()
        .describe('The command to run. It runs as if sourced by the shell.'),
      commandId: z
        .string()
        .min(1)
        .max(64)
        .optional()
        .describe('Waits again for an earlier command, instead of running a new one.'),
      timeoutMs,
      maxBytes: positive
        .default(16 << 10)
        .describe('The size limit of `output`. Longer output keeps its beginning and its end.'),
      from: count.optional().describe('Omits the output before this cursor.'),
      until: until
        .optional()
        .describe('Returns early, with the status `running`, once this condition is met.'),
      untilFrom: count
        .optional()
        .describe('The cursor from which a `match` condition searches, if later than `from`.'),
      peek: z
        .boolean()
        .optional()
        .describe("Leaves the session's `unread` range unchanged, and the result in the inbox."),
      stdin: z
        .enum(['terminal', 'null', 'pipe'])
        .optional()
        .describe(
          "The command's stdin. With `null` it gets no input. With `pipe` it gets what `terminal.stdin` sends.",
        ),
      cwd: systemText
        .min(1)
        .max(4096)
        .optional()
        .describe(
          "The working directory for this command only. A relative path starts from the shell's directory.",
        ),
      queue: z
        .boolean()
        .optional()
        .describe('If the shell is busy, waits until it is free, within `timeoutMs`.'),
      subshell: z
        .boolean()
        .optional()
        .describe("Runs the command in a subshell, so that it cannot change the shell's state."),
      nested: z
        .boolean()
        .optional()
        .describe(
          'Runs the command in a POSIX shell nested in the session, such as one started by `ssh`.',
        ),
    },
    result: {
      commandId: z.string(),
      status: z.enum(['finished', 'running', 'needs_input', 'stopped']),
      exitCode: z
        .number()
        .optional()
        .describe("The command's exit code, if the status is `finished`."),
      output: z.string(),
      truncated: z.boolean(),
      omitted: range
        .optional()
        .describe('If `truncated` is set, the cursor range that `output` omits.'),
      range: range.describe(
        'The cursor range that `output` covers. Pass its end as the next `from`.',
      ),
      cwd: z.string().describe("The shell's working directory."),
      durationMs: z.number(),
      outcome: outcome.optional().describe('Why the call returned, if the status is `running`.'),
      ...withTerminal,
    },
    check({ command, commandId, stdin, cwd, queue, subshell, nested }) {
      if ((command === undefined) === (commandId === undefined))
        return 'give exactly one of command and commandId';
      if (nested && stdin === 'pipe') return 'a nested command cannot be given a pipe';
      const hasRunOptions = [stdin, cwd, queue, subshell, nested].some(
        (each) => each !== undefined,
      );
      return commandId && hasRunOptions
        ? 'stdin, cwd, queue, subshell and nested go only with command'
        : undefined;
    },
  }),
  'terminal.stdin': method({
    summary:
      'Queues input for a command that was run with `stdin: "pipe"`. The input is not echoed or stored.',
    effect: 'change',
    validWhen: 'open',
    needsPty: true,
    secretInput: true,
    params: {
      ...target,
      commandId: z.string().regex(/^\w{1,64}$/),
      text: z.string().optional(),
      data: bytesParam.optional(),
      eof: z.literal(true).optional().describe('Closes the pipe after this input.'),
      waitMs: count
        .optional()
        .describe(
          'Waits up to this long for the command to read from the pipe. It cannot be combined with input.',
        ),
    },
    result: {
      reading: z
        .boolean()
        .optional()
        .describe('With `waitMs`, whether the command is reading from the pipe.'),
      ...withTerminal,
    },
    check({ text, data, eof, waitMs }) {
      if (waitMs !== undefined && (text ?? data ?? eof) !== undefined) return 'give waitMs alone';
      return text !== undefined && data !== undefined ? 'give text or data, not both' : undefined;
    },
  }),
  'terminal.environment': method({
    summary:
      "Returns the shell's working directory and exported environment variables, as of its last prompt or its exit.",
    effect: 'query',
    validWhen: 'healthy',
    agentParams: [],
    hasSideEffects: true,
    notForSharing: true,
    params: target,
    result: {
      cwd: z.string(),
      env: environment
        .optional()
        .describe(
          'The exported variables. Present only if the session was started with `keepEnvironment`, and only while the supervisor has them in memory.',
        ),
      ...withTerminal,
    },
  }),
  'terminal.signal': method({
    summary:
      'Sends a signal to the foreground job, ahead of any queued input. `interrupt` discards the queued input.',
    effect: 'relief',
    validWhen: 'running',
    agentParams: ['signal', 'jobOnly'],
    params: {
      ...target,
      signal: z.enum(SIGNAL_NAMES),
      jobOnly: z
        .boolean()
        .optional()
        .describe(
          "Never signals the session's interactive shell itself. Fails with `not_found` if the shell is running no job.",
        ),
    },
    result: withTerminal,
  }),
};
