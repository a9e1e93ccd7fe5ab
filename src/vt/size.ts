// A terminal's size, and its changes within a stream of output.

export interface Size {
  rows: number;
  cols: number;
}

/** From `cursor` on, the terminal had this size. */
export interface Resize extends Size {
  cursor: number;
}
