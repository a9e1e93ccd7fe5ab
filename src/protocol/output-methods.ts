// The row of the table for reading a terminal's output.
import * as z from 'zod';
import { bytes } from './bytes.js';
import { count, fromCopies, method, positive, target, withTerminal } from './method.js';
import { range, STREAMS } from './session.js';

export const holdMs = count.max(60_000).optional();

export const OUTPUT_METHODS = {
  'terminal.read': method({
    summary: 'Reads a page of output. Nothing is consumed; the next cursor is `range.end`.',
    effect: 'query',
    meddles: ['holdMs'],
    params: {
      ...target,
      cursor: count.default(0),
      format: z.enum(['text', 'raw']).default('text'),
      stream: z.enum(STREAMS).default('stdout').describe('`stderr` needs `pty: false`.'),
      maxBytes: positive.optional().describe('Of raw output. At most, and by default, one read.'),
      tailLines: positive.optional().describe('Start at most this many lines before the end.'),
      waitMs: count.default(0).describe('How long to wait if `range` would be empty.'),
      peek: z.boolean().optional().describe("Leave the session's `unread` as it is."),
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
      ...withTerminal,
      ...fromCopies,
    },
  }),
};
