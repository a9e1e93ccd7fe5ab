// Single-key shortcuts, which work whenever the person is not typing in a field.
import { Fragment, useEffect } from 'react';
import { startAgent, startTerminal } from '../home/start-dialogs.js';
import { Dialog } from '../components/dialog.js';
import { go, HOME } from '../state/route.js';
import { useApp } from '../state/hooks.js';
import { showModal } from './modal.js';

const TYPING_PAUSE_MS = 2000;

const KEYS = [
  ['h', 'Go home, to what needs you'],
  ['/', 'Search the sessions'],
  ['↑ ↓', 'Move through the sessions'],
  ['t', 'Start a terminal', 'operate'],
  ['a', 'Start an agent', 'operate'],
  ['Ctrl \\', 'Give a terminal back', 'operate'],
  ['?', 'Show these keys'],
];

export function showShortcuts(mayOperate: boolean): void {
  showModal((close) => (
    <Dialog title="Keyboard" onClose={close}>
      <dl className="facts">
        {KEYS.filter(([, , needs]) => mayOperate || !needs).map(([key, description]) => (
          <Fragment key={key}>
            <dt>
              <kbd>{key}</kbd>
            </dt>
            <dd>{description}</dd>
          </Fragment>
        ))}
      </dl>
    </Dialog>
  ));
}

export function useShortcuts(): void {
  const { can } = useApp();
  useEffect(() => {
    const actions: Record<string, (() => void) | false> = {
      h: () => go(HOME),
      '/': () => document.querySelector<HTMLElement>('input[type=search]')?.focus(),
      t: can.operate && startTerminal,
      a: can.operate && startAgent,
      '?': () => showShortcuts(can.operate),
    };
    let lastTypedAt = -Infinity;
    const onKey = (event: KeyboardEvent): void => {
      const { key, target, ctrlKey, metaKey, altKey } = event;
      const typing = target instanceof Element && target.closest('input, textarea, select, dialog');
      const action = can.browse && !(typing || ctrlKey || metaKey || altKey) && actions[key];
      // If a field disappears while someone types in it, the rest of their text must not open a
      // dialog.
      const isStrayTyping = /^[at]$/.test(key) && event.timeStamp - lastTypedAt < TYPING_PAUSE_MS;
      if (key.length === 1 && (!action || isStrayTyping)) lastTypedAt = event.timeStamp;
      if (!action || isStrayTyping) return;
      event.preventDefault();
      action();
    };
    addEventListener('keydown', onKey, true);
    return () => removeEventListener('keydown', onKey, true);
  }, [can]);
}
