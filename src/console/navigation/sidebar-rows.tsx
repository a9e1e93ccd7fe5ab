// The sidebar's two kinds of row: a group's heading, and a session.
import type { SessionFacts } from 'holdfast/browser';
import {
  Check,
  ChevronDown,
  ChevronRight,
  CircleAlert,
  CircleDashed,
  CircleOff,
  Columns2,
  X,
  type LucideIcon,
} from 'lucide-react';
import { memo, useId, type MouseEvent, type ReactNode } from 'react';
import { KindIcon } from '../components/badge.js';
import { Button } from '../components/button.js';
import { sessionHref } from '../state/route.js';
import { isLive, statusOf, type Tone } from '../state/status.js';
import { keepTerminalFocus } from '../terminals/return-focus.js';
import { NEEDS_YOU, type Group } from './session-groups.js';
import { UnseenMark } from './unseen-mark.js';

const INDENT_PX = 14;

/** Each tone has its own shape, so that colour is not the only cue. */
const TONE_ICONS: Record<Tone, LucideIcon | undefined> = {
  busy: CircleDashed,
  idle: undefined,
  waiting: CircleAlert,
  good: Check,
  bad: X,
  over: CircleOff,
};

interface HeadingProps {
  group: Group;
  collapsed: boolean;
  unseen: boolean;
  tabIndex: number;
  toggle(): void;
}

export function GroupHeading({
  group: { key, name, node, path, members },
  collapsed,
  unseen,
  tabIndex,
  toggle,
}: HeadingProps): ReactNode {
  const Chevron = collapsed ? ChevronRight : ChevronDown;
  return (
    <button
      type="button"
      className="sidebar-group"
      title={path && `${path} on ${node}`}
      aria-expanded={!collapsed}
      tabIndex={tabIndex}
      onMouseDown={keepTerminalFocus}
      onClick={toggle}
    >
      <Chevron size={14} aria-hidden />
      <span className="clipped">{name}</span>
      {unseen && <UnseenMark />}
      <span className={key === NEEDS_YOU ? 'count urgent' : 'count'}>
        {members.length.toLocaleString('en')}
      </span>
    </button>
  );
}

interface RowProps {
  facts: SessionFacts;
  depth: number;
  location?: string;
  /** Set if a pane shows the session. */
  pane?: 'active' | 'other';
  unseen: boolean;
  offersBeside: boolean;
  tabIndex: number;
  open(sessionId: string, beside: boolean): void;
}

export const SessionRow = memo(function SessionRow(props: RowProps): ReactNode {
  const { facts, depth, location, pane, unseen, offersBeside, tabIndex, open } = props;
  const { sessionId, title, kind, worktree } = facts;
  const [[status, tone], titleId] = [statusOf(facts), useId()];
  const StatusIcon = TONE_ICONS[tone];
  const onClick = (event: MouseEvent): void => {
    // The browser opens the link in a new tab or window.
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    open(sessionId, event.altKey);
  };
  const looks = [
    'sidebar-session',
    pane && `in-${pane}-pane`,
    !isLive(facts) && !location && 'ended',
  ];
  return (
    <div className={looks.filter(Boolean).join(' ')}>
      <a
        href={sessionHref(sessionId)}
        title={[title, status, worktree?.branch].filter(Boolean).join('\n')}
        aria-current={pane === 'active' ? 'page' : undefined}
        tabIndex={tabIndex}
        style={{ marginLeft: depth * INDENT_PX }}
        onClick={onClick}
        onKeyDown={(event) => {
          if (event.key !== 'Enter' || !event.shiftKey) return;
          event.preventDefault();
          open(sessionId, true);
        }}
      >
        <KindIcon kind={kind} />
        <span id={titleId} className="sidebar-title clipped">
          {title || sessionId}
        </span>
        <span className="about">{location}</span>
        {unseen && <UnseenMark />}
        <span className={`sidebar-status ${tone}`}>
          {StatusIcon && <StatusIcon size={14} aria-hidden />}
          <span className="unseen">{status}</span>
        </span>
      </a>
      {offersBeside && !pane && (
        <Button
          look="quiet"
          icon={Columns2}
          label="Open beside"
          aria-describedby={titleId}
          tabIndex={-1}
          onClick={() => open(sessionId, true)}
        />
      )}
    </div>
  );
});
