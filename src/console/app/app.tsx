// The frame around every view: the top bar, the reconnecting banner, and the sidebar.
import { LoaderCircle } from 'lucide-react';
import { useEffect, useRef, type ReactNode } from 'react';
import { Home } from '../home/home.js';
import { Nodes } from '../nodes/nodes.js';
import { Compare } from '../review/compare.js';
import { Button } from '../components/button.js';
import { ErrorBoundary, Problem } from '../components/states.js';
import { Panes } from '../navigation/panes.js';
import { Sidebar } from '../navigation/sidebar.js';
import { pendingActions } from '../state/actions.js';
import { useObservable } from '../state/observable.js';
import { lastError } from '../state/errors.js';
import { connectionError } from '../state/login.js';
import { panesOf, route } from '../state/route.js';
import { useApp } from '../state/hooks.js';
import { Modal } from './modal.js';
import { Toasts } from './toasts.js';
import { TopBar } from './top-bar.js';

function Reconnecting(): ReactNode {
  const [cause, actions] = [useObservable(connectionError), useObservable(pendingActions)];
  return (
    <div role="status">
      {cause && (
        <div className="reconnecting">
          <LoaderCircle className="spin" size={15} aria-hidden />
          <span>
            <strong>Reconnecting…</strong> Sessions keep running. If this lasts, run “holdfast
            open”.<span className="cause">{cause}</span>
            {actions.map(({ id, name, cancel }) => (
              <span key={id} className="line">
                “{name}” is waiting.
                <Button aria-label={`Cancel “${name}”`} onClick={cancel}>
                  Cancel
                </Button>
              </span>
            ))}
          </span>
        </div>
      )}
    </div>
  );
}

export function App(): ReactNode {
  const app = useApp();
  const [linked, currentRoute] = [app.client.login?.sessionId, useObservable(route)];
  const sessionIds = linked ? [linked] : panesOf(currentRoute);
  const view = linked ? 'session' : currentRoute.view;
  const main = useRef<HTMLElement>(null);
  const previousView = useRef(view);
  useEffect(() => lastError.set(undefined), [currentRoute]);
  useEffect(() => {
    // The focused element was removed with the previous view. A pane takes the focus by itself.
    const hasChanged = view !== previousView.current && view !== 'session';
    if (hasChanged && !main.current?.contains(document.activeElement)) main.current?.focus();
    previousView.current = view;
  }, [view]);
  return (
    <div className="app">
      <TopBar />
      <Reconnecting />
      <div className="app-body">
        {view === 'session' && app.can.browse && <Sidebar />}
        <main ref={main} key={view} tabIndex={-1}>
          <ErrorBoundary
            fallback={
              <Problem retry={() => location.reload()}>This view could not be displayed.</Problem>
            }
          >
            {view === 'session' ? (
              <Panes sessionIds={sessionIds} />
            ) : currentRoute.view === 'compare' ? (
              <Compare key={currentRoute.comparisonId} comparisonId={currentRoute.comparisonId} />
            ) : view === 'nodes' ? (
              <Nodes />
            ) : (
              <Home />
            )}
          </ErrorBoundary>
          <Toasts />
        </main>
      </div>
      <Modal />
    </div>
  );
}
