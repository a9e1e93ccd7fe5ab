// The tool `read`: a page of output, by default what the client has not been shown.
import * as z from 'zod';
import { createUndo } from '../project/client-memory.js';
import { stateOf, stateShape, stateText } from '../results/session-update.js';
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
  async run({ session: name, cursor: asked, tailLines, maxBytes: budget }, call) {
    const handle = await call.project.get(name, call.signal);
    const told = call.project.told(handle);
    const from = asked ?? (tailLines ? 0 : told.cursor);
    // With pipes, stderr comes in its place among the lines. It goes on from the last read, or from the start.
    const stderrCursor = asked === 0 || tailLines ? 0 : (told.stderrCursor ?? 0);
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
    const before = { ...told };
    const skipped = tailLines && told.cursor < range.start ? told.cursor : undefined;
    if (tailLines || from <= told.cursor) told.cursor = Math.max(told.cursor, cursor);
    if (stderrRange) told.stderrCursor = stderrPartial ? facts.stderrCursor : stderrRange.end;
    told.asking = facts.activity.state === 'needs_input';
    call.ifCancelled(createUndo(told, before));
    const output = text + partial + stderrPartial;
    const rest = facts.cursor - cursor + (facts.stderrCursor ?? 0) - (told.stderrCursor ?? 0);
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
