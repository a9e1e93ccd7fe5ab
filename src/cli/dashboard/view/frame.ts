// Describes one frame of the dashboard. All of its text is already safe to print, and only a panel's
// lines contain styles.

export type Colour = 'yellow' | 'red' | 'green' | 'cyan' | 'gray';

export type KeyHint = [key: string, meaning: string];

export interface Cell {
  text: string;
  width: number;
  colour?: Colour;
  bold?: boolean;
}

export interface Panel {
  title: string;
  /** Follows the title, dimmed. */
  subtitle?: string;
  /** Shown at the right end of the top border. */
  note?: string;
  colour?: Colour;
  lines: string[];
}

export interface Frame {
  cols: number;
  coloured: boolean;
  header: { summary: string; needs?: string; place: string };
  headings?: Cell[];
  rows: { cells: Cell[]; selected: boolean }[];
  /** The height includes the borders. */
  panel?: Panel & { height: number };
  /** Empty lines above the status, where no panel fills the space. */
  gap: number;
  statuses: { text: string; colour?: Colour }[];
  keys: KeyHint[];
}

/** Returns the window's lines. */
export type DrawFrame = (frame: Frame) => string[];
