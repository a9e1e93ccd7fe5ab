// The frame around every view: the top bar, the reconnecting banner, and the shortcuts.
import { LoaderCircle } from 'lucide-react';
import { useEffect, useRef, type ReactNode } from 'react';
import { Home } from '../home/home.js';
import { Nodes } from '../nodes/nodes.js';
import { Button } from '../components/button.js';
import { ErrorBoundary, Problem } from '../components/states.js';
import { SessionPage } from '../sessions/session-page.js';
import { pendingActions } from '../state/actions.js';
import { useObservable } from '../state/observable.js';
import { lastError } from '../state/errors.js';
import { connectionError } from '../state/login.js';
import { route } from '../state/route.js';
import { useApp } from '../state/hooks.js';
import { Modal } from './modal.js';
import { useShortcuts } from './shortcuts.js';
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
  const linked = useApp().client.login?.sessionId;
  const currentRoute = useObservable(route);
  const sessionId =
    linked ?? (currentRoute.view === 'session' ? currentRoute.sessionId : undefined);
  const page = sessionId ?? currentRoute.view;
  const main = useRef<HTMLElement>(null);
  const firstPage = useRef<string>(page);
  useShortcuts();
  useEffect(() => {
    // The focused element was removed with the previous view.
    if (page !== firstPage.current && !main.current?.contains(document.activeElement))
      main.current?.focus();
    if (page !== firstPage.current) firstPage.current = '';
    lastError.set(undefined);
  }, [page]);
  return (
    <div className="app">
      <TopBar sessionId={sessionId} />
      <Reconnecting />
      <main ref={main} key={page} tabIndex={-1}>
        <ErrorBoundary
          fallback={
            <Problem retry={() => location.reload()}>This view could not be displayed.</Problem>
          }
        >
          {sessionId ? (
            <SessionPage sessionId={sessionId} />
          ) : currentRoute.view === 'nodes' ? (
            <Nodes />
          ) : (
            <Home />
          )}
        </ErrorBoundary>
        <Toasts />
      </main>
      <Modal />
    </div>
  );
}
