// The entry point of the dashboard's own bundle, which turns a frame into lines with Ink. Ink's own
// screen updates are not used, as they erase the terminal's scrollback when they fill the window.
import { renderToString } from 'ink';
import { createElement, type FunctionComponent } from 'react';
import type { DrawFrame } from './frame.js';
import { Coloured, Header, KeyBar, PanelParts, Row, Status } from './parts.js';

/** The last frame's lines, by what they were drawn from. Most lines of the next frame are the same. */
let drawn = new Map<string, string>();

export const drawFrame: DrawFrame = (frame) => {
  const { cols, coloured, header, headings, rows, panel, gap, statuses, keys } = frame;
  const earlier = drawn;
  drawn = new Map();
  const draw = <Props extends object>(part: FunctionComponent<Props>, props: Props): string => {
    const key = JSON.stringify([part.name, cols, coloured, props]);
    const element = <Coloured value={coloured}>{createElement(part, props)}</Coloured>;
    const line =
      drawn.get(key) ??
      earlier.get(key) ??
      renderToString(element, { columns: cols }).replace(/\n.*/s, '');
    drawn.set(key, line);
    return line;
  };
  const { Top, Line, Bottom } = PanelParts;
  const colour = panel?.colour;
  return [
    draw(Header, header),
    ...(headings ? [draw(Row, { cells: headings })] : []),
    ...rows.map((row) => draw(Row, row)),
    ...(panel
      ? [
          draw(Top, { ...panel, lines: [], cols }),
          ...Array.from({ length: panel.height - 2 }, (_, at) =>
            draw(Line, { line: panel.lines[at] ?? '', colour }),
          ),
          draw(Bottom, { colour }),
        ]
      : []),
    ...Array<string>(gap).fill(''),
    ...statuses.map((status) => draw(Status, status)),
    draw(KeyBar, { keys, cols }),
  ];
};
