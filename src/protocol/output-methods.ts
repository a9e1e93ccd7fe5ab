// The row of the table for reading a terminal's output.
import * as z from 'zod';
import { bytes } from './bytes.js';
import { count, mayBeIncomplete, method, positive, target, withTerminal } from './method.js';
import { range, STREAMS } from './session.js';

export const holdMs = count.max(60_000).optional();

export const OUTPUT_METHODS = {
  'terminal.read': method({
    summary: 'Reads a page of output. Nothing is consumed; the next cursor is `range.end`.',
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
        .describe('`stderr` needs `pty: false`. `both` is in the order in which they came.'),
      stderrCursor: count.optional().describe('With `both`, where `cursor` is that of stdout.'),
      end: count.optional().describe('Read as if the output had come only so far.'),
      maxBytes: positive.optional().describe('Of raw output. At most, and by default, one read.'),
      tailLines: positive.optional().describe('Start at most this many lines before the end.'),
      waitMs: count.default(0).describe('How long to wait if `range` would be empty.'),
      peek: z.boolean().optional().describe("Leave the session's `unread` as it is."),
      holdMs: holdMs.describe(
        'For so long, pause the program sooner than evict output from `cursor` on. 0 lets go.',
      ),
    },
    check({ stream, cursor, stderrCursor, end }) {
      if (Number(end) < Number(cursor)) return 'end must not be before cursor';
      if (stream === 'both') return end === undefined ? undefined : 'end needs a single stream';
      return stderrCursor === undefined ? undefined : 'stderrCursor needs the stream "both"';
    },
    result: {
      text: z.string().optional().describe('Whole lines, as a person would have seen them.'),
      partial: z
        .string()
        .optional()
        .describe(
          'Past `range.end`: the unfinished last line, or the lines that are being redrawn.',
        ),
      data: bytes.optional().describe('With `raw`: the exact bytes.'),
      range,
      gap: range.optional().describe('Output before `range` that is no longer kept.'),
      parts: z
        .array(z.object({ stream: z.enum(STREAMS), range, bytes: z.number() }))
        .optional()
        .describe(
          'With `both`: how many bytes of `data`, or of `text` in UTF-8, are whose, in order.',
        ),
      stderrRange: range.optional().describe('With `both`, where `range` is that of stdout.'),
      stderrGap: range.optional(),
      stderrPartial: z.string().optional(),
      ...withTerminal,
      ...mayBeIncomplete,
    },
  }),
};
