// The page of a terminal session: its screen, log or replay, with tabs beside it.
import type { TerminalFacts } from 'holdfast/browser';
import { useState, type KeyboardEvent, type ReactNode, type SyntheticEvent } from 'react';
import { LogView } from '../log/log-view.js';
import { TargetBar } from '../log/target-bar.js';
import type { OpenAt, Subject, Target } from '../log/target.js';
import { useMatchSteps } from '../log/use-match-steps.js';
import { useSearch, type SearchTerms } from '../log/use-search.js';
import { useStoredPlace } from '../log/use-stored-place.js';
import { useApp } from '../state/hooks.js';
import { showTab, showView } from '../navigation/session-places.js';
import { usePlace } from '../state/place.js';
import { focusPane } from '../state/route.js';
import { holdsLease } from './keyboard-control.js';
import { Live } from './live.js';
import { Replay } from './replay.js';
import { SidePanel } from './side-panel.js';
import { viewNamed, ViewSwitch, type View } from './view-switch.js';

export function TerminalView({ facts }: { facts: TerminalFacts }): ReactNode {
  const { client } = useApp();
  const { sessionId, reachable } = facts;
  const [storedView] = usePlace(sessionId, 'view');
  const [panel, setPanel] = usePlace(sessionId, 'panel');
  const [target, setTarget] = useStoredPlace<Target>(sessionId, 'target');
  // The log and the replay need the session's node. The screen can show its replica.
  const view = reachable ? viewNamed(storedView) : 'live';

  // Control ends when the screen is unmounted, so a controlled screen is only hidden.
  const hasLease = holdsLease(client, facts);
  const [keepsScreen, setKeepsScreen] = useState(false);
  if (view === 'live' && keepsScreen !== hasLease) setKeepsScreen(hasLease);

  const show = (next: View): void => {
    showView(sessionId, next);
    focusPane(sessionId, 'view');
  };
  const choose = (subject: Subject): void => setTarget({ ...subject, chosenAt: Date.now() });
  const openAt: OpenAt = (subject, next) => {
    choose(subject);
    show(next);
  };

  const found = useSearch(sessionId, reachable);
  const start = (terms?: SearchTerms): void => {
    if (target?.kind === 'match') setTarget(undefined);
    found.start(terms);
  };
  const search = { ...found, start };
  const step = useMatchSteps(search, target, choose);
  const onKeyDown = (event: KeyboardEvent): void => {
    const { key, shiftKey, ctrlKey, metaKey } = event;
    if (view === 'live') return;
    if (key === 'F3' && search.terms) step(shiftKey ? -1 : 1);
    // The browser's own search would see only the loaded lines.
    else if (key === 'f' && (ctrlKey || metaKey)) {
      showTab(sessionId, 'Search');
      focusPane(sessionId, 'search');
    } else return;
    event.preventDefault();
  };

  const keepsControl = view !== 'live' && keepsScreen && hasLease;
  const tools = reachable && <ViewSwitch shown={view} {...{ show, keepsControl }} />;
  const clear = (): void => {
    setTarget(undefined);
    focusPane(sessionId, 'view');
  };
  /** In a narrow pane, the open panel covers the rows where the person types. */
  const uncover = ({ target: used }: SyntheticEvent): void => {
    if (used instanceof Element && used.closest('.driving .screen')) setPanel(undefined);
  };
  const footer = target && <TargetBar {...{ target, search, step, clear }} />;
  return (
    <div className="terminal-view" onKeyDown={onKeyDown}>
      <div className="stage" onClick={uncover} onKeyDownCapture={uncover}>
        {(view === 'live' || keepsScreen) && (
          <div className="live" inert={view !== 'live'}>
            <Live facts={facts} tools={tools} />
          </div>
        )}
        {view === 'log' && (
          <LogView {...{ facts, target, tools, footer }} matches={search.matches} />
        )}
        {view === 'replay' && <Replay {...{ sessionId, tools, footer }} subject={target} />}
      </div>
      <SidePanel
        {...{ facts, search, target, openAt }}
        isOpen={panel !== undefined}
        setOpen={(isOpen) => setPanel(isOpen ? 'open' : undefined)}
      />
    </div>
  );
}
