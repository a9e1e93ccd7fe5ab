// An ARIA tree that renders only the rows in view. The focus stays on the tree itself, so it
// survives scrolling and rows that come and go.
import { defaultRangeExtractor, useVirtualizer } from '@tanstack/react-virtual';
import { ChevronRight } from 'lucide-react';
import {
  useId,
  useLayoutEffect,
  useMemo,
  useRef,
  useState,
  type KeyboardEvent,
  type ReactNode,
} from 'react';
import { displayName } from './paths.js';
import { indexAfterKey, indexAfterTyping, type TreeRow } from './tree-row.js';

const ROW_PX = { mouse: 28, finger: 40 };
const INDENT_PX = 14;

/** Deeper rows are indented no further, so that their names stay in view. */
const MAX_INDENTS = 10;

const TYPING_PAUSE_MS = 700;

interface Props<Row> {
  label: string;
  rows: Row[];
  /** The row whose content is open. */
  selectedId?: string;
  /** The row that keys act on. It is scrolled into view when it changes. */
  activeId?: string;
  onMove(row: Row): void;
  /** Opens a leaf, or toggles a directory. */
  onActivate(row: Row): void;
  children(row: Row): ReactNode;
}

export function Tree<Row extends TreeRow>(props: Props<Row>): ReactNode {
  const { label, rows, selectedId, activeId, onMove, onActivate, children } = props;
  const id = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const [rowPx] = useState(() =>
    matchMedia('(pointer: coarse)').matches ? ROW_PX.finger : ROW_PX.mouse,
  );
  const found = useMemo(() => rows.findIndex((row) => row.id === activeId), [rows, activeId]);
  // If the active row disappears, the row that takes its place becomes active.
  const [lastFound, setLastFound] = useState(0);
  if (found >= 0 && found !== lastFound) setLastFound(found);
  const at = found >= 0 ? found : Math.min(lastFound, rows.length - 1);
  const virtualizer = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => rowPx,
    overscan: 10,
    // `aria-activedescendant` must name an element that exists.
    rangeExtractor: (range) =>
      [...new Set([...defaultRangeExtractor(range), at])].sort((a, b) => a - b),
  });

  // When rows above come or go, the top row stays where it is.
  const shownRows = useRef(rows);
  useLayoutEffect(() => {
    const before = shownRows.current;
    shownRows.current = rows;
    const element = scroller.current;
    if (!element?.scrollTop || before === rows) return;
    const top = Math.floor(element.scrollTop / rowPx);
    const moved = rows.findIndex((row) => row.id === before[top]?.id);
    if (moved >= 0 && moved !== top) element.scrollTop += (moved - top) * rowPx;
  }, [rows, rowPx]);

  const reveal = (index: number): void => {
    const element = scroller.current;
    if (!element) return;
    const lowest = (index + 1) * rowPx - element.clientHeight;
    element.scrollTop = Math.min(index * rowPx, Math.max(lowest, element.scrollTop));
  };
  const revealedId = useRef<string>(undefined);
  useLayoutEffect(() => {
    if (found < 0 || revealedId.current === activeId) return;
    revealedId.current = activeId;
    reveal(found);
  });

  const typing = useRef({ text: '', at: 0 });
  const indexAfter = ({ key, timeStamp }: KeyboardEvent): number | undefined => {
    const pageRows = Math.floor((scroller.current?.clientHeight ?? 0) / rowPx) - 1;
    if (key.length > 1) return indexAfterKey(rows, at, key, Math.max(pageRows, 1));
    const earlier = timeStamp - typing.current.at < TYPING_PAUSE_MS ? typing.current.text : '';
    typing.current = { text: earlier + key, at: timeStamp };
    return indexAfterTyping(rows, at, typing.current.text);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const { key, ctrlKey, metaKey, altKey } = event;
    const row = rows[at];
    if (!row || ctrlKey || metaKey || altKey) return;
    const toggles =
      row.expanded !== undefined && key === (row.expanded ? 'ArrowLeft' : 'ArrowRight');
    const activates = toggles || key === 'Enter' || key === ' ';
    const index = activates ? at : indexAfter(event);
    const target = rows[index ?? -1];
    if (index === undefined || !target) return;
    event.preventDefault();
    onMove(target);
    reveal(index);
    if (activates && !target.isNote) onActivate(target);
  };

  return (
    <div
      ref={scroller}
      className="tree"
      role="tree"
      aria-label={label}
      aria-activedescendant={`${id}${at}`}
      tabIndex={0}
      onKeyDown={onKeyDown}
    >
      <div role="none" style={{ height: rows.length * rowPx }}>
        {virtualizer.getVirtualItems().map(({ index }) => {
          const row = rows[index];
          if (!row) return null;
          const indent = Math.min(row.level - 1, MAX_INDENTS) * INDENT_PX;
          return (
            <div
              key={row.id}
              id={`${id}${index}`}
              className={index === at ? 'active' : undefined}
              role="treeitem"
              aria-level={row.level}
              aria-posinset={row.position}
              aria-setsize={row.siblings}
              aria-expanded={row.expanded}
              aria-selected={row.id === selectedId}
              aria-disabled={row.isNote}
              title={row.isNote ? row.name : displayName(row.id)}
              data-id={row.id}
              style={{ top: index * rowPx, height: rowPx, paddingLeft: 8 + indent }}
              onClick={({ detail }) => {
                onMove(row);
                // A double click would otherwise close the directory that it has just opened.
                if (!row.isNote && (detail < 2 || row.id !== activeId)) onActivate(row);
              }}
            >
              {row.expanded !== undefined && <ChevronRight size={15} aria-hidden />}
              {children(row)}
            </div>
          );
        })}
      </div>
    </div>
  );
}
