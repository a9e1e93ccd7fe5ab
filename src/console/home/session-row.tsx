// One row of the session list.
import { ChevronDown, ChevronRight, Hand } from 'lucide-react';
import type { SessionFacts } from 'holdfast/browser';
import type { ComponentProps, MouseEvent, ReactNode } from 'react';
import { Badge, KindIcon } from '../components/badge.js';
import { Button } from '../components/button.js';
import { formatAge, shortLocation } from '../components/format.js';
import { ClosedChip } from '../sessions/closed-chip.js';
import { SessionMenu } from '../sessions/session-menu.js';
import { sessionHref } from '../state/route.js';
import { isLive, statusOf } from '../state/status.js';
import { Highlighted } from './highlighted.js';
import { matchSession, type FieldMatch } from './session-search.js';
import type { Row } from './session-tree.js';

/**
 * `titleLength` is how many characters of a title are sure to fit. `context` is how many are kept
 * around a match elsewhere.
 */
export const LAYOUTS = {
  wide: { rowPx: 44, indentPx: 20, titleLength: 40, context: 24 },
  narrow: { rowPx: 60, indentPx: 12, titleLength: 22, context: 6 },
};

interface Props extends ComponentProps<'li'> {
  row: Row;
  layout: (typeof LAYOUTS)['wide'];
  search: string;
  now: number;
  folded: boolean;
  fold(): void;
  /** Absent if the login can't act on sessions. */
  selectable?: {
    selected: boolean;
    /** Whether any listed session is selected. */
    selecting: boolean;
    toggle(extend: boolean): void;
  };
}

function subtitleOf(facts: SessionFacts): string {
  const place = shortLocation(facts);
  if (facts.kind === 'agent') return `${facts.agentId} · ${place}`;
  return facts.command && !facts.title.includes(facts.command) ? facts.command : place;
}

function Matches({ matches, context }: { matches: FieldMatch[]; context: number }): ReactNode {
  return matches.map(({ name, text, ranges }, index) => (
    <span key={index} className="matched" title={text}>
      <span className="field-name">{name}</span> <Highlighted {...{ text, ranges, context }} />
    </span>
  ));
}

export function SessionRow(props: Props): ReactNode {
  const { row, layout, search, now, folded, fold, selectable, ...item } = props;
  const { facts, depth, children } = row;
  const { sessionId } = facts;
  const title = facts.title || sessionId;
  const matches = matchSession(facts, search);
  const inTitle = matches.find(({ name }) => name === 'Title');
  const outOfView = matches.filter(
    (match) => match !== inTitle || match.ranges.some(([, end]) => end > layout.titleLength),
  );
  // During a selection, a tap or a shift-click anywhere on a row selects it.
  const onLinkClick = (event: MouseEvent): void => {
    const isTap = 'pointerType' in event.nativeEvent && event.nativeEvent.pointerType === 'touch';
    if (!selectable?.selecting || !(isTap || event.shiftKey)) return;
    event.preventDefault();
    selectable.toggle(event.shiftKey);
  };
  return (
    <li
      className={['session-row', !isLive(facts) && 'finished', selectable?.selected && 'selected']
        .filter(Boolean)
        .join(' ')}
      aria-level={depth + 1}
      {...item}
    >
      {selectable && (
        <label className="tick">
          {row.matches && (
            <input
              type="checkbox"
              aria-label={`Select ${title}`}
              checked={selectable.selected}
              onChange={({ nativeEvent }) =>
                selectable.toggle('shiftKey' in nativeEvent && nativeEvent.shiftKey === true)
              }
            />
          )}
        </label>
      )}
      <span className="indent" style={{ width: depth * layout.indentPx }} />
      <span className="fold">
        {children > 0 && (
          <Button
            look="quiet"
            icon={folded ? ChevronRight : ChevronDown}
            label={`Tasks of ${title}`}
            aria-expanded={!folded}
            onClick={fold}
          />
        )}
      </span>
      <KindIcon kind={facts.kind} />
      <a href={sessionHref(sessionId)} onClick={onLinkClick}>
        <Highlighted text={title} ranges={inTitle?.ranges ?? []} />
      </a>
      <span className="row-facts">
        <span className="about">
          {outOfView.length > 0 ? (
            <Matches matches={outOfView} context={layout.context} />
          ) : (
            subtitleOf(facts)
          )}
        </span>
        {facts.kind === 'terminal' && facts.lease && (
          <span className="chip wide-only" title="Holds the lease">
            <Hand size={12} aria-hidden /> {facts.lease.caller.id}
          </span>
        )}
        <ClosedChip facts={facts} />
        <span className="state">
          <Badge status={statusOf(facts)} />
        </span>
        <span className="where wide-only">{facts.node}</span>
        <span className="when wide-only">{formatAge(facts.lastActive, now)}</span>
      </span>
      <SessionMenu facts={facts} />
    </li>
  );
}
