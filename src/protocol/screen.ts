// The schemas for a terminal's screen.
import * as z from 'zod';

const color = z
  .union([z.number(), z.string()])
  .optional()
  .describe('A palette index, or `#rrggbb`. Absent for the default color.');

export const attribute = z.enum([
  ...(['bold', 'dim', 'italic', 'underline', 'blink'] as const),
  ...(['inverse', 'invisible', 'strikethrough', 'overline'] as const),
]);
export type Attribute = z.infer<typeof attribute>;

export const textStyle = z.object({
  fg: color,
  bg: color,
  attributes: z.array(attribute).optional(),
});
export type TextStyle = z.infer<typeof textStyle>;

export const run = z.object({
  text: z.string(),
  width: z.number().describe("The run's width in cells."),
  ...textStyle.shape,
});
export type Run = z.infer<typeof run>;

export const screenModes = z.object({
  alternateScreen: z.boolean(),
  applicationCursor: z.boolean(),
  applicationKeypad: z.boolean(),
  bracketedPaste: z.boolean(),
  focusEvents: z.boolean(),
  insert: z.boolean(),
  origin: z.boolean(),
  wraparound: z.boolean(),
  mouse: z.enum(['none', 'x10', 'vt200', 'drag', 'any']),
  mouseEncoding: z.enum(['default', 'sgr', 'sgr_pixels']),
});

export const screen = z.object({
  rows: z.number(),
  cols: z.number(),
  cursor: z
    .object({
      row: z.number(),
      col: z.number(),
      visible: z.boolean(),
      shape: z.enum(['block', 'underline', 'bar']),
    })
    .describe("The cursor's position, counted from 0 at the top left of the visible rows."),
  modes: screenModes,
  title: z.string().describe('The window title that the program set.'),
  offset: z.number().describe('The output cursor up to which the screen has been rendered.'),
  exact: z
    .boolean()
    .describe('False if some output was skipped and the screen has not been cleared since.'),
  scrollback: z
    .number()
    .describe('How many of the returned rows are scrollback, above the visible rows.'),
  text: z.string().optional().describe('The rows, without trailing spaces, joined by `\\n`.'),
  cells: z
    .array(z.array(run))
    .optional()
    .describe('For each row, its runs of text with the same style.'),
  ansi: z
    .string()
    .optional()
    .describe("Escape sequences that restore the screen's contents and modes in a real terminal."),
});
export type Screen = z.infer<typeof screen>;
