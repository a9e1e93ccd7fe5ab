// The `terminal.*` methods that inspect a terminal: its screen, commands, monitors and past output.
import * as z from 'zod';
import { pattern } from './conditions.js';
import { count, method, positive, target, withTerminal } from './method.js';
import { monitorDefinition, monitorFacts } from './monitor.js';
import { screen, textStyle } from './screen.js';
import { caller } from './caller.js';
import { monitorEvent, range, STREAMS } from './session.js';

export const commandFacts = z.object({
  commandId: z.string(),
  command: z
    .string()
    .describe(
      'The command line, truncated to 1,024 characters. Empty if the shell keeps it private.',
    ),
  caller: caller
    .optional()
    .describe('Who ran the command with `terminal.exec`. Absent if it was typed.'),
  status: z.enum(['running', 'finished', 'stopped', 'unknown']),
  exitCode: z.number().optional(),
  range: range.describe("The cursor range of the command's output."),
  cwd: z.string().optional().describe("The shell's working directory after the command."),
  startedAt: z.number(),
  durationMs: z.number(),
});
export type CommandFacts = z.infer<typeof commandFacts>;

export const outputPosition = z.object({
  stdout: count.describe('A cursor in stdout, which is the only stream of a terminal.'),
  stderr: count.describe('A cursor in stderr. Always 0 for a terminal.'),
});
export type OutputPosition = z.infer<typeof outputPosition>;

const outputRange = z.object({ start: outputPosition, end: outputPosition });

export const outputLine = z.object({
  stream: z.enum(STREAMS),
  cursor: z
    .number()
    .describe('Where the line starts in its stream. Lines that were redrawn together share one.'),
  text: z
    .string()
    .describe(
      'The line, with its newline if it has one. A line over 64 KiB comes in several parts.',
    ),
  runs: z
    .array(z.object({ length: z.number(), ...textStyle.shape }))
    .optional()
    .describe(
      'The styles of consecutive pieces of `text`, with `length` in UTF-16 units. The rest has the default style.',
    ),
});
export type OutputLine = z.infer<typeof outputLine>;

export const searchMatch = z.object({
  line: z.string().describe('The matching line, truncated to 1,024 characters around the match.'),
  span: z
    .object({ start: z.number(), end: z.number() })
    .optional()
    .describe('With `both`, the first match in `line`, in UTF-16 units.'),
  stream: z.enum(STREAMS).optional().describe('With `both`, the stream that the line is in.'),
  cursor: z.number().describe('The cursor at which the line starts in its stream.'),
  position: outputPosition
    .optional()
    .describe('With `both`, the position before the line, for `terminal.lines`.'),
  before: z.array(z.string()).optional(),
  after: z.array(z.string()).optional(),
});
export type SearchMatch = z.infer<typeof searchMatch>;

const gap = range
  .optional()
  .describe('The range of output that was skipped because it is no longer retained.');

export const INSPECTION_METHODS = {
  'terminal.screen': method({
    summary: "Returns the terminal's screen. It reflects all output stored before the call.",
    effect: 'query',
    validWhen: 'notQuarantined',
    needsPty: true,
    agentParams: ['format', 'scrollback', 'page'],
    params: {
      ...target,
      format: z.enum(['text', 'cells', 'ansi']).default('text'),
      scrollback: count
        .default(0)
        .describe('How many rows of scrollback to include. 1,000 are kept.'),
      page: z
        .string()
        .max(128)
        .optional()
        .describe(
          "Pages a screen that is too large for one reply. Pass `first`, and then each result's `nextPage`.",
        ),
    },
    result: {
      screen,
      part: z
        .string()
        .optional()
        .describe(
          "With `page`, one part of the screen's contents. Concatenate the parts to get `text`, `ansi`, or `cells` as JSON.",
        ),
      nextPage: z.string().optional(),
      ...withTerminal,
    },
  }),
  'terminal.monitor': method({
    summary:
      'Adds or changes a monitor: a condition that is watched in the background. Its events are pushed and stored.',
    effect: 'change',
    validWhen: 'running',
    agentParams: ['action', 'monitorId', 'definition'],
    params: {
      ...target,
      action: z.enum(['add', 'update', 'pause', 'resume', 'remove']),
      monitorId: z
        .string()
        .min(1)
        .max(64)
        .optional()
        .describe('The monitor to change. Required for every action except `add`.'),
      definition: monitorDefinition
        .optional()
        .describe('What to watch. Required for `add` and `update`.'),
    },
    result: { monitorId: z.string(), ...withTerminal },
    check({ action, monitorId, definition }) {
      const needs = (param: string, needed: boolean, value: unknown): string | undefined =>
        needed === (value !== undefined)
          ? undefined
          : `${String(action)} ${needed ? 'needs a' : 'takes no'} ${param}`;
      return (
        needs('monitorId', action !== 'add', monitorId) ??
        needs('definition', action === 'add' || action === 'update', definition)
      );
    },
  }),
  'terminal.inspect': method({
    summary:
      "Returns a terminal's foreground job, recent shell commands, monitors and monitor events.",
    effect: 'query',
    validWhen: 'healthy',
    agentParams: ['afterEventId', 'acknowledgeEventId', 'maxEvents', 'waitMs'],
    hasSideEffects: ['acknowledgeEventId'],
    params: {
      ...target,
      afterEventId: count.default(0),
      acknowledgeEventId: count
        .optional()
        .describe('Discards the monitor events up to and including this id.'),
      maxEvents: count.max(1024).default(256),
      waitMs: count.default(0).describe('How long to wait if there is no event to return.'),
    },
    result: {
      foreground: z
        .object({ pid: z.number(), command: z.string(), cwd: z.string().optional() })
        .nullable()
        .describe("The foreground job's first process."),
      commands: z.array(commandFacts).describe("The shell's last 100 commands, oldest first."),
      monitors: z.array(monitorFacts),
      events: z.array(monitorEvent).describe('The unacknowledged monitor events, oldest first.'),
      eventGapThrough: z
        .number()
        .describe('The id of the last event that was dropped to make room, or 0.'),
      nextEventId: z.number().describe('The id that the next event will get.'),
      ...withTerminal,
    },
  }),
  'terminal.search': method({
    summary: "Searches a terminal's output for lines that contain a pattern.",
    effect: 'query',
    validWhen: 'always',
    slow: true,
    abortable: true,
    agentParams: [
      'pattern',
      'regex',
      'ignoreCase',
      'context',
      'limit',
      'from',
      'stderrFrom',
      'stream',
    ],
    params: {
      ...target,
      pattern,
      regex: z.boolean().default(false),
      ignoreCase: z.boolean().default(false),
      context: count
        .max(20)
        .default(0)
        .describe('How many lines to return before and after each match.'),
      limit: positive.max(1000).default(100),
      from: count.default(0),
      stderrFrom: count
        .optional()
        .describe('With `both`, the stderr cursor. `from` then applies to stdout.'),
      stream: z
        .enum([...STREAMS, 'both'])
        .default('stdout')
        .describe(
          'The stream to search. `stderr` requires a session with `pty: false`. `both` searches the lines of both in the order they were written.',
        ),
    },
    check: ({ stream, stderrFrom }) =>
      stream === 'both' || stderrFrom === undefined
        ? undefined
        : 'stderrFrom needs the stream "both"',
    result: {
      matches: z.array(searchMatch),
      nextFrom: z
        .number()
        .optional()
        .describe('Set if output remains to be searched. Pass it as `from` to continue.'),
      nextStderrFrom: z
        .number()
        .optional()
        .describe('With `both`, set along with `nextFrom`. Pass it as `stderrFrom`.'),
      gap,
      stderrGap: range.optional(),
      ...withTerminal,
    },
  }),
  'terminal.lines': method({
    summary:
      'Returns the lines around any place in the output, with their colors, and with stdout and stderr in order.',
    effect: 'query',
    validWhen: 'always',
    slow: true,
    abortable: true,
    params: {
      ...target,
      at: outputPosition
        .optional()
        .describe(
          "A position between lines, from a match or from a result's `range`. Default: the end of the output.",
        ),
      offset: count
        .optional()
        .describe('Instead of `at`: the line that was being printed after this many bytes.'),
      before: count.max(1000).default(0).describe('About how many lines to return before it.'),
      after: count.max(1000).default(0).describe('About how many lines to return after it.'),
    },
    check: ({ at, offset }) =>
      at === undefined || offset === undefined ? undefined : 'pass either at or offset',
    result: {
      lines: z.array(outputLine).describe('There are fewer than requested if they are long.'),
      unfinished: z
        .array(outputLine)
        .describe('With `atEnd`, the lines after `range.end`, which may still change.'),
      range: outputRange.describe('The positions before and after `lines`.'),
      retained: outputRange.describe('The positions before and after all retained output.'),
      atEnd: z.boolean().describe('The result covers the output up to `retained.end`.'),
      ...withTerminal,
    },
  }),
  'terminal.recording': method({
    summary: "Returns a terminal's output as an asciicast v2 recording, with timing and resizes.",
    effect: 'query',
    validWhen: 'always',
    slow: true,
    abortable: true,
    params: {
      ...target,
      page: z
        .string()
        .max(128)
        .optional()
        .describe('The `nextPage` of the previous call. The other params are then ignored.'),
      stream: z
        .enum(['stdout', 'both'])
        .default('stdout')
        .describe('`both` includes the stderr of a session with pipes.'),
      from: outputPosition.optional().describe('Where the recording starts.'),
      to: outputPosition.optional().describe('Where the recording ends.'),
    },
    result: {
      recording: z
        .string()
        .describe('Whole lines of the recording. Concatenate the pages to get one file.'),
      nextPage: z.string().optional(),
      gap,
      stderrGap: range.optional(),
      ...withTerminal,
    },
  }),
};
