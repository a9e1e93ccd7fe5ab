// The sidebar of sessions. It is docked in a wide window, and is a drawer in a narrow one.
import { Bot, SquareTerminal, X } from 'lucide-react';
import { useCallback, useLayoutEffect, useRef, useState, type ReactNode } from 'react';
import { Button } from '../components/button.js';
import { Loading, Problem } from '../components/states.js';
import { startAgent, startTerminal } from '../home/start-dialogs.js';
import { useApp } from '../state/hooks.js';
import { useNeeds } from '../state/needs.js';
import { useObservable } from '../state/observable.js';
import { showBeside, showSession } from '../state/route.js';
import { drawerOpen, fitsSidebar, fitsTwoPanes, sidebarHidden } from './layout.js';
import { SidebarList } from './sidebar-list.js';
import { useGroups } from './use-groups.js';

/** `close` closes the drawer, if the sidebar is in one. */
function Contents({ close }: { close?(): void }): ReactNode {
  const { can, overview } = useApp();
  const area = useRef<HTMLElement>(null);
  const [groups, { error }] = [useGroups(useNeeds(), area), useObservable(overview.listing)];
  const open = useCallback(
    (sessionId: string, beside: boolean) => {
      close?.();
      if (beside && fitsTwoPanes.get()) showBeside(sessionId);
      else showSession(sessionId);
    },
    [close],
  );
  const closeThen = (start: () => void) => (): void => {
    close?.();
    start();
  };
  return (
    <nav ref={area} className="sidebar" aria-label="Sidebar">
      {(can.operate || close) && (
        <div className="sidebar-head">
          {can.operate ? (
            <>
              <Button icon={SquareTerminal} onClick={closeThen(startTerminal)}>
                New terminal
              </Button>
              <Button icon={Bot} onClick={closeThen(startAgent)}>
                New agent
              </Button>
            </>
          ) : (
            <strong className="spacer">Sessions</strong>
          )}
          {close && <Button look="quiet" icon={X} label="Close the sidebar" onClick={close} />}
        </div>
      )}
      {groups?.length ? (
        <SidebarList groups={groups} open={open} />
      ) : error ? (
        <Problem retry={overview.relist}>{error}</Problem>
      ) : groups ? (
        <p className="hint">No sessions are open.</p>
      ) : (
        <Loading what="the sessions" />
      )}
    </nav>
  );
}

function Drawer(): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  // The list can be measured and scrolled only once the dialog is displayed.
  const [displayed, setDisplayed] = useState(false);
  useLayoutEffect(() => {
    dialog.current?.showModal();
    setDisplayed(true);
  }, []);
  const close = useCallback(() => {
    dialog.current?.close();
    drawerOpen.set(false);
  }, []);
  return (
    <dialog
      ref={dialog}
      className="drawer"
      aria-label="Sidebar"
      onClose={close}
      onClick={({ target }) => target === dialog.current && close()}
    >
      {displayed && <Contents close={close} />}
    </dialog>
  );
}

export function Sidebar(): ReactNode {
  const [docks, hidden, drawn] = [
    useObservable(fitsSidebar),
    useObservable(sidebarHidden),
    useObservable(drawerOpen),
  ];
  if (docks) return !hidden && <Contents />;
  return drawn && <Drawer />;
}
