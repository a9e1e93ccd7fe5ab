// The virtualized list of sessions, which renders only the rows in view.
import { useVirtualizer } from '@tanstack/react-virtual';
import { ChevronDown, ChevronRight, Hand } from 'lucide-react';
import { useLayoutEffect, useRef, useState, type KeyboardEvent, type ReactNode } from 'react';
import { Badge, KindIcon } from '../components/badge.js';
import { Button } from '../components/button.js';
import { formatAge, shortLocation } from '../components/format.js';
import { SessionMenu } from '../sessions/session-menu.js';
import { sessionHref } from '../state/route.js';
import { isLive, statusOf } from '../state/status.js';
import { useClock } from '../state/hooks.js';
import type { Row } from './session-tree.js';

const ROW_PX = 44;
const INDENT_PX = 20;

interface Props {
  rows: Row[];
  scroller: HTMLElement;
  folded: ReadonlySet<string>;
  fold(sessionId: string): void;
}

function subtitleOf({ facts }: Row): string {
  const place = shortLocation(facts);
  if (facts.kind === 'agent') return `${facts.agentId} · ${place}`;
  return facts.command && !facts.title.includes(facts.command) ? facts.command : place;
}

function onArrow(event: KeyboardEvent): void {
  const row = event.target instanceof Element ? event.target.closest('li') : null;
  const next = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[
    event.key
  ];
  if (!next) return;
  event.preventDefault();
  next.querySelector('a')?.focus();
}

export function SessionList({ rows, scroller, folded, fold }: Props): ReactNode {
  const [list, now] = [useRef<HTMLUListElement>(null), useClock(10_000)];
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
    estimateSize: () => ROW_PX,
    initialOffset: () => scroller.scrollTop,
    overscan: 12,
    scrollMargin,
  });
  return (
    <ul
      ref={list}
      aria-labelledby="sessions"
      style={{ height: rows.length * ROW_PX }}
      onKeyDown={onArrow}
    >
      {virtual.getVirtualItems().map(({ index }) => {
        const row = rows[index];
        if (!row) return null;
        const { facts, depth, children } = row;
        const { sessionId, title } = facts;
        const isFolded = folded.has(sessionId);
        return (
          <li
            key={sessionId}
            className={isLive(facts) ? 'session-row' : 'session-row finished'}
            aria-level={depth + 1}
            aria-posinset={index + 1}
            aria-setsize={rows.length}
            style={{ top: index * ROW_PX, height: ROW_PX }}
          >
            <span className="fold" style={{ marginLeft: depth * INDENT_PX }}>
              {children > 0 && (
                <Button
                  look="quiet"
                  icon={isFolded ? ChevronRight : ChevronDown}
                  label={`Tasks of ${title}`}
                  aria-expanded={!isFolded}
                  onClick={() => fold(sessionId)}
                />
              )}
            </span>
            <KindIcon kind={facts.kind} />
            <a href={sessionHref(sessionId)}>{title || sessionId}</a>
            <span className="about wide-only">{subtitleOf(row)}</span>
            {facts.kind === 'terminal' && facts.lease && (
              <span className="chip wide-only" title="Holds the lease">
                <Hand size={12} aria-hidden /> {facts.lease.caller.id}
              </span>
            )}
            <span className="state">
              <Badge status={statusOf(facts)} />
            </span>
            <span className="where wide-only">{facts.node}</span>
            <span className="when wide-only">{formatAge(facts.lastActive, now)}</span>
            <SessionMenu facts={facts} />
          </li>
        );
      })}
    </ul>
  );
}
