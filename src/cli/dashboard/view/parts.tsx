// The dashboard's Ink components.
import { Box, Text, type TextProps } from 'ink';
import { createContext, useContext, type ReactNode } from 'react';
import { fitEnd, textWidth } from '../../io/text-width.js';
import type { Cell, Colour, Frame, KeyHint } from './frame.js';

export const Coloured = createContext(true);

/** Gray is drawn dim, since the palette's gray is unreadable in some themes. */
function useStyle(colour: Colour | undefined): Pick<TextProps, 'color' | 'dimColor'> {
  const coloured = useContext(Coloured);
  return colour === 'gray' ? { dimColor: true } : { color: coloured ? colour : undefined };
}

function Label({ colour, ...props }: TextProps & { colour?: Colour }): ReactNode {
  return <Text wrap="truncate" {...useStyle(colour)} {...props} />;
}

export function Header({ summary, needs, place }: Frame['header']): ReactNode {
  return (
    <Box paddingX={1} columnGap={2}>
      <Box flexShrink={0}>
        <Label bold colour="cyan">
          Holdfast
        </Label>
      </Box>
      {needs && (
        <Box flexShrink={0}>
          <Label bold colour="yellow">
            {needs}
          </Label>
        </Box>
      )}
      <Label>{summary}</Label>
      <Box flexGrow={1} flexBasis={0} justifyContent="flex-end">
        <Label colour="gray">{place}</Label>
      </Box>
    </Box>
  );
}

/** The selected row is one inverse bar, which needs no colour and suits any theme. */
export function Row({ cells, selected }: { cells: Cell[]; selected?: boolean }): ReactNode {
  const padded = ({ text, width }: Cell): string => text + ' '.repeat(width - textWidth(text));
  return (
    <Label inverse={selected}>
      {selected ? '\u203a' : ' '}
      {cells.map((cell, index) => (
        <Label key={index} bold={cell.bold} colour={selected ? undefined : cell.colour}>
          {padded(cell)}
        </Label>
      ))}
    </Label>
  );
}

type PanelProps = NonNullable<Frame['panel']> & { cols: number };

function PanelTop({ title, subtitle = '', note, colour, cols }: PanelProps): ReactNode {
  const border = colour ?? 'gray';
  const end = note && cols >= 40 ? ` ${fitEnd(note, cols - 20)} ` : '';
  const room = cols - 6 - textWidth(end);
  const head = fitEnd(title, room);
  const tail = subtitle && fitEnd(`  ${subtitle}`, room - textWidth(head));
  return (
    <Label>
      <Label colour={border}>{'\u256d\u2500 '}</Label>
      <Label bold colour={colour}>
        {head}
      </Label>
      <Label colour="gray">{tail} </Label>
      <Label colour={border}>{'\u2500'.repeat(Math.max(0, room - textWidth(head + tail)))}</Label>
      <Label colour={colour}>{end}</Label>
      <Label colour={border}>{'\u2500\u256e'}</Label>
    </Label>
  );
}

function Bordered(props: { colour?: Colour; bottom?: boolean; children?: ReactNode }): ReactNode {
  const { color, dimColor } = useStyle(props.colour ?? 'gray');
  return (
    <Box
      borderStyle="round"
      borderTop={false}
      borderBottom={Boolean(props.bottom)}
      borderColor={color}
      borderDimColor={dimColor}
      paddingX={1}
      height={1}
    >
      {props.children}
    </Box>
  );
}

export const PanelParts = {
  Top: PanelTop,
  Line: ({ line, colour }: { line: string; colour?: Colour }): ReactNode => (
    <Bordered colour={colour}>
      <Label>{line}</Label>
    </Bordered>
  ),
  Bottom: ({ colour }: { colour?: Colour }): ReactNode => <Bordered colour={colour} bottom />,
};

export function Status({ text, colour }: Frame['statuses'][number]): ReactNode {
  return (
    <Box paddingX={1}>
      <Label colour={colour}>{text}</Label>
    </Box>
  );
}

/** Shows as many hints as fit, and always the last, which leads to the others or out. */
export function KeyBar({ keys, cols }: { keys: KeyHint[]; cols: number }): ReactNode {
  const shown = [...keys];
  const width = (): number => shown.reduce((sum, hint) => sum + textWidth(hint.join(' ')) + 2, 0);
  while (shown.length > 2 && width() > cols) shown.splice(-2, 1);
  return (
    <Label>
      {shown.map(([key, meaning], index) => (
        <Label key={key}>
          {index > 0 ? '  ' : ' '}
          <Label bold colour="cyan">
            {key}
          </Label>{' '}
          {meaning}
        </Label>
      ))}
    </Label>
  );
}
