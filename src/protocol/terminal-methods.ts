// The `terminal.*` methods that start and control a terminal.
import * as z from 'zod';
import { bytesParam } from './bytes.js';
import { outcome, timeoutMs, until } from './conditions.js';
import {
  count,
  callerEnv,
  checkStartLocation,
  creationParams,
  environment,
  directory,
  method,
  peekResult,
  name,
  positive,
  systemText,
  target,
  withTerminal,
} from './method.js';
import { monitorDefinition } from './monitor.js';
import { holdMs } from './output-methods.js';

const size = positive.max(65_535);

export const INPUT_PARAMS = ['text', 'paste', 'keys', 'controls', 'data', 'eof'] as const;

export const TERMINAL_METHODS = {
  'terminal.start': method({
    summary: 'Starts a program, a command or an interactive shell.',
    effect: 'create',
    agentParams: [
      'name',
      'title',
      'cwd',
      'sandbox',
      'until',
      'timeoutMs',
      'command',
      'shell',
      'env',
      'rows',
      'cols',
      'keepEnvironment',
    ],
    params: {
      argv: z
        .array(systemText)
        .min(1)
        .max(16_384)
        .optional()
        .describe('A program and its arguments, run directly without a shell.'),
      command: systemText.optional().describe('A command line for the shell to run.'),
      shell: systemText
        .min(1)
        .max(4096)
        .optional()
        .describe(
          'The shell to use. Defaults to bash, or sh if there is no bash. An interactive session prefers zsh to a bash older than 4.4.',
        ),
      profile: z
        .enum(['user', 'clean'])
        .default('user')
        .describe('Whether the shell reads its login files.'),
      cwd: directory,
      env: environment
        .optional()
        .describe('Environment variables. They override the base environment and the login files.'),
      callerEnv,
      onlyEnv: z
        .boolean()
        .optional()
        .describe('Removes the variables that login files export, unless they are in `env`.'),
      keepEnvironment: z
        .boolean()
        .optional()
        .describe('Makes an interactive shell report its environment, for `terminal.environment`.'),
      umask: count
        .max(0o777)
        .optional()
        .describe("The file mode creation mask. Defaults to the supervisor's."),
      pty: z
        .boolean()
        .default(true)
        .describe('If false, the program gets pipes instead of a terminal.'),
      rows: size.optional(),
      cols: size.optional(),
      idleTimeoutMs: positive
        .optional()
        .describe('Closes the session after this long without input or output.'),
      maxRuntimeMs: positive.optional().describe('Closes the session this long after it starts.'),
      holdMs: holdMs.describe(
        'Like `holdMs` of `terminal.read`, applied from the first byte of each stream.',
      ),
      monitors: z
        .array(monitorDefinition)
        .max(1024)
        .optional()
        .describe(
          'Monitors that watch from the first byte of output. Their ids are `mon_1`, `mon_2` and so on.',
        ),
      until: until
        .optional()
        .describe('The condition to wait for before returning. Defaults to `started`.'),
      timeoutMs,
      ...creationParams,
    },
    result: { outcome, ...withTerminal },
    check: ({ argv, command, shell, ...location }) =>
      argv !== undefined && (command ?? shell) !== undefined
        ? 'argv runs a program directly, so it cannot go with command or shell'
        : checkStartLocation(location),
  }),
  'terminal.write': method({
    summary:
      'Queues input to a terminal, in order. Pass exactly one of `text`, `paste`, `keys`, `controls`, `data` and `eof`, or `enter` alone.',
    effect: 'change',
    validWhen: 'chart',
    secretInput: true,
    // Not `force`: with it an agent could type an unseen secret at a shell's prompt.
    agentParams: [
      'until',
      'timeoutMs',
      'text',
      'paste',
      'keys',
      'enter',
      'newlineIsEnter',
      'answer',
      'secret',
    ],
    params: {
      ...target,
      text: z.string().optional().describe('Text to type, unchanged.'),
      paste: z
        .string()
        .optional()
        .describe(
          'Text to paste. Each line end becomes one Enter. It is sent as a bracketed paste if the program has enabled that mode.',
        ),
      keys: z
        .array(z.string().max(64))
        .optional()
        .describe('Key names, such as `enter` or `ctrl+c`.'),
      controls: z
        .array(z.string().max(1))
        .optional()
        .describe('Control characters, as letters: `["c"]` is Ctrl-C.'),
      data: bytesParam.optional(),
      eof: z
        .literal(true)
        .optional()
        .describe('Ends the input: closes the pipe, or types Ctrl-D in a terminal.'),
      enter: z
        .boolean()
        .optional()
        .describe(
          'Sends Enter after the input, separately, so that the program does not treat it as part of a paste.',
        ),
      newlineIsEnter: z
        .boolean()
        .optional()
        .describe(
          'Sends a line feed at the end of `text` as Enter, if the program may distinguish the two.',
        ),
      answer: z
        .boolean()
        .optional()
        .describe(
          'With `text` and `enter`, types only as much as the current question takes. A program that reads a single key gets no Enter, which would answer its next question.',
        ),
      secret: z
        .boolean()
        .optional()
        .describe(
          'Marks the input as a secret, which is never stored. Allowed only while a program is reading a password.',
        ),
      force: z
        .boolean()
        .optional()
        .describe(
          'Allows a `secret` while the terminal is in raw mode, for example through `ssh`.',
        ),
      answering: count
        .optional()
        .describe(
          'The `cursor`, plus any `stderrCursor`, at which the caller saw a question. The call fails with `terminal_busy` unless the program is still waiting there.',
        ),
      until: until.optional(),
      timeoutMs,
    },
    result: { acceptedBytes: z.number(), outcome: outcome.optional(), ...withTerminal },
    check(params) {
      const inputs = INPUT_PARAMS.filter((key) => params[key] !== undefined);
      if (params.eof && params.enter) return 'enter cannot follow eof';
      if (params.force && !params.secret) return 'force goes only with secret';
      if (params.answer && (params.text === undefined || !params.enter))
        return 'answer needs text and enter';
      if (inputs.length === 1 || (inputs.length === 0 && params.enter)) return undefined;
      return `give exactly one of ${INPUT_PARAMS.join(', ')}`;
    },
  }),
  'terminal.wait': method({
    summary: 'Waits until one of the conditions is met, or the process ends.',
    effect: 'query',
    validWhen: 'notQuarantined',
    afterWrites: true,
    fromReplicas: 'forgotten',
    agentParams: ['until', 'timeoutMs', 'from'],
    params: {
      ...target,
      until,
      timeoutMs,
      from: count
        .optional()
        .describe(
          'The cursor from which a `match` condition searches. Defaults to the cursor of the last write, or 0.',
        ),
      peek: peekResult,
    },
    result: { outcome, ...withTerminal },
  }),
  'terminal.lease': method({
    summary:
      'Acquires, renews or releases the lease: the exclusive right to write, exec and resize.',
    effect: 'change',
    validWhen: 'running',
    afterWrites: true,
    params: {
      ...target,
      action: z.enum(['acquire', 'release', 'revoke']),
      ttlMs: positive
        .max(86_400_000)
        .default(30_000)
        .describe('How long the lease lasts. Used by `acquire`, which also renews.'),
      ifFree: z
        .boolean()
        .optional()
        .describe(
          'Fails with `lease_conflict` if another caller holds the lease, even an agent that a person could take it from.',
        ),
    },
    result: withTerminal,
  }),
  'terminal.delivery': method({
    summary:
      "Tracks the single consumer that a terminal's output is delivered to. The gateway's `pty.*` methods use it.",
    effect: 'relief',
    validWhen: 'healthy',
    params: {
      ...target,
      action: z
        .enum(['claim', 'advance', 'release', 'watch'])
        .describe(
          '`claim` gives the previous holder half a second to release. `watch` waits until the holder is asked to release.',
        ),
      holder: z.string().min(1).max(128),
      cursor: count
        .optional()
        .describe('For `advance` and `release`, the cursor up to which output has been delivered.'),
      ended: z
        .boolean()
        .optional()
        .describe('For `advance` and `release`, whether the exit has been delivered too.'),
      waitMs: count.default(0).describe('How long `watch` waits.'),
    },
    result: {
      held: z
        .boolean()
        .describe('Whether `holder` holds the delivery and has not been asked to release it.'),
      cursor: z.number(),
      ended: z.boolean(),
      ...withTerminal,
    },
  }),
  'terminal.visit': method({
    summary:
      "Resizes a terminal to a visitor's size for the duration of the visit. The terminal's own size is restored when the last visitor leaves or times out.",
    effect: 'relief',
    validWhen: 'healthy',
    params: {
      ...target,
      action: z
        .enum(['join', 'renew', 'leave', 'list'])
        .describe(
          'The terminal takes the size of the last visitor to `join`. `renew` has the same params, and joins only if the visit has ended.',
        ),
      visitorId: z
        .string()
        .min(1)
        .max(128)
        .optional()
        .describe('An id chosen by the visitor. Required for every action except `list`.'),
      ttlMs: positive
        .max(3_600_000)
        .default(30_000)
        .describe("The visit ends this long after the visitor's last call."),
      rows: size
        .optional()
        .describe(
          "The visitor's height. The visitor's size is ignored while another caller holds the lease.",
        ),
      cols: size.optional(),
      sshAgent: systemText
        .min(1)
        .max(4096)
        .optional()
        .describe(
          "An ssh-agent socket on the session's node. The session's `SSH_AUTH_SOCK` is pointed at it.",
        ),
      shownIn: name
        .optional()
        .describe('The id of the session in which the visitor displays the output.'),
      process: z
        .strictObject({
          pid: positive.max(2 ** 31 - 1),
          boot: z.string().max(128).optional(),
          startTicks: count.optional(),
        })
        .optional()
        .describe(
          "Identifies the visiting CLI process. If it runs on the session's node, the visit ends when it dies.",
        ),
    },
    result: {
      visitors: z.array(z.object({ visitorId: z.string(), shownIn: z.string().optional() })),
      ...withTerminal,
    },
    check: ({ action, visitorId }) =>
      action !== 'list' && visitorId === undefined
        ? `${String(action)} needs a visitorId`
        : undefined,
  }),
  'terminal.resize': method({
    summary:
      "Changes a terminal's own size, which remains after its visitors leave. An omitted dimension is unchanged.",
    effect: 'change',
    validWhen: 'open',
    needsPty: true,
    params: { ...target, rows: size.optional(), cols: size.optional() },
    result: withTerminal,
  }),
};
