// The `terminal.read` method.
import * as z from 'zod';
import { bytes } from './bytes.js';
import { count, mayBeIncomplete, method, positive, target, withTerminal } from './method.js';
import { range, STREAMS } from './session.js';

export const holdMs = count.max(60_000).optional();

export const OUTPUT_METHODS = {
  'terminal.read': method({
    summary:
      "Reads a page of a terminal's output. Reading consumes nothing. Continue from `range.end`.",
    effect: 'query',
    validWhen: 'always',
    fromReplicas: 'unreachable',
    agentParams: [
      'cursor',
      'stderrCursor',
      'end',
      'format',
      'stream',
      'maxBytes',
      'tailLines',
      'waitMs',
      'peek',
    ],
    hasSideEffects: ['holdMs'],
    params: {
      ...target,
      cursor: count.default(0),
      format: z.enum(['text', 'raw']).default('text'),
      stream: z
        .enum([...STREAMS, 'both'])
        .default('stdout')
        .describe(
          'The stream to read. `stderr` requires a session with `pty: false`. `both` interleaves the streams in the order they were written.',
        ),
      stderrCursor: count
        .optional()
        .describe('With `both`, the stderr cursor. `cursor` then applies to stdout.'),
      end: count.optional().describe('Reads as if the output ended at this cursor.'),
      maxBytes: positive
        .optional()
        .describe(
          'The most raw output to read, in bytes. `limits.read` is both the default and the maximum.',
        ),
      tailLines: positive.optional().describe('Starts at most this many lines before the end.'),
      since: count
        .optional()
        .describe(
          'Skips the output printed before this time, in ms since 1970. A line that was in progress then is included whole. `tailLines` counts what remains.',
        ),
      timestamps: z.boolean().optional().describe('Also returns when the output was printed.'),
      waitMs: count.default(0).describe('How long to wait for output if there is none to return.'),
      peek: z.boolean().optional().describe("Leaves the session's `unread` range unchanged."),
      holdMs: holdMs.describe(
        'For this long, pauses the program instead of evicting output at or after `cursor`. 0 releases the hold.',
      ),
    },
    check({ stream, cursor, stderrCursor, end }) {
      if (Number(end) < Number(cursor)) return 'end must not be before cursor';
      if (stream === 'both') return end === undefined ? undefined : 'end needs a single stream';
      return stderrCursor === undefined ? undefined : 'stderrCursor needs the stream "both"';
    },
    result: {
      text: z
        .string()
        .optional()
        .describe('Complete lines of output, as a person would have seen them.'),
      partial: z
        .string()
        .optional()
        .describe(
          'The text after `range.end`: the unfinished last line, or lines that are being redrawn.',
        ),
      data: bytes.optional().describe('With `raw`, the exact bytes.'),
      range,
      gap: range
        .optional()
        .describe('The range of output before `range` that is no longer retained.'),
      parts: z
        .array(z.object({ stream: z.enum(STREAMS), range, bytes: z.number() }))
        .optional()
        .describe(
          'With `both`, which stream each consecutive part of the result came from. `bytes` counts bytes of `data`, or of `text` in UTF-8.',
        ),
      stderrRange: range
        .optional()
        .describe('With `both`, the range read from stderr. `range` then applies to stdout.'),
      stderrGap: range.optional(),
      stderrPartial: z.string().optional(),
      times: z
        .array(z.object({ offset: z.number(), at: z.number() }))
        .optional()
        .describe(
          'With `timestamps`: the result from `offset` on was printed at `at`. `offset` counts as `bytes` does. A line of `text` has the time at which it ended. A replica has no times.',
        ),
      partialAt: z.number().optional().describe('With `timestamps`, when `partial` last changed.'),
      stderrPartialAt: z.number().optional(),
      ...withTerminal,
      ...mayBeIncomplete,
    },
  }),
};
