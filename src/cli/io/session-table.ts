// Formats sessions as the table of `ls`.
import type { SessionFacts } from '../../protocol/session.js';
import type { Paint } from '../conversation/styles.js';
import { shortId } from '../resolve-session.js';
import { ageOf, commandOf, directoryOf, ownTitleOf, stateColour, stateOf } from './session-text.js';
import { fittedTable, type Column } from './table.js';

/** In a narrower window, titles would leave too little room for directories and commands. */
const MIN_WIDTH_FOR_TITLES = 100;

interface TableOptions {
  showNode: boolean;
  /** Shown as `~`. */
  home?: string;
  width: number;
  paint: Paint;
}

interface SessionColumn extends Pick<Column, 'cut'> {
  heading: string;
  text(facts: SessionFacts): string;
  style?(facts: SessionFacts): Parameters<Paint>[0];
  hidden?: boolean;
}

export function sessionTable(
  sessions: SessionFacts[],
  { showNode, home, width, paint }: TableOptions,
): string {
  const showTitle = width >= MIN_WIDTH_FOR_TITLES && sessions.some(ownTitleOf);
  const all: SessionColumn[] = [
    { heading: 'ID', text: ({ sessionId }) => shortId(sessionId), style: () => 'gray' },
    { heading: 'NAME', text: ({ name }) => name ?? '-', style: () => 'bold' },
    { heading: 'NODE', text: ({ node }) => node, hidden: !showNode },
    { heading: 'STATE', text: stateOf, style: stateColour },
    { heading: 'AGE', text: ({ createdAt }) => ageOf(createdAt) },
    {
      heading: 'DIRECTORY',
      text: (facts) => directoryOf(facts, home),
      style: () => 'cyan',
      cut: 'start',
    },
    { heading: 'COMMAND', text: commandOf, cut: 'end' },
    { heading: 'TITLE', text: (facts) => ownTitleOf(facts) ?? '', cut: 'end', hidden: !showTitle },
  ];
  const shown = all.filter(({ hidden }) => !hidden);
  const columns = shown.map(({ cut, style }): Column => ({
    cut,
    paint(text, row) {
      const facts = sessions[row - 1];
      return facts && style ? paint(style(facts), text) : text;
    },
  }));
  const rows = sessions.map((facts) => shown.map(({ text }) => text(facts)));
  return fittedTable([shown.map(({ heading }) => heading), ...rows], columns, width);
}
