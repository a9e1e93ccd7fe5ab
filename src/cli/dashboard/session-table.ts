// Orders and filters the sessions, keeps the selection on its session, and lays out their columns.
import type { InboxItem } from '../../protocol/inbox.js';
import { isFinished } from '../../protocol/lifecycle.js';
import type { SessionFacts } from '../../protocol/session.js';
import { printable } from '../io/printable.js';
import {
  ageOf,
  commandOf,
  detailOf,
  directoryOf,
  ownTitleOf,
  stateColour,
  stateOf,
} from '../io/session-text.js';
import { fitEnd, fitStart, textWidth } from '../io/text-width.js';
import { shortId } from '../resolve-session.js';
import type { Cell, Colour, Frame } from './view/frame.js';

export interface Entry {
  facts: SessionFacts;
  /** The most urgent thing that the session needs the user for. */
  item?: InboxItem;
}

const RESULT_COLOURS: Partial<Record<string, Colour>> = { failure: 'red', finished: 'cyan' };
const RESULT_MARKS: Partial<Record<string, string>> = { failure: '\u2717', finished: '\u2713' };

export function labelOf(facts: SessionFacts): string {
  return facts.name ?? ownTitleOf(facts) ?? shortId(facts.sessionId);
}

/** Yellow is kept for what is in the inbox. An editor that waits for its next key is not. */
export function colourOf({ facts, item }: Entry): Colour {
  if (item) return RESULT_COLOURS[item.kind] ?? 'yellow';
  const colour = stateColour(facts);
  return colour === 'yellow' ? 'green' : colour;
}

export function stateTextOf({ facts, item }: Entry): string {
  if (item && !(facts.kind === 'terminal' && facts.agent))
    return printable(item.summary).replace(/^.(?![A-Z])/, (first) => first.toLowerCase());
  // Without its brackets, a result reads as it did in the inbox.
  if (isFinished(facts.lifecycle)) return stateOf(facts).replace(/\((.*)\)/, '$1');
  const state = facts.kind === 'terminal' && !facts.agent && facts.activity.state;
  if (state === 'needs_input') return 'waiting for keys';
  return detailOf(facts) ?? (state === 'prompt' ? 'at a prompt' : 'running');
}

function markOf({ facts, item }: Entry): string {
  if (item) return RESULT_MARKS[item.kind] ?? '\u25cf';
  return isFinished(facts.lifecycle) ? ' ' : '\u00b7';
}

/** Counts no seconds, so that an idle dashboard has nothing to draw. */
function idleTimeOf({ facts }: Entry): string {
  return ageOf(facts.lastActive).replace(/^\d+s$/, 'now');
}

/** Those that need the user come first, then the running, then the finished; the newest first. */
export function ordered(sessions: Iterable<SessionFacts>, items: InboxItem[]): Entry[] {
  const ranks = new Map<string | undefined, number>();
  for (const [rank, { session }] of items.entries())
    if (!ranks.has(session?.sessionId)) ranks.set(session?.sessionId, rank);
  const rankOf = ({ sessionId, lifecycle }: SessionFacts): number =>
    ranks.get(sessionId) ?? items.length + Number(isFinished(lifecycle));
  return [...sessions]
    .map((facts) => ({ facts, rank: rankOf(facts) }))
    .sort(
      (a, b) =>
        a.rank - b.rank ||
        b.facts.createdAt - a.facts.createdAt ||
        (a.facts.sessionId < b.facts.sessionId ? -1 : 1),
    )
    .map(({ facts, rank }) => ({ facts, item: items[rank] }));
}

/** Keeps the entries that contain every word. Those whose name matches come first. */
export function matching(entries: Entry[], query: string, home?: string): Entry[] {
  const words = query.toLowerCase().split(' ').filter(Boolean);
  if (words.length === 0) return entries;
  const found = entries.filter((entry) => {
    const { facts } = entry;
    const labels = Object.entries(facts.labels).map((pair) => pair.join('='));
    const text = [
      ...[facts.name, facts.title, stateTextOf(entry), commandOf(facts), facts.node, ...labels],
      ...[directoryOf(facts), directoryOf(facts, home)],
    ]
      .join('\n')
      .toLowerCase();
    // Any short word is in some id, so an id matches only from its start.
    return words.every(
      (word) => text.includes(word) || (word.includes('_') && facts.sessionId.startsWith(word)),
    );
  });
  const phrase = words.join(' ');
  const scoreOf = ({ facts }: Entry): number => {
    const label = labelOf(facts).toLowerCase();
    return (
      Number(label === phrase) + Number(label.startsWith(phrase)) + Number(label.includes(phrase))
    );
  };
  const scores = new Map(found.map((entry) => [entry, scoreOf(entry)]));
  return found.sort((a, b) => (scores.get(b) ?? 0) - (scores.get(a) ?? 0));
}

interface Column {
  heading: string;
  /** The narrowest window that has this column. */
  fromCols: number;
  text(entry: Entry): string;
  style?(entry: Entry): Pick<Cell, 'colour' | 'bold'>;
  fit?: typeof fitEnd;
}

export interface TableOptions {
  cols: number;
  height: number;
  home?: string;
  severalNodes: boolean;
}

const GUTTER = 2;

function columnsFor({ cols, home, severalNodes }: TableOptions): Column[] {
  const dim = (): Pick<Cell, 'colour'> => ({ colour: 'gray' });
  const fading = ({ facts, item }: Entry): Pick<Cell, 'colour'> =>
    isFinished(facts.lifecycle) && !item ? dim() : {};
  const columns: Column[] = [
    {
      ...{ heading: 'SESSION', fromCols: 0, text: ({ facts }) => labelOf(facts) },
      style: (entry) => ({ bold: entry.item !== undefined, ...fading(entry) }),
    },
    { heading: 'STATE', fromCols: 0, text: stateTextOf, style: (e) => ({ colour: colourOf(e) }) },
    { heading: 'COMMAND', fromCols: 44, text: ({ facts }) => commandOf(facts), style: fading },
    {
      ...{ heading: 'DIRECTORY', fromCols: 60, style: dim, fit: fitStart },
      text: ({ facts }) => directoryOf(facts, home),
    },
    {
      ...{ heading: 'NODE', fromCols: severalNodes ? 72 : 100, style: dim },
      text: ({ facts }) => printable(facts.node),
    },
    { heading: 'IDLE', fromCols: severalNodes ? 90 : 72, text: idleTimeOf, style: dim },
  ];
  return columns.filter(({ fromCols }) => cols >= fromCols);
}

export class SessionTable {
  entries: Entry[] = [];
  #selectedId?: string;
  #index = 0;
  #top = 0;
  /** Columns only widen, so that they stand still while the list scrolls. */
  readonly #widest = new Map<string, number>();

  get selected(): Entry | undefined {
    return this.entries[this.#index];
  }

  get position(): number {
    return this.#index;
  }

  /** If the selected session has gone, selects the one that took its place. */
  update(entries: Entry[]): void {
    this.entries = entries;
    const index = entries.findIndex(({ facts }) => facts.sessionId === this.#selectedId);
    this.moveTo(index < 0 ? this.#index : index);
  }

  /** Takes effect at the next `update`. */
  select(sessionId: string): void {
    this.#selectedId = sessionId;
  }

  moveTo(index: number): void {
    this.#index = Math.max(0, Math.min(index, this.entries.length - 1));
    this.#selectedId = this.selected?.facts.sessionId ?? this.#selectedId;
  }

  /** Lays out only the rows that are in view. */
  draw(options: TableOptions): Pick<Frame, 'rows'> & { headings: Cell[] } {
    const { cols, height } = options;
    const highest = Math.max(0, this.#index - height + 1);
    const lowest = Math.min(this.#index, Math.max(0, this.entries.length - height));
    this.#top = Math.max(highest, Math.min(this.#top, lowest));
    const shown = this.entries.slice(this.#top, this.#top + height);
    const columns = columnsFor(options);
    const widths = columns.map(({ heading, text }) => {
      const all = shown.map((entry) => textWidth(text(entry)));
      const widest = Math.min(cols, Math.max(this.#widest.get(heading) ?? heading.length, ...all));
      this.#widest.set(heading, widest);
      return widest;
    });
    // Too little room is taken from the widest column, and spare room goes to the command.
    let spare = cols - 3 - widths.reduce((sum, width) => sum + width + GUTTER, 1 - GUTTER);
    const resize = (at: number, by: number): void => void (widths[at] = (widths[at] ?? 0) + by);
    for (; spare < 0; spare++) resize(widths.lastIndexOf(Math.max(...widths)), -1);
    resize(Math.min(2, widths.length - 1), spare);
    const cellsOf = (entry?: Entry): Cell[] => [
      { text: entry ? markOf(entry) : '', width: 2, colour: entry && colourOf(entry) },
      ...columns.map(({ heading, text, style, fit = fitEnd }, at): Cell => {
        const width = Math.max(0, widths[at] ?? 0);
        return {
          text: entry ? fit(text(entry), width) : fitEnd(heading, width),
          width: width + (at === columns.length - 1 ? 1 : GUTTER),
          ...(entry ? style?.(entry) : { colour: 'gray' }),
        };
      }),
    ];
    const rows = shown.map((entry) => ({
      cells: cellsOf(entry),
      selected: entry === this.selected,
    }));
    return { headings: cellsOf(), rows };
  }
}
