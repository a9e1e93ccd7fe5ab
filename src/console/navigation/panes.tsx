// Shows one session, or two side by side. A narrow window shows the active one, with a switch.
import { Fragment, useRef, useState, type MouseEvent, type ReactNode } from 'react';
import { ErrorBoundary, Problem } from '../components/states.js';
import { SessionPage } from '../sessions/session-page.js';
import { useListedFacts } from '../sessions/use-facts.js';
import { useObservable } from '../state/observable.js';
import { activePane, focusPane, panesOf, parseRoute, showSession } from '../state/route.js';
import { readStored, writeStored } from '../state/storage.js';
import { Divider, EVEN_PERCENT } from './divider.js';
import { fitsTwoPanes } from './layout.js';
import { usePaneFocus } from './pane-focus.js';

/** A link to another session opens in its own pane, so that the other pane stays. */
function followLink(event: MouseEvent): void {
  const { target, defaultPrevented, ctrlKey, metaKey, shiftKey, altKey } = event;
  if (defaultPrevented || ctrlKey || metaKey || shiftKey || altKey) return;
  const href = target instanceof Element ? target.closest('a')?.getAttribute('href') : undefined;
  const [sessionId] = panesOf(parseRoute(href ?? ''));
  if (!sessionId) return;
  event.preventDefault();
  showSession(sessionId);
}

interface PaneProps {
  sessionId: string;
  split: boolean;
  active: boolean;
  /** A covered pane keeps its size, since its terminal may be under control. */
  covered: boolean;
}

function Pane({ sessionId, split, active, covered }: PaneProps): ReactNode {
  const ref = useRef<HTMLDivElement>(null);
  const [onFocus, title] = [usePaneFocus(ref, sessionId), useListedFacts(sessionId)?.title];
  /** A terminal's bars keep the focus where it is, which must not be in the other pane. */
  const onMouseDown = ({ defaultPrevented, currentTarget }: MouseEvent): void => {
    if (split && defaultPrevented && !currentTarget.contains(document.activeElement))
      focusPane(sessionId);
  };
  return (
    <div
      ref={ref}
      className={active ? 'pane active' : 'pane'}
      role={split ? 'group' : undefined}
      aria-label={split ? title : undefined}
      tabIndex={-1}
      inert={covered}
      onFocus={onFocus}
      onPointerDownCapture={() => activePane.set(sessionId)}
      onMouseDown={onMouseDown}
      onClick={followLink}
    >
      <ErrorBoundary
        fallback={
          <Problem retry={() => location.reload()}>This view could not be displayed.</Problem>
        }
      >
        <SessionPage sessionId={sessionId} split={split} covered={covered} />
      </ErrorBoundary>
    </div>
  );
}

function PaneButton({ sessionId, active }: { sessionId: string; active: boolean }): ReactNode {
  return (
    <button type="button" aria-pressed={active} onClick={() => showSession(sessionId)}>
      <span className="clipped">{useListedFacts(sessionId)?.title || sessionId}</span>
    </button>
  );
}

export function Panes({ sessionIds }: { sessionIds: readonly string[] }): ReactNode {
  const [active, wide] = [useObservable(activePane), useObservable(fitsTwoPanes)];
  const [percent, setPercent] = useState(
    () => Number(readStored('divider', 'sessionStorage')) || EVEN_PERCENT,
  );
  const move = (to: number): void => {
    writeStored('divider', String(to), 'sessionStorage');
    setPercent(to);
  };
  const split = sessionIds.length > 1;
  const [sideBySide, stacked] = [split && wide, split && !wide];
  const gridTemplateColumns = `minmax(var(--min-pane), ${percent}fr) 1px minmax(var(--min-pane), ${100 - percent}fr)`;
  return (
    <div
      className={sideBySide ? 'panes side-by-side' : stacked ? 'panes stacked' : 'panes'}
      style={sideBySide ? { gridTemplateColumns } : undefined}
    >
      {stacked && (
        <div className="segments" role="group" aria-label="Pane">
          {sessionIds.map((id) => (
            <PaneButton key={id} sessionId={id} active={id === active} />
          ))}
        </div>
      )}
      {/* Keyed by session, so that a pane stays mounted while the other one opens and closes. */}
      {sessionIds.map((id, index) => (
        <Fragment key={id}>
          {sideBySide && index > 0 && <Divider percent={percent} move={move} />}
          <Pane
            sessionId={id}
            split={split}
            active={id === active}
            covered={stacked && id !== active}
          />
        </Fragment>
      ))}
    </div>
  );
}
