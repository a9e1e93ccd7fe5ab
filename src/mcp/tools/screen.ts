// The tool `screen`: what a terminal shows now.
import * as z from 'zod';
import { stateOf, stateShape, stateText } from '../results/session-update.js';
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
    row: z.number().describe("The cursor's, from 1."),
    col: z.number(),
  },
  async run({ session: name, scrollback }, call) {
    const handle = await call.project.get(name, call.signal);
    const { text, legend, cursor, rows, cols, exact, modes, offset } = await renderScreen(
      call,
      handle,
      scrollback,
    );
    // What a full-screen program printed means nothing as lines.
    const told = call.project.told(handle);
    if (modes.alternateScreen && told.fullScreen) told.cursor = offset;
    told.asking = handle.facts.activity.state === 'needs_input';
    const shown = text.slice(-MAX_LENGTH);
    const [row, col] = [cursor.row + 1, cursor.col + 1];
    return {
      lines: [
        dataText(shown),
        legend,
        shown.includes('__holdfast') &&
          'a line with __holdfast in it is how exec ran the command under it',
        !exact && 'some output was passed over, so parts may be missing',
        `${name}: ${stateText(handle.facts)}; ${rows} rows of ${cols}, cursor at row ${row}, column ${col}`,
      ],
      data: { ...stateOf(call, handle.facts), screen: shown, row, col },
    };
  },
});
