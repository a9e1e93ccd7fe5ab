// Single keys that work wherever the person is not typing.
import { Fragment, useEffect } from 'react';
import { startAgent, startTerminal } from '../home/start-dialogs.js';
import { Dialog } from '../parts/dialog.js';
import { go, HOME } from '../state/route.js';
import { useVisit } from '../state/visit.js';
import { showModal } from './modal.js';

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
        {KEYS.filter(([, , needs]) => mayOperate || !needs).map(([key, does]) => (
          <Fragment key={key}>
            <dt>
              <kbd>{key}</kbd>
            </dt>
            <dd>{does}</dd>
          </Fragment>
        ))}
      </dl>
    </Dialog>
  ));
}

export function useShortcuts(): void {
  const { may } = useVisit();
  useEffect(() => {
    const actions: Record<string, (() => void) | false> = {
      h: () => go(HOME),
      '/': () => document.querySelector<HTMLElement>('input[type=search]')?.focus(),
      t: may.operate && startTerminal,
      a: may.operate && startAgent,
      '?': () => showShortcuts(may.operate),
    };
    const onKey = (event: KeyboardEvent): void => {
      const { key, target, ctrlKey, metaKey, altKey } = event;
      const typing = target instanceof Element && target.closest('input, textarea, select, dialog');
      const action = may.roam && !(typing || ctrlKey || metaKey || altKey) && actions[key];
      if (!action) return;
      event.preventDefault();
      action();
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, [may]);
}
