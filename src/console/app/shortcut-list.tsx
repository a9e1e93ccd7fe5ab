// The dialog that lists the keyboard shortcuts.
import { Fragment } from 'react';
import { Dialog } from '../components/dialog.js';
import { KEYS } from '../navigation/keys.js';
import { showModal } from './modal.js';

type Shortcut = [keys: string, description: string, needs?: 'operate'];

const SECTIONS: Record<string, Shortcut[]> = {
  'When you are not typing': [
    [KEYS.palette, 'Jump to a session or an action'],
    [KEYS.nextNeed, 'Go to the next that needs you'],
    [KEYS.otherPane, 'Go to the other pane'],
    [KEYS.sidebar, 'Show or hide the sidebar'],
    [KEYS.home, 'Go home'],
    [KEYS.search, 'Search'],
    [KEYS.terminal, 'Start a terminal', 'operate'],
    [KEYS.agent, 'Start an agent', 'operate'],
    [KEYS.help, 'Show these keys'],
  ],
  'Anywhere, even in a terminal or a prompt': [
    [KEYS.paletteAnywhere, 'Jump to a session or an action'],
    [KEYS.nextNeedAnywhere, 'Go to the next that needs you'],
    [KEYS.otherPaneAnywhere, 'Go to the other pane'],
    ['Ctrl \\', 'Give a terminal back', 'operate'],
  ],
  'In the sidebar and the palette': [
    ['↑ ↓', 'Move through the sessions'],
    ['← →', 'Collapse or expand a group'],
    ['Shift Enter', 'Open the session beside this one'],
  ],
  'In the list on the home page': [
    ['Space', 'Select a session', 'operate'],
    ['Shift ↑ ↓', 'Extend the selection', 'operate'],
    ['Ctrl A', 'Select all that match', 'operate'],
    ['Delete', 'Delete the selected sessions', 'operate'],
    ['Esc', 'Clear the selection', 'operate'],
  ],
  'In a log or a replay': [
    ['Ctrl F', 'Search all the output'],
    ['F3', 'Go to the next match, or with Shift the previous'],
  ],
};

export function showShortcuts(mayOperate: boolean): void {
  const sections = Object.entries(SECTIONS)
    .map(([title, all]) => ({
      title,
      shortcuts: all.filter(([, , needs]) => mayOperate || !needs),
    }))
    .filter(({ shortcuts }) => shortcuts.length > 0);
  showModal((close) => (
    <Dialog title="Keyboard" onClose={close}>
      {sections.map(({ title, shortcuts }) => (
        <section key={title} className="shortcuts">
          <h3>{title}</h3>
          <dl className="facts">
            {shortcuts.map(([keys, description]) => (
              <Fragment key={keys}>
                <dt>
                  <kbd>{keys}</kbd>
                </dt>
                <dd>{description}</dd>
              </Fragment>
            ))}
          </dl>
        </section>
      ))}
    </Dialog>
  ));
}
