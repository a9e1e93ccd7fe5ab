// Formats the inbox as a table, with the command that deals with each item.
import { awaitsAnswer } from '../../protocol/inbox-kinds.js';
import type { InboxItem } from '../../protocol/inbox.js';
import { isFinished } from '../../protocol/lifecycle.js';
import type { Paint } from '../conversation/styles.js';
import { shortId } from '../resolve-session.js';
import { printable } from './printable.js';
import { ageOf } from './session-text.js';
import { fittedTable } from './table.js';
import { fitEnd } from './text-width.js';

/** Output for a file or a pipe is not fitted, and one long detail would pad every row. */
const MAX_TEXT_LENGTH = 100;

function commandFor({ kind, session, secret, fullScreen }: InboxItem): string {
  if (!session) return 'node ls';
  // The name of a session that has ended may have passed to a newer one.
  const target = (!isFinished(session.lifecycle) && session.name) || shortId(session.sessionId);
  // The table shows only the start of a request. This shows all of it, and how to answer.
  if (kind === 'approval' || kind === 'question') return `agent actions ${target}`;
  if (session.kind === 'agent') return `agent attach ${target}`;
  if (kind === 'input' && !fullScreen)
    return `send ${target} ${secret ? '--secret' : '--answer TEXT'}`;
  return `${isFinished(session.lifecycle) ? 'logs' : 'attach'} ${target}`;
}

function textOf({ summary, detail }: InboxItem): string {
  const text = detail ? `${summary}: ${detail.replace(/\s+/g, ' ')}` : summary;
  return fitEnd(printable(text), MAX_TEXT_LENGTH);
}

function colourOf(item: InboxItem): 'yellow' | 'red' | 'green' {
  if (awaitsAnswer(item) || item.kind === 'notification') return 'yellow';
  return item.kind === 'finished' && !item.exitCode ? 'green' : 'red';
}

export function inboxTable(items: InboxItem[], paint: Paint, width: number): string {
  const rows = items.map((item) => [
    item.session ? (item.session.name ?? item.session.title) : `node ${item.node}`,
    ageOf(item.at),
    textOf(item),
    `holdfast ${commandFor(item)}`,
  ]);
  const paintText = (text: string, row: number): string => {
    const item = items[row - 1];
    return item ? paint(colourOf(item), text) : text;
  };
  return fittedTable(
    [['SESSION', 'AGE', 'WHAT', 'NEXT'], ...rows],
    [{ cut: 'end' }, {}, { cut: 'end', paint: paintText }, {}],
    width,
  );
}
