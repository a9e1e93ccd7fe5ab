// The virtualized list of sessions, which renders only the rows in view, and its keys.
import { useVirtualizer } from '@tanstack/react-virtual';
import {
  memo,
  useLayoutEffect,
  useRef,
  useState,
  useSyncExternalStore,
  type KeyboardEvent,
  type ReactNode,
} from 'react';
import { useApp, useClock } from '../state/hooks.js';
import { useObservable } from '../state/observable.js';
import { selection, stepSelection, toggleRow } from './selection.js';
import { LAYOUTS, SessionRow } from './session-row.js';
import type { Row } from './session-tree.js';

/** The width below which home.css lays a row out on two lines. */
const narrow = matchMedia('(max-width: 760px)');

function onWidthChange(listener: () => void): () => void {
  narrow.addEventListener('change', listener);
  return () => narrow.removeEventListener('change', listener);
}

interface Props {
  rows: Row[];
  search: string;
  selecting: boolean;
  scroller: HTMLElement;
  folded: ReadonlySet<string>;
  fold(sessionId: string): void;
}

interface RowProps extends Pick<Props, 'rows' | 'search' | 'selecting' | 'fold'> {
  row: Row;
  index: number;
  layout: (typeof LAYOUTS)['wide'];
  now: number;
  folded: boolean;
  selected: boolean;
}

/** Scrolling changes none of its props, so only the rows that come into view are rendered. */
const ListedRow = memo(function ListedRow(props: RowProps): ReactNode {
  const { rows, row, index, layout, search, now, folded, fold, selected, selecting } = props;
  const { can } = useApp();
  const toggle = (extend: boolean): void => toggleRow(rows, index, extend);
  const onKeyDown = (event: KeyboardEvent<HTMLElement>): void => {
    const { key, shiftKey, target, currentTarget: item } = event;
    if (key === ' ' && can.operate && target instanceof HTMLAnchorElement) {
      event.preventDefault();
      toggle(shiftKey);
    }
    const step = { ArrowDown: 1, ArrowUp: -1 }[key];
    const [next, nextItem] = [
      step && rows[index + step],
      step === 1 ? item.nextElementSibling : item.previousElementSibling,
    ];
    if (!next || !nextItem) return;
    event.preventDefault();
    if (shiftKey && can.operate) stepSelection(row, next);
    nextItem.querySelector('a')?.focus({ preventScroll: true });
    nextItem.scrollIntoView({ block: 'nearest' });
  };
  return (
    <SessionRow
      {...{ row, layout, search, now, folded, onKeyDown }}
      fold={() => fold(row.facts.sessionId)}
      selectable={can.operate ? { selected, selecting, toggle } : undefined}
      aria-posinset={index + 1}
      aria-setsize={rows.length}
      style={{ top: index * layout.rowPx, height: layout.rowPx }}
    />
  );
});

export function SessionList({ rows, search, selecting, scroller, folded, fold }: Props): ReactNode {
  const [list, now] = [useRef<HTMLUListElement>(null), useClock(10_000)];
  const selected = useObservable(selection);
  const layout =
    LAYOUTS[useSyncExternalStore(onWidthChange, () => narrow.matches) ? 'narrow' : 'wide'];
  const { rowPx } = layout;
  const [scrollMargin, setScrollMargin] = useState(0);
  // The sections above the list change height, which moves the list within the scroller.
  useLayoutEffect(() => {
    const topOf = (element: Element | null): number => element?.getBoundingClientRect().top ?? 0;
    const observer = new ResizeObserver(() =>
      setScrollMargin(topOf(list.current) - topOf(scroller) + scroller.scrollTop),
    );
    for (const section of scroller.children) observer.observe(section);
    return () => observer.disconnect();
  }, [scroller, list]);
  const virtual = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller,
    estimateSize: () => rowPx,
    initialOffset: () => scroller.scrollTop,
    overscan: 12,
    scrollMargin,
  });
  useLayoutEffect(() => virtual.measure(), [virtual, rowPx]);
  return (
    <ul ref={list} aria-labelledby="sessions" style={{ height: rows.length * rowPx }}>
      {virtual.getVirtualItems().map(({ index }) => {
        const row = rows[index];
        if (!row) return null;
        const { sessionId } = row.facts;
        return (
          <ListedRow
            key={sessionId}
            {...{ rows, row, index, layout, search, now, selecting, fold }}
            folded={folded.has(sessionId)}
            selected={row.matches && selected.has(sessionId)}
          />
        );
      })}
    </ul>
  );
}
