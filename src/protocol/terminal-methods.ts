// The rows of the table for `terminal.*`.
import * as z from 'zod';
import { DEFAULT_TIMEOUT_MS } from './defaults.js';
import { count, creationParams, method, target, withSession } from './method.js';
import { exitStatus, range, STREAMS } from './session.js';
import { SIGNAL_NAMES } from './signals.js';

const size = z.number().int().min(1).max(65_535);
const duration = z.number().int().min(1);
const timeoutMs = count
  .default(DEFAULT_TIMEOUT_MS)
  .describe('A timeout is an outcome, not an error.');

const holdMs = count.max(60_000).optional();

/** Text that goes to `exec` as a C string. */
const systemText = z.string().refine((text) => !text.includes('\0'), 'must not hold a NUL byte');

export const bytes = z.custom<Uint8Array>((value) => value instanceof Uint8Array);

export const bytesParam = z.union(
  [bytes, z.base64().transform((text): Uint8Array => Buffer.from(text, 'base64'))],
  'must be bytes: bin in MessagePack, base64 in JSON',
);

export const condition = z.discriminatedUnion('kind', [
  z.strictObject({ kind: z.literal('started') }).describe('The process has started.'),
  z.strictObject({ kind: z.literal('exit') }).describe('It has ended.'),
  z
    .strictObject({ kind: z.literal('quiet'), durationMs: duration })
    .describe('Nothing was printed or written for that long.'),
  z
    .strictObject({
      kind: z.literal('match'),
      pattern: z.string().min(1, 'must not be empty'),
      regex: z.boolean().optional(),
    })
    .describe("The output's text holds the pattern. The echo of typed text does not count."),
]);
export type Condition = z.infer<typeof condition>;

export const until = z.preprocess(
  (given: Condition | Condition[]) => (Array.isArray(given) ? given : [given]),
  z.array(condition).min(1).max(16),
);

export const outcome = z.object({
  kind: z.enum(['started', 'condition_met', 'exited', 'signal', 'lost', 'cancelled', 'timeout']),
  index: z.number().optional().describe('Which condition was met.'),
  match: z.string().optional().describe('The text that matched.'),
  cursor: z.number().optional().describe('Just past the match.'),
  ...exitStatus,
  from: z.number().optional().describe('After a timeout: give it to the next wait.'),
});
export type Outcome = z.infer<typeof outcome>;

export const INPUT_PARAMS = ['text', 'paste', 'keys', 'controls', 'data', 'eof'] as const;

export const TERMINAL_METHODS = {
  'terminal.start': method({
    summary: 'Starts a program, a command or an interactive shell.',
    effect: 'create',
    params: {
      argv: z.array(systemText).min(1).max(16_384).optional().describe('Run directly.'),
      command: systemText.optional().describe('Run by the shell.'),
      shell: systemText.min(1).max(4096).optional().describe('By default bash, else sh.'),
      profile: z
        .enum(['user', 'clean'])
        .default('user')
        .describe('Whether the shell reads its login files.'),
      cwd: systemText.min(1).max(4096).optional().describe('By default the home folder.'),
      env: z
        .record(systemText.regex(/^[^=]+$/), systemText)
        .optional()
        .describe('Wins over the base environment and the login files.'),
      umask: count.max(0o777).optional().describe("By default the supervisor's."),
      pty: z.boolean().default(true).describe('False gives the program pipes.'),
      rows: size.optional(),
      cols: size.optional(),
      idleTimeoutMs: duration
        .optional()
        .describe('Close it after so long with no input or output.'),
      maxRuntimeMs: duration.optional().describe('Close it so long after its start.'),
      holdMs: holdMs.describe("As `terminal.read`'s, from the first byte of each stream."),
      until: until.optional().describe('By default `started`.'),
      timeoutMs,
      ...creationParams,
    },
    result: { outcome, ...withSession },
    check: ({ argv, command, shell }) =>
      argv !== undefined && (command ?? shell) !== undefined
        ? 'argv runs a program directly, so it cannot go with command or shell'
        : undefined,
  }),
  'terminal.read': method({
    summary: 'Reads a page of output. Nothing is consumed; the next cursor is `range.end`.',
    effect: 'query',
    params: {
      ...target,
      cursor: count.default(0),
      format: z.enum(['text', 'raw']).default('text'),
      stream: z.enum(STREAMS).default('stdout').describe('`stderr` needs `pty: false`.'),
      maxBytes: duration.optional().describe('Of raw output. At most, and by default, one read.'),
      tailLines: duration.optional().describe('Start at most this many lines before the end.'),
      waitMs: count.default(0).describe('How long to wait if `range` would be empty.'),
      holdMs: holdMs.describe(
        'For so long, pause the program sooner than evict output from `cursor` on. 0 lets go.',
      ),
    },
    result: {
      text: z.string().optional().describe('Whole lines, as a person would have seen them.'),
      partial: z.string().optional().describe('The unfinished last line, past `range.end`.'),
      data: bytes.optional().describe('With `raw`: the exact bytes.'),
      range,
      gap: range.optional().describe('Output before `range` that is no longer kept.'),
      ...withSession,
    },
  }),
  'terminal.write': method({
    summary: 'Queues input, in order. Give one of the first six params, or `enter` alone.',
    effect: 'change',
    params: {
      ...target,
      text: z.string().optional().describe('Typed as it is.'),
      paste: z.string().optional().describe('Bracketed, if the program asked for that.'),
      keys: z.array(z.string().max(64)).optional().describe('Names, as `enter` or `ctrl+c`.'),
      controls: z.array(z.string().max(1)).optional().describe('Letters: `["c"]` is Ctrl-C.'),
      data: bytesParam.optional(),
      eof: z.literal(true).optional().describe('Closes a pipe; types Ctrl-D in a terminal.'),
      enter: z.boolean().optional().describe('Sends Enter separately afterwards.'),
      until: until.optional(),
      timeoutMs,
    },
    result: { acceptedBytes: z.number(), outcome: outcome.optional(), ...withSession },
    check(params) {
      const given = INPUT_PARAMS.filter((key) => params[key] !== undefined);
      if (params.eof && params.enter) return 'enter cannot follow eof';
      if (given.length === 1 || (given.length === 0 && params.enter)) return undefined;
      return `give exactly one of ${INPUT_PARAMS.join(', ')}`;
    },
  }),
  'terminal.wait': method({
    summary: 'Waits until the first of its conditions is met, or the process ends.',
    effect: 'query',
    params: {
      ...target,
      until,
      timeoutMs,
      from: count.optional().describe('Where `match` looks from. By default the last write, or 0.'),
    },
    result: { outcome, ...withSession },
  }),
  'terminal.resize': method({
    summary: "Changes a terminal's size. An omitted size stays.",
    effect: 'change',
    params: { ...target, rows: size.optional(), cols: size.optional() },
    result: withSession,
  }),
  'terminal.signal': method({
    summary: 'Signals the foreground job, ahead of queued input. `interrupt` discards that input.',
    effect: 'relief',
    params: { ...target, signal: z.enum(SIGNAL_NAMES) },
    result: withSession,
  }),
};
