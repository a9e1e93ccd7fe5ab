// The tool `read`: a page of output, by default what the client has not been shown.
import * as z from 'zod';
import { stateOf, stateShape, stateText } from '../news.js';
import { lines, LOOKS, maxBytes, session, tool } from '../tool.js';

export const read = tool({
  title: "Read a session's output",
  description:
    'Returns the output that no call has returned yet, oldest first. Give cursor to read from any earlier place (0 is the start), ' +
    'or tailLines for the end. To wait for output, use wait. For a full-screen program, use screen.',
  annotations: LOOKS,
  input: {
    session,
    cursor: z.number().int().min(0).optional().describe('A position that another result gave.'),
    tailLines: z.number().int().min(1).optional().describe('Only the last so many lines.'),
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
    const {
      text = '',
      partial = '',
      range,
      gap,
      session: facts,
    } = await handle.read({ cursor: from, tailLines, maxBytes: budget }, call);
    const cursor = partial || facts.cursor - range.start < budget ? facts.cursor : range.end;
    const skipped = tailLines && told.cursor < range.start ? told.cursor : undefined;
    if (tailLines || from <= told.cursor) told.cursor = Math.max(told.cursor, cursor);
    told.asking = facts.activity.state === 'needs_input';
    const [output, more] = [text + partial, cursor < facts.cursor];
    return {
      text: lines(
        gap && `[... ${gap.end - gap.start} bytes are no longer kept ...]`,
        skipped !== undefined &&
          `[${range.start - skipped} bytes before this were never returned: read with cursor ${skipped}]`,
        output || (!more && '[no new output]' + (cursor > 0 ? ' (tailLines shows the last)' : '')),
        more && `[${facts.cursor - cursor} more bytes: read with cursor ${cursor}]`,
        `[${name}: ${stateText(facts)}]`,
      ),
      data: { ...stateOf(call, facts), output, cursor, more },
    };
  },
});
