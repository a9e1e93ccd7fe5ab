// The rows of the table for the methods that run and signal the commands of a session's shell.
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
    summary: "Runs one command in the session's shell, and gives its status and output.",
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
      command: systemText.optional().describe('It runs as if sourced.'),
      commandId: z.string().min(1).max(64).optional().describe('Waits again for an earlier one.'),
      timeoutMs,
      maxBytes: positive.default(16 << 10).describe('Past this, `output` keeps head and tail.'),
      from: count.optional().describe('Leaves out the output before this cursor.'),
      until: until.optional().describe('Returns `running` once this is met.'),
      untilFrom: count.optional().describe('Where `match` looks from, if later than `from`.'),
      peek: z.boolean().optional().describe("Leaves the session's `unread` as it is."),
      stdin: z
        .enum(['terminal', 'null', 'pipe'])
        .optional()
        .describe('`null` gives it no input, and `pipe` what `terminal.stdin` sends.'),
      cwd: systemText
        .min(1)
        .max(4096)
        .optional()
        .describe("The directory for this command alone. A relative one starts from the shell's."),
      queue: z
        .boolean()
        .optional()
        .describe('Waits its turn, within `timeoutMs`, if the shell is busy.'),
      subshell: z.boolean().optional().describe('The shell keeps nothing that it changes.'),
      nested: z.boolean().optional().describe('For a POSIX shell that runs inside, as by `ssh`.'),
    },
    result: {
      commandId: z.string(),
      status: z.enum(['finished', 'running', 'needs_input', 'stopped']),
      exitCode: z.number().optional().describe('With `finished`.'),
      output: z.string(),
      truncated: z.boolean(),
      omitted: range.optional().describe('With `truncated`: what `output` leaves out.'),
      range: range.describe('All that `output` stands for. The next `from` is its end.'),
      cwd: z.string().describe("The shell's directory."),
      durationMs: z.number(),
      outcome: outcome.optional().describe('With `running`: why the call returned.'),
      ...withTerminal,
    },
    check({ command, commandId, stdin, cwd, queue, subshell, nested }) {
      if ((command === undefined) === (commandId === undefined))
        return 'give exactly one of command and commandId';
      if (nested && stdin === 'pipe') return 'a nested command cannot be given a pipe';
      const howToRun = [stdin, cwd, queue, subshell, nested].some((each) => each !== undefined);
      return commandId && howToRun
        ? 'stdin, cwd, queue, subshell and nested go only with command'
        : undefined;
    },
  }),
  'terminal.stdin': method({
    summary:
      'Queues input for a command that was run with `stdin: "pipe"`. It is not echoed or stored.',
    effect: 'change',
    validWhen: 'open',
    needsPty: true,
    secretInput: true,
    params: {
      ...target,
      commandId: z.string().regex(/^\w{1,64}$/),
      text: z.string().optional(),
      data: bytesParam.optional(),
      eof: z.literal(true).optional().describe('Closes the pipe afterwards.'),
      waitMs: count.optional().describe('Alone: waits so long for the command to read the pipe.'),
    },
    result: { reading: z.boolean().optional().describe('With `waitMs`.'), ...withTerminal },
    check({ text, data, eof, waitMs }) {
      if (waitMs !== undefined && (text ?? data ?? eof) !== undefined) return 'give waitMs alone';
      return text !== undefined && data !== undefined ? 'give text or data, not both' : undefined;
    },
  }),
  'terminal.environment': method({
    summary:
      "Gives the shell's directory and exported variables, as of its last prompt or its end.",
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
        .describe('Only with `keepEnvironment`, and only while the supervisor remembers them.'),
      ...withTerminal,
    },
  }),
  'terminal.signal': method({
    summary: 'Signals the foreground job, ahead of queued input. `interrupt` discards that input.',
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
          "Spares the session's interactive shell. It is `not_found` if that runs nothing.",
        ),
    },
    result: withTerminal,
  }),
};
