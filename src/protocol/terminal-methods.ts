// The rows of the table for the `terminal.*` methods that start and drive a terminal.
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
      argv: z.array(systemText).min(1).max(16_384).optional().describe('Run directly.'),
      command: systemText.optional().describe('Run by the shell.'),
      shell: systemText
        .min(1)
        .max(4096)
        .optional()
        .describe(
          'By default bash, else sh. An interactive session prefers zsh to a bash before 4.4.',
        ),
      profile: z
        .enum(['user', 'clean'])
        .default('user')
        .describe('Whether the shell reads its login files.'),
      cwd: directory,
      env: environment.optional().describe('Wins over the base environment and the login files.'),
      callerEnv,
      onlyEnv: z
        .boolean()
        .optional()
        .describe('Removes the variables that login files export and `env` lacks.'),
      keepEnvironment: z
        .boolean()
        .optional()
        .describe('Has an interactive shell report its variables, for `terminal.environment`.'),
      umask: count.max(0o777).optional().describe("By default the supervisor's."),
      pty: z.boolean().default(true).describe('False gives the program pipes.'),
      rows: size.optional(),
      cols: size.optional(),
      idleTimeoutMs: positive
        .optional()
        .describe('Close it after so long with no input or output.'),
      maxRuntimeMs: positive.optional().describe('Close it so long after its start.'),
      holdMs: holdMs.describe("As `terminal.read`'s, from the first byte of each stream."),
      monitors: z
        .array(monitorDefinition)
        .max(1024)
        .optional()
        .describe('They watch from the first byte, as `mon_1`, `mon_2` and so on.'),
      until: until.optional().describe('By default `started`.'),
      timeoutMs,
      ...creationParams,
    },
    result: { outcome, ...withTerminal },
    check: ({ argv, command, shell, ...place }) =>
      argv !== undefined && (command ?? shell) !== undefined
        ? 'argv runs a program directly, so it cannot go with command or shell'
        : checkStartLocation(place),
  }),
  'terminal.write': method({
    summary: 'Queues input, in order. Give one of the first six params, or `enter` alone.',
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
      'secret',
    ],
    params: {
      ...target,
      text: z.string().optional().describe('Typed as it is.'),
      paste: z.string().optional().describe('Bracketed, if the program asked for that.'),
      keys: z.array(z.string().max(64)).optional().describe('Names, as `enter` or `ctrl+c`.'),
      controls: z.array(z.string().max(1)).optional().describe('Letters: `["c"]` is Ctrl-C.'),
      data: bytesParam.optional(),
      eof: z.literal(true).optional().describe('Closes a pipe; types Ctrl-D in a terminal.'),
      enter: z
        .boolean()
        .optional()
        .describe('Sends Enter afterwards, so that it is not taken for part of a paste.'),
      newlineIsEnter: z
        .boolean()
        .optional()
        .describe(
          'A line feed that ends `text` is sent as Enter to a program that may tell them apart.',
        ),
      secret: z
        .boolean()
        .optional()
        .describe('Only for a program that reads a password. It is stored nowhere.'),
      force: z.boolean().optional().describe('Allows a `secret` in raw mode, as through `ssh`.'),
      answering: count
        .optional()
        .describe(
          'The `cursor`, plus any `stderrCursor`, at which a question was seen. It is `terminal_busy` unless the program still waits there.',
        ),
      until: until.optional(),
      timeoutMs,
    },
    result: { acceptedBytes: z.number(), outcome: outcome.optional(), ...withTerminal },
    check(params) {
      const given = INPUT_PARAMS.filter((key) => params[key] !== undefined);
      if (params.eof && params.enter) return 'enter cannot follow eof';
      if (params.force && !params.secret) return 'force goes only with secret';
      if (given.length === 1 || (given.length === 0 && params.enter)) return undefined;
      return `give exactly one of ${INPUT_PARAMS.join(', ')}`;
    },
  }),
  'terminal.wait': method({
    summary: 'Waits until the first of its conditions is met, or the process ends.',
    effect: 'query',
    validWhen: 'notQuarantined',
    afterWrites: true,
    fromReplicas: 'forgotten',
    agentParams: ['until', 'timeoutMs', 'from'],
    params: {
      ...target,
      until,
      timeoutMs,
      from: count.optional().describe('Where `match` looks from. By default the last write, or 0.'),
    },
    result: { outcome, ...withTerminal },
  }),
  'terminal.lease': method({
    summary: 'Takes, renews or gives up the sole right to write, exec and resize.',
    effect: 'change',
    validWhen: 'running',
    afterWrites: true,
    params: {
      ...target,
      action: z.enum(['acquire', 'release', 'revoke']),
      ttlMs: positive.max(86_400_000).default(30_000).describe('For `acquire`, which also renews.'),
    },
    result: withTerminal,
  }),
  'terminal.delivery': method({
    summary:
      "Keeps track of the one consumer that the output is delivered to, as the gateway's `pty.*` methods do.",
    effect: 'relief',
    validWhen: 'healthy',
    params: {
      ...target,
      action: z
        .enum(['claim', 'advance', 'release', 'watch'])
        .describe(
          'A claim gives the last holder half a second to release. `watch` waits to be asked to.',
        ),
      holder: z.string().min(1).max(128),
      cursor: count.optional().describe('For `advance` and `release`: how far delivery has come.'),
      ended: z.boolean().optional().describe('Likewise: the exit has been delivered too.'),
      waitMs: count.default(0).describe('For `watch`.'),
    },
    result: {
      held: z.boolean().describe('`holder` has it, and has not been asked to release it.'),
      cursor: z.number(),
      ended: z.boolean(),
      ...withTerminal,
    },
  }),
  'terminal.visit': method({
    summary:
      'Gives a terminal your size for as long as you look in. Its own size comes back when its last visitor has left or timed out.',
    effect: 'relief',
    validWhen: 'healthy',
    params: {
      ...target,
      action: z
        .enum(['join', 'renew', 'leave', 'list'])
        .describe(
          'The latest to `join` has its size. `renew` takes the same params, and joins only if the visit has ended.',
        ),
      visitorId: z
        .string()
        .min(1)
        .max(128)
        .optional()
        .describe('Your own choice. For all but `list`.'),
      ttlMs: positive
        .max(3_600_000)
        .default(30_000)
        .describe('It ends so long after the last call.'),
      rows: size.optional().describe('The size is ignored while another caller holds the lease.'),
      cols: size.optional(),
      sshAgent: systemText
        .min(1)
        .max(4096)
        .optional()
        .describe("A socket on the session's node, for its `SSH_AUTH_SOCK` to lead to."),
      shownIn: name
        .optional()
        .describe('The id of the session in which the visitor shows the output.'),
      process: z
        .strictObject({
          pid: positive.max(2 ** 31 - 1),
          boot: z.string().max(128).optional(),
          startTicks: count.optional(),
        })
        .optional()
        .describe("The CLI's own process. On the session's node, its death ends the visit."),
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
    summary: "Changes a terminal's own size, which outlasts its visitors. An omitted size stays.",
    effect: 'change',
    validWhen: 'open',
    needsPty: true,
    params: { ...target, rows: size.optional(), cols: size.optional() },
    result: withTerminal,
  }),
};
