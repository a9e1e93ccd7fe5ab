// The bar at the top of every view.
import {
  Bell,
  BellOff,
  ChevronsRight,
  CircleUser,
  Keyboard,
  LogOut,
  PanelLeft,
  Search,
} from 'lucide-react';
import type { ReactNode } from 'react';
import icon from '../icon.svg';
import { Button } from '../components/button.js';
import { Menu } from '../components/menu.js';
import { KEYS } from '../navigation/keys.js';
import {
  drawerOpen,
  fitsSidebar,
  fitsTwoPanes,
  sidebarHidden,
  toggleSidebar,
} from '../navigation/layout.js';
import { goToNextNeed } from '../navigation/next-need.js';
import { showPalette } from '../navigation/palette.js';
import { UnseenMark } from '../navigation/unseen-mark.js';
import { useObservable } from '../state/observable.js';
import { useNeeds } from '../state/needs.js';
import { activePane, HOME, NODES, route } from '../state/route.js';
import { useIsUnseen } from '../state/seen.js';
import { notifying, theme } from '../state/storage.js';
import { useApp } from '../state/hooks.js';
import { keepTerminalFocus } from '../terminals/return-focus.js';
import { toggleNotifications, useAlerts } from './alerts.js';
import { askToLogOut } from './log-out.js';
import { showShortcuts } from './shortcut-list.js';
import { useShortcuts } from './shortcuts.js';
import { otherThemes } from './themes.js';

/** While the sidebar is out of sight, its button carries its mark. */
function SidebarButton(): ReactNode {
  const [{ sessions }, isUnseen, docks, hidden, drawn] = [
    useObservable(useApp().overview.listing),
    useIsUnseen(),
    useObservable(fitsSidebar),
    useObservable(sidebarHidden),
    useObservable(drawerOpen),
  ];
  const shown = docks ? !hidden : drawn;
  return (
    <span className="sidebar-button">
      <Button
        look="quiet"
        icon={PanelLeft}
        label="Sidebar"
        title={`Sidebar (${KEYS.sidebar})`}
        aria-expanded={shown}
        onClick={toggleSidebar}
      />
      {!shown && [...sessions.values()].some(isUnseen) && <UnseenMark />}
    </span>
  );
}

export function TopBar(): ReactNode {
  const { client, can } = useApp();
  const [needs, { view }, notifies, chosenTheme, wide] = [
    useNeeds(),
    useObservable(route),
    useObservable(notifying),
    useObservable(theme),
    useObservable(fitsTwoPanes),
  ];
  const active = useObservable(activePane);
  useAlerts(needs, client.login?.sessionId ?? active);
  useShortcuts(needs);
  return (
    <header className="top-bar" onMouseDown={keepTerminalFocus}>
      {can.browse && view === 'session' && <SidebarButton />}
      <span className="brand">
        <img src={icon} alt="" width={22} height={22} /> <span>Holdfast</span>
      </span>
      {can.browse && (
        <nav aria-label="Views">
          <a href={HOME} aria-current={view === 'home' ? 'page' : undefined}>
            Sessions
            {needs.length > 0 && (
              <span className="count urgent">
                {needs.length}
                <span className="unseen"> need you</span>
              </span>
            )}
          </a>
          <a href={NODES} aria-current={view === 'nodes' ? 'page' : undefined}>
            Nodes
          </a>
        </nav>
      )}
      <span className="spacer" />
      {!can.operate && (wide || !can.browse) && (
        <span className="chip">{can.approve ? 'Approvals only' : 'Read-only'}</span>
      )}
      {can.browse && needs.length > 0 && (
        <Button
          className="button quiet next-need"
          icon={ChevronsRight}
          label="Next that needs you"
          title={`Next that needs you (${KEYS.nextNeed})`}
          data-repeats
          onClick={() => goToNextNeed(needs)}
        >
          <span className="terse">Next</span>
        </Button>
      )}
      {can.browse && (
        <Button className="button quiet jump" icon={Search} onClick={() => showPalette()}>
          <span className="terse">Jump to…</span>
          <kbd aria-hidden>{KEYS.palette}</kbd>
        </Button>
      )}
      {can.browse && wide && (
        <Button
          look="quiet"
          icon={notifies ? Bell : BellOff}
          label="Notifications"
          aria-pressed={Boolean(notifies)}
          onClick={() => void toggleNotifications()}
        />
      )}
      <Menu
        label="Account and theme"
        icon={CircleUser}
        heading={`${client.owner} · ${client.login?.role}`}
        items={[
          ...otherThemes(chosenTheme),
          can.browse &&
            !wide && {
              name: `Turn notifications ${notifies ? 'off' : 'on'}`,
              icon: notifies ? BellOff : Bell,
              pick: () => void toggleNotifications(),
            },
          can.browse && {
            name: 'Keyboard',
            icon: Keyboard,
            pick: () => showShortcuts(can.operate),
          },
          { name: can.browse ? 'Log out' : 'Leave this link', icon: LogOut, pick: askToLogOut },
        ]}
      />
    </header>
  );
}
