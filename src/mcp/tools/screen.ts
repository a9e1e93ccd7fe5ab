// The `screen` tool: returns what a terminal currently shows.
import * as z from 'zod';
import { stateOf, stateShape, stateText } from '../results/session-state.js';
import { dataText } from '../results/report.js';
import { renderScreen } from '../results/render-screen.js';
import { READ_ONLY, session, tool } from '../tool.js';

const MAX_LENGTH = 32 << 10;

export const screen = tool({
  title: "Look at a session's screen",
  description:
    'Returns what the terminal shows, with highlighted text in «». For vim, top, menus and other full-screen programs.',
  annotations: READ_ONLY,
  input: {
    session,
    scrollback: z.number().int().min(0).max(1000).default(0).describe('Rows from above the screen'),
  },
  output: {
    ...stateShape,
    screen: z.string(),
    row: z.number().describe('Cursor row, from 1.'),
    col: z.number(),
  },
  async run({ session: name, scrollback }, call) {
    const handle = await call.project.terminal(name, call.signal);
    const { text, legend, cursor, rows, cols, exact, modes, offset } = await renderScreen(
      call,
      handle,
      scrollback,
    );
    // A full-screen program's output is meaningless as lines, so the screen counts as reporting it.
    const reported = call.project.reported(handle);
    if (modes.alternateScreen && reported.fullScreen) reported.cursor = offset;
    reported.awaitsInput = handle.facts.activity.state === 'needs_input';
    const shown = text.slice(-MAX_LENGTH);
    const [row, col] = [cursor.row + 1, cursor.col + 1];
    return {
      lines: [
        dataText(shown),
        legend,
        shown.includes('__holdfast') &&
          'a line with __holdfast in it is how exec ran the command under it',
        !exact && 'some output was skipped, so parts may be missing',
        `${name}: ${stateText(handle.facts)}; ${rows} rows of ${cols}, cursor at row ${row}, column ${col}`,
      ],
      data: { ...stateOf(call, handle.facts), screen: shown, row, col },
    };
  },
});
