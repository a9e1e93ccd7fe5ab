// The sidebar's virtualized list: its scroll position, and moving through it by keyboard.
import { defaultRangeExtractor, useVirtualizer, type Range } from '@tanstack/react-virtual';
import {
  useCallback,
  useEffectEvent,
  useLayoutEffect,
  useMemo,
  useRef,
  useState,
  type KeyboardEvent,
  type ReactNode,
} from 'react';
import { useObservable } from '../state/observable.js';
import { activePane, panesOf, route } from '../state/route.js';
import { useIsUnseen } from '../state/seen.js';
import { onLogout } from '../state/storage.js';
import { collapsedGroups, setCollapsed } from './collapsed-groups.js';
import { fitsTwoPanes } from './layout.js';
import type { Group, Member } from './session-groups.js';
import { GroupHeading, SessionRow } from './sidebar-rows.js';

const ROW_PX = matchMedia('(pointer: coarse)').matches ? 42 : 30;
const OVERSCAN_ROWS = 6;

/** A row without a member is its group's heading. */
interface Row {
  key: string;
  group: Group;
  member?: Member;
}

/** Kept outside React, so that it outlasts a visit to the home page and a closed drawer. */
let scrolledTo: number | undefined;
onLogout(() => (scrolledTo = undefined));

function rowsOf(groups: readonly Group[], collapsed: ReadonlySet<string>): Row[] {
  return groups.flatMap((group) => [
    { key: group.key, group },
    ...(collapsed.has(group.key) ? [] : group.members).map((member) => ({
      key: member.facts.sessionId,
      group,
      member,
    })),
  ]);
}

function scrollToRow(scroller: HTMLElement, index: number): void {
  const [highest, lowest] = [index * ROW_PX, (index + 1) * ROW_PX - scroller.clientHeight];
  scroller.scrollTop = Math.min(highest, Math.max(lowest, scroller.scrollTop));
}

/** How far the rows in view have moved. The median ignores a row that left for another place. */
function shiftOf(before: readonly Row[], after: readonly Row[], top: number): number {
  const first = Math.floor(top / ROW_PX);
  const shifts = before.slice(first, first + 5).flatMap(({ key }, offset) => {
    const index = after.findIndex((row) => row.key === key);
    return index < 0 ? [] : index - first - offset;
  });
  return shifts.sort((a, b) => a - b)[shifts.length >> 1] ?? 0;
}

interface Props {
  groups: readonly Group[];
  open(sessionId: string, beside: boolean): void;
}

export function SidebarList({ groups, open }: Props): ReactNode {
  const scroller = useRef<HTMLDivElement>(null);
  const [collapsed, active, panes, offersBeside, isUnseen] = [
    useObservable(collapsedGroups),
    useObservable(activePane),
    panesOf(useObservable(route)),
    useObservable(fitsTwoPanes),
    useIsUnseen(),
  ];
  const rows = useMemo(() => rowsOf(groups, collapsed), [groups, collapsed]);
  const indexOf = (key: string | undefined): number => rows.findIndex((row) => row.key === key);
  /** The list is one Tab stop. That row stays rendered, or scrolling would drop the focus. */
  const [cursor, setCursor] = useState<{ key: string; byArrow?: boolean }>();
  const tabStop = [cursor?.key, active].map(indexOf).find((index) => index >= 0) ?? 0;
  const virtual = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_PX,
    initialOffset: () => scrolledTo ?? 0,
    overscan: OVERSCAN_ROWS,
    rangeExtractor: useCallback(
      (range: Range) =>
        [...new Set([tabStop, ...defaultRangeExtractor(range)])].sort((a, b) => a - b),
      [tabStop],
    ),
  });

  const previous = useRef({ rows, collapsed });
  useLayoutEffect(() => {
    const before = previous.current;
    previous.current = { rows, collapsed };
    // At the very top, new rows come into view instead. A collapse moves only the rows below it.
    if (!scroller.current || !scrolledTo || before.collapsed !== collapsed) return;
    const shift = shiftOf(before.rows, rows, scrolledTo);
    if (shift === 0) return;
    scroller.current.scrollTop += shift * ROW_PX;
    scrolledTo = scroller.current.scrollTop;
  }, [rows, collapsed]);

  const revealed = useRef(scrolledTo === undefined ? undefined : active);
  const revealActive = useEffectEvent(() => {
    const index = indexOf(active);
    if (revealed.current === active || index < 0 || !scroller.current) return;
    revealed.current = active;
    setCursor(undefined);
    scrollToRow(scroller.current, index);
  });
  const isActiveListed = indexOf(active) >= 0;
  useLayoutEffect(() => revealActive(), [active, isActiveListed]);

  useLayoutEffect(() => {
    if (cursor?.byArrow)
      scroller.current
        ?.querySelector<HTMLElement>('[tabindex="0"]')
        ?.focus({ preventScroll: true });
  }, [cursor]);

  const onKeyDown = (event: KeyboardEvent, index: number, { group, member }: Row): void => {
    const { key, altKey, ctrlKey, metaKey } = event;
    if (!scroller.current || altKey || ctrlKey || metaKey) return;
    const page = Math.floor(scroller.current.clientHeight / ROW_PX);
    const wanted = {
      ...{ ArrowUp: index - 1, ArrowDown: index + 1, Home: 0, End: Infinity },
      ...{ PageUp: index - page, PageDown: index + page },
      ...{ ArrowLeft: indexOf(group.key), ArrowRight: index },
    }[key];
    if (wanted === undefined) return;
    event.preventDefault();
    if (!member && (key === 'ArrowLeft' || key === 'ArrowRight'))
      setCollapsed(group.key, key === 'ArrowLeft');
    const to = Math.max(0, Math.min(rows.length - 1, wanted));
    setCursor({ key: rows[to]?.key ?? '', byArrow: true });
    scrollToRow(scroller.current, to);
  };

  return (
    <div
      ref={scroller}
      className="sidebar-list"
      onScroll={({ currentTarget }) => (scrolledTo = currentTarget.scrollTop)}
    >
      <ul style={{ height: rows.length * ROW_PX }}>
        {virtual.getVirtualItems().map(({ index }) => {
          const row = rows[index];
          if (!row) return null;
          const { key, group, member } = row;
          const [tabIndex, isCollapsed] = [index === tabStop ? 0 : -1, collapsed.has(group.key)];
          return (
            <li
              key={key}
              aria-level={member ? member.depth + 2 : 1}
              aria-posinset={index + 1}
              aria-setsize={rows.length}
              style={{ top: index * ROW_PX, height: ROW_PX }}
              onFocus={() => setCursor({ key })}
              onKeyDown={(event) => onKeyDown(event, index, row)}
            >
              {member ? (
                <SessionRow
                  {...{ ...member, offersBeside, tabIndex, open }}
                  pane={key === active ? 'active' : panes.includes(key) ? 'other' : undefined}
                  unseen={isUnseen(member.facts)}
                />
              ) : (
                <GroupHeading
                  {...{ group, tabIndex }}
                  collapsed={isCollapsed}
                  unseen={isCollapsed && group.members.some(({ facts }) => isUnseen(facts))}
                  toggle={() => setCollapsed(group.key, !isCollapsed)}
                />
              )}
            </li>
          );
        })}
      </ul>
    </div>
  );
}
