// The bar at the top of every view.
import { Bell, BellOff, CircleUser, Keyboard, LogOut, Monitor, Moon, Sun } from 'lucide-react';
import type { ReactNode } from 'react';
import icon from '../icon.svg';
import { Button } from '../components/button.js';
import { Menu } from '../components/menu.js';
import { useObservable } from '../state/observable.js';
import { useNeeds } from '../state/needs.js';
import { HOME, NODES, route } from '../state/route.js';
import { notifying, theme } from '../state/storage.js';
import { useApp } from '../state/hooks.js';
import { toggleNotifications, useAlerts } from './alerts.js';
import { askToLogOut } from './log-out.js';
import { showShortcuts } from './shortcuts.js';

export function TopBar({ sessionId }: { sessionId?: string }): ReactNode {
  const { client, can } = useApp();
  const [needs, { view }, notifies, chosenTheme] = [
    useNeeds(),
    useObservable(route),
    useObservable(notifying),
    useObservable(theme),
  ];
  useAlerts(needs, sessionId);
  return (
    <header className="top-bar">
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
      {!can.operate && <span className="chip">{can.approve ? 'Approvals only' : 'Read-only'}</span>}
      {can.browse && (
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
          chosenTheme !== 'light' && {
            name: 'Light theme',
            icon: Sun,
            pick: () => theme.set('light'),
          },
          chosenTheme !== 'dark' && {
            name: 'Dark theme',
            icon: Moon,
            pick: () => theme.set('dark'),
          },
          chosenTheme !== '' && {
            name: "The system's theme",
            icon: Monitor,
            pick: () => theme.set(''),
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
