// The actions that the palette offers: those of the active session, and the page-wide ones.
import type { InboxItem, SessionFacts } from 'holdfast/browser';
import {
  ArrowLeftRight,
  Bell,
  BellOff,
  Bot,
  CheckCheck,
  ChevronsRight,
  Columns2,
  Hand,
  History,
  House,
  Keyboard,
  LogOut,
  PanelLeft,
  PanelTop,
  Radio,
  ScrollText,
  Server,
  Share2,
  SquareTerminal,
  X,
  type LucideIcon,
} from 'lucide-react';
import { toggleNotifications } from '../app/alerts.js';
import { askToLogOut, needsChoice } from '../app/log-out.js';
import { showModal } from '../app/modal.js';
import { showShortcuts } from '../app/shortcut-list.js';
import { otherThemes } from '../app/themes.js';
import { Button } from '../components/button.js';
import { Dialog } from '../components/dialog.js';
import { startAgent, startTerminal } from '../home/start-dialogs.js';
import { sessionActions } from '../sessions/session-actions.js';
import { Share } from '../sessions/share.js';
import type { AppState } from '../state/login.js';
import type { Need } from '../state/needs.js';
import { readPlace } from '../state/place.js';
import {
  closePane,
  focusOtherPane,
  focusPane,
  go,
  HOME,
  NODES,
  panesOf,
  route,
} from '../state/route.js';
import { markSeen, mayMarkSeen } from '../state/seen.js';
import { notifying } from '../state/storage.js';
import { holdsLease, mayTakeOver, requestControl } from '../terminals/keyboard-control.js';
import { KEYS } from './keys.js';
import { fitsSidebar, fitsTwoPanes, sidebarHidden, toggleSidebar } from './layout.js';
import { goToNextNeed } from './next-need.js';
import { showTab, showView } from './session-places.js';

export interface Command {
  name: string;
  icon: LucideIcon;
  danger?: boolean;
  shortcut?: string;
  pick(): void;
}

const offered = (commands: (Command | false)[]): Command[] =>
  commands.flatMap((command) => command || []);

/** The tabs that the session's view has, under the same conditions. */
function tabsOf(
  { can }: AppState,
  { kind, reachable, workspace, worktree }: SessionFacts,
): string[] {
  const tabs =
    kind === 'terminal'
      ? { Commands: reachable, Monitors: reachable, Search: reachable, Details: true }
      : {
          Conversation: true,
          Changes: reachable && workspace && worktree,
          Files: reachable && (can.operate || workspace),
          Tasks: reachable,
          Details: true,
        };
  return Object.entries(tabs).flatMap(([name, isOffered]) => (isOffered ? name : []));
}

function terminalCommands(app: AppState, facts: SessionFacts): Command[] {
  if (facts.kind !== 'terminal' || !facts.reachable) return [];
  const { sessionId } = facts;
  const show = (view: string): void => {
    showView(sessionId, view);
    focusPane(sessionId, 'view');
  };
  const takeOver = (): void => {
    show('live');
    requestControl(sessionId);
  };
  const views = [
    { name: 'Show the screen', icon: Radio, view: 'live' },
    { name: 'Show the log', icon: ScrollText, view: 'log' },
    { name: 'Show the replay', icon: History, view: 'replay' },
  ];
  const offersControl = mayTakeOver(app, facts) && !holdsLease(app.client, facts);
  return offered([
    offersControl && { name: 'Take over', icon: Hand, pick: takeOver },
    ...views
      .filter(({ view }) => view !== (readPlace(sessionId, 'view') ?? 'live'))
      .map(({ name, icon, view }) => ({ name, icon, pick: () => show(view) })),
  ]);
}

export function sessionCommands(
  app: AppState,
  facts: SessionFacts,
  chooseBeside: () => void,
): Command[] {
  const { sessionId } = facts;
  const split = panesOf(route.get()).length > 1;
  return offered([
    fitsTwoPanes.get() && { name: 'Open a session beside…', icon: Columns2, pick: chooseBeside },
    split && {
      ...{ name: 'Go to the other pane', icon: ArrowLeftRight, shortcut: KEYS.otherPane },
      pick: focusOtherPane,
    },
    split && { name: 'Close this pane', icon: X, pick: () => closePane(sessionId) },
    ...terminalCommands(app, facts),
    ...tabsOf(app, facts).map((tab) => ({
      name: `Show ${tab}`,
      icon: PanelTop,
      pick(): void {
        showTab(sessionId, tab);
        // Otherwise the text to search for would be typed into a controlled terminal.
        focusPane(sessionId, tab === 'Search' ? 'search' : undefined);
      },
    })),
    app.can.operate && {
      name: 'Share',
      icon: Share2,
      pick: () => showModal((close) => <Share sessionId={sessionId} close={close} />),
    },
    ...sessionActions(app, facts),
  ]);
}

/** In the palette a few letters and Enter reach it, so it always asks first. */
function confirmLogOut(): void {
  if (needsChoice()) return askToLogOut();
  showModal((close) => (
    <Dialog title="Log out?" onClose={close}>
      <p>This ends the login in all of this browser's tabs, and erases their drafts.</p>
      <div className="line">
        <Button look="danger" onClick={askToLogOut}>
          Log out
        </Button>
      </div>
    </Dialog>
  ));
}

export function pageCommands(
  app: AppState,
  needs: readonly Need[],
  unseen: readonly InboxItem[],
): Command[] {
  const { can } = app;
  const { view } = route.get();
  const showsSidebar = fitsSidebar.get() && !sidebarHidden.get();
  return offered([
    needs.length > 0 && {
      ...{ name: 'Go to the next that needs you', icon: ChevronsRight, shortcut: KEYS.nextNeed },
      pick: () => goToNextNeed(needs),
    },
    can.operate && {
      ...{ name: 'New terminal', icon: SquareTerminal, shortcut: KEYS.terminal },
      pick: () => startTerminal(),
    },
    can.operate && { name: 'New agent', icon: Bot, shortcut: KEYS.agent, pick: () => startAgent() },
    view !== 'home' && { name: 'Go home', icon: House, shortcut: KEYS.home, pick: () => go(HOME) },
    view !== 'nodes' && { name: 'Go to the nodes', icon: Server, pick: () => go(NODES) },
    view === 'session' && {
      name: showsSidebar ? 'Hide the sidebar' : 'Show the sidebar',
      ...{ icon: PanelLeft, shortcut: KEYS.sidebar, pick: toggleSidebar },
    },
    unseen.length > 0 &&
      mayMarkSeen(app) && {
        ...{ name: 'Mark everything as seen', icon: CheckCheck },
        pick: () => markSeen(app, unseen),
      },
    {
      name: `Turn notifications ${notifying.get() ? 'off' : 'on'}`,
      icon: notifying.get() ? BellOff : Bell,
      pick: () => void toggleNotifications(),
    },
    ...otherThemes(),
    {
      ...{ name: 'Keyboard shortcuts', icon: Keyboard, shortcut: KEYS.help },
      pick: () => showShortcuts(can.operate),
    },
    { name: 'Log out', icon: LogOut, pick: confirmLogOut },
  ]);
}
