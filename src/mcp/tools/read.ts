// The `read` tool: returns a page of output, by default the output not yet reported to the client.
import * as z from 'zod';
import { createUndo } from '../project/client-memory.js';
import { stateOf, stateShape, stateText } from '../results/session-state.js';
import { dataText } from '../results/report.js';
import { READ_ONLY, maxBytes, session, tool } from '../tool.js';

export const read = tool({
  title: "Read a session's output",
  description:
    'Returns output that no call has returned yet, or from cursor (0 is the start), or the last tailLines. It does not wait.',
  annotations: READ_ONLY,
  input: {
    session,
    cursor: z.number().int().min(0).optional(),
    tailLines: z.number().int().min(1).optional(),
    maxBytes,
  },
  output: {
    ...stateShape,
    output: z.string(),
    cursor: z.number().describe('Where this page ends.'),
    more: z.boolean().describe('There is output past it.'),
  },
  async run({ session: name, cursor: requestedCursor, tailLines, maxBytes: budget }, call) {
    const handle = await call.project.terminal(name, call.signal);
    const reported = call.project.reported(handle);
    const from = requestedCursor ?? (tailLines ? 0 : reported.cursor);
    // With pipes, stderr is interleaved with stdout. It continues from the last read, or from the
    // start.
    const stderrCursor = requestedCursor === 0 || tailLines ? 0 : (reported.stderrCursor ?? 0);
    const streams = handle.facts.pty ? {} : ({ stream: 'both', stderrCursor } as const);
    const {
      text = '',
      partial = '',
      range,
      gap,
      stderrRange,
      stderrPartial = '',
      session: facts,
    } = await handle.read({ cursor: from, tailLines, maxBytes: budget, ...streams }, call);
    const isWhole = !stderrRange && facts.cursor - range.start < budget;
    const cursor = partial || isWhole ? facts.cursor : range.end;
    const before = { ...reported };
    const skipped = tailLines && reported.cursor < range.start ? reported.cursor : undefined;
    if (tailLines || from <= reported.cursor) reported.cursor = Math.max(reported.cursor, cursor);
    if (stderrRange) reported.stderrCursor = stderrPartial ? facts.stderrCursor : stderrRange.end;
    reported.awaitsInput = facts.activity.state === 'needs_input';
    call.onCancel(createUndo(reported, before));
    const output = text + partial + stderrPartial;
    const rest = facts.cursor - cursor + (facts.stderrCursor ?? 0) - (reported.stderrCursor ?? 0);
    const more = rest > 0;
    return {
      lines: [
        gap && `... ${gap.end - gap.start} bytes are no longer kept ...`,
        skipped !== undefined &&
          `${range.start - skipped} bytes before this were never returned: read with cursor ${skipped}`,
        dataText(output),
        !output && !more && 'no new output',
        !output && !more && cursor > 0 && 'tailLines shows the last',
        more && `${rest} more bytes: read with cursor ${cursor}`,
        `${name}: ${stateText(facts)}`,
      ],
      data: { ...stateOf(call, facts), output, cursor, more },
    };
  },
});
