// The keys of the dashboard's list: what each does, what it needs, and how the help describes it.
import { isFinished } from '../../protocol/lifecycle.js';
import type { SessionFacts } from '../../protocol/session.js';
import { keyLabel, type ReservedKeys } from '../attach/reserved-keys.js';
import { answer, questionOf } from './dialogs/answer.js';
import { isCancel, Scroller, type Host } from './dialogs/dialog.js';
import { confirmClose, confirmRestart } from './dialogs/end-session.js';
import { openAgentForm, openRenameForm, openStartForm } from './dialogs/forms.js';
import { labelOf, type Entry } from './session-table.js';
import { wrap } from './styled-text.js';
import type { KeyHint } from './view/frame.js';

export interface CommandHost extends Host {
  keys: ReservedKeys;
  /** The session that the user was in last. */
  current?: SessionFacts;
  move(by: number | 'pageup' | 'pagedown'): void;
  search(): void;
  goToLast(): void;
  goToNext(): void;
  back(): void;
  quit(): void;
}

interface Command {
  keys: string[];
  /** The keys as the help names them, and what they do. */
  help?: KeyHint;
  /** Changes something, so a watcher may not. */
  needs?: keyof Host['may'];
  /** Works before the list has loaded. */
  immediate?: boolean;
  run(host: CommandHost, selected: SessionFacts | undefined): void;
}

function onSelected(run: (host: CommandHost, facts: SessionFacts) => void): Command['run'] {
  return (host, facts) => facts && run(host, facts);
}

export function openSelected(host: Host, facts: SessionFacts): void {
  host.runFirst(`Opening ${labelOf(facts)}`, (signal) => host.goTo(facts, signal));
}

function dismiss(host: Host, { sessionId }: SessionFacts): void {
  const items = host.list.itemsOf(sessionId);
  host.run('Dismissing', async () => {
    await host.client.markSeen(items);
    return items.some(({ action }) => action)
      ? "An agent's request stays until you answer it."
      : '';
  });
}

export const COMMANDS: Command[] = [
  {
    keys: ['down', 'j', 'ctrl+n'],
    help: ['Up Down, k j', 'Select a session. Also PgUp, PgDn, g and G.'],
    run: (host) => host.move(1),
  },
  { keys: ['up', 'k', 'ctrl+p'], run: (host) => host.move(-1) },
  { keys: ['pagedown', 'ctrl+f'], run: (host) => host.move('pagedown') },
  { keys: ['pageup', 'ctrl+b'], run: (host) => host.move('pageup') },
  { keys: ['home', 'g'], run: (host) => host.move(-Infinity) },
  { keys: ['end', 'G'], run: (host) => host.move(Infinity) },
  {
    keys: ['enter'],
    help: ['Enter', "Attach, talk to an agent, or read a finished session's output"],
    run: onSelected(openSelected),
  },
  { keys: ['a'], help: ['a', 'Answer its approval request or question'], run: onSelected(answer) },
  {
    keys: ['n'],
    help: ['n', 'Go to the next session that needs you'],
    run: (host) => host.goToNext(),
  },
  {
    keys: ['l'],
    help: ['l', 'Go to the last session'],
    immediate: true,
    run: (host) => host.goToLast(),
  },
  {
    keys: ['/'],
    help: ['/', 'Search names, states, commands, directories, nodes and labels'],
    run: (host) => host.search(),
  },
  {
    keys: ['c'],
    help: ['c', 'Start a shell or a command'],
    needs: 'operate',
    run: (host) => openStartForm(host, host.current),
  },
  {
    keys: ['C'],
    help: ['C', 'Start an agent'],
    needs: 'operate',
    run: (host) =>
      host.runFirst('Finding agents', (signal) => openAgentForm(host, host.current, signal)),
  },
  { keys: ['r'], help: ['r', 'Restart it'], needs: 'operate', run: onSelected(confirmRestart) },
  {
    keys: ['x'],
    help: ['x', 'Close it, or delete it if it has finished'],
    needs: 'operate',
    run: onSelected(confirmClose),
  },
  { keys: [','], help: [',', 'Rename it'], needs: 'operate', run: onSelected(openRenameForm) },
  {
    keys: ['d'],
    help: ['d', 'Dismiss it from what needs you'],
    needs: 'answer',
    run: onSelected(dismiss),
  },
  {
    keys: ['escape'],
    help: ['Esc', 'Clear the search, or go back to your session'],
    immediate: true,
    run: (host) => host.back(),
  },
  {
    keys: ['q', 'ctrl+c'],
    help: ['q', 'Quit. Sessions keep running.'],
    immediate: true,
    run: (host) => host.quit(),
  },
  { keys: ['?'], immediate: true, run: openHelp },
];

function openHelp(host: CommandHost): void {
  const { detach, dashboard, last, next } = host.keys;
  const open = dashboard && keyLabel(dashboard);
  const attached: (KeyHint | undefined | '')[] = [
    [keyLabel(detach), 'Detach'],
    open && [open, 'Open the dashboard. Press it twice to send the key itself.'],
    last && [keyLabel(last), 'Go to the last session'],
    next && [keyLabel(next), 'Go to the next session that needs you'],
  ];
  const table = (hints: (KeyHint | undefined | '')[], width: number): string[] =>
    hints.flatMap((hint) =>
      hint
        ? wrap(hint[1], Math.max(8, width - 14)).map(
            (row, at) => host.paint('cyan', (at ? '' : hint[0]).padEnd(14)) + row,
          )
        : [],
    );
  const scroller = new Scroller();
  host.push({
    fullScreen: true,
    onKey: (key) =>
      void (
        !scroller.onKey(key) &&
        (isCancel(key) || ['q', '?', 'enter'].includes(key.name)) &&
        host.pop()
      ),
    draw({ width, height }) {
      const rows = [
        ...table(
          COMMANDS.map(({ help }) => help),
          width,
        ),
        '',
        host.paint('bold', 'While attached'),
        ...table(attached, width),
      ];
      return { title: 'Keys', ...scroller.draw(rows, height), keys: [['Esc', 'back']] };
    },
  });
}

/** The keys that apply now, the most useful first. */
export function hintsFor(host: CommandHost, entry: Entry | undefined): KeyHint[] {
  const { operate, answer: mayAnswer } = host.may;
  const facts = entry?.facts;
  const live = facts !== undefined && !isFinished(facts.lifecycle);
  const attaches = live && facts.kind === 'terminal' && facts.pty;
  const hints: (KeyHint | false | undefined)[] = [
    facts && questionOf(host, facts.sessionId) && ['a', mayAnswer ? 'answer' : 'read'],
    facts && ['Enter', attaches ? (operate ? 'attach' : 'watch') : 'open'],
    operate && ['c', 'new'],
    facts && ['/', 'search'],
    ['q', 'quit'],
    host.list.items.length > 0 && ['n', 'next'],
    facts && operate && ['x', live ? 'close' : 'delete'],
    facts && operate && ['r', 'restart'],
    entry?.item && !entry.item.action && mayAnswer && ['d', 'dismiss'],
    host.current && ['Esc', 'back'],
    ['?', 'help'],
  ];
  return hints.filter((hint) => Array.isArray(hint));
}
