// Shares the window between the list, the preview or a dialog, and the status lines.
import { homedir } from 'node:os';
import { keyLabel } from '../attach/reserved-keys.js';
import { printable } from '../io/printable.js';
import { directoryOf, ownTitleOf } from '../io/session-text.js';
import type { CommandHost } from './commands.js';
import type { Dialog } from './dialogs/dialog.js';
import { askingLine } from './dialogs/reader.js';
import type { Preview } from './preview.js';
import { labelOf, type SessionTable } from './session-table.js';
import { wrap } from './styled-text.js';
import type { Frame, KeyHint, Panel } from './view/frame.js';

/** With less room than this, the list has it all. */
const MIN_ROWS_FOR_PREVIEW = 10;
const LIST_SHARE = 0.42;
const BORDERS = { rows: 2, cols: 4 };
const MIN_COLS = 20;

export interface Scene extends Pick<Frame, 'statuses'> {
  host: CommandHost;
  table: SessionTable;
  place: string;
  searching: boolean;
  dialog?: Dialog;
  preview?: Preview;
  keys: KeyHint[];
}

export function homeOf({ local }: Pick<CommandHost, 'local'>): string | undefined {
  return local ? homedir() : undefined;
}

function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

function headerOf({ host, table, place, searching }: Scene, listHeight: number): Frame['header'] {
  const { sessions, loaded, truncated, needCount } = host.list;
  const { length } = table.entries;
  const total = `${truncated ? 'the newest ' : ''}${counted(sessions.size, 'session')}`;
  const row =
    listHeight > 0 && length > listHeight
      ? `, row ${(table.position + 1).toLocaleString('en')}`
      : '';
  return {
    summary: loaded ? `${searching ? `${length.toLocaleString('en')} of ` : ''}${total}${row}` : '',
    needs:
      needCount > 0
        ? `${needCount.toLocaleString('en')} need${needCount === 1 ? 's' : ''} you`
        : undefined,
    place,
  };
}

function emptyPanel({ host, searching }: Scene, width: number): Panel {
  const { paint, may, list, keys } = host;
  if (!list.loaded) return { title: 'Loading', lines: [] };
  if (searching) return { title: 'Nothing matches', lines: ['Esc clears the search.'] };
  const key = (name: string): string => paint('cyan', name);
  const lines = may.operate
    ? [
        `Press ${key('c')} and ${key('Enter')} to start a shell, or ${key('C')} to start an agent.`,
        '',
        `In a session, ${keys.dashboard ? `${key(keyLabel(keys.dashboard))} brings you back here and ` : ''}${key(keyLabel(keys.detach))} detaches.`,
        'Sessions keep running when you quit or close this window.',
      ]
    : ['Sessions appear here as soon as they start.'];
  return { title: 'No sessions yet', lines: ['', ...lines].flatMap((line) => wrap(line, width)) };
}

function previewPanel(scene: Scene, width: number, height: number): Panel {
  const { host, table, preview } = scene;
  const facts = table.selected?.facts;
  if (!facts) return emptyPanel(scene, width);
  const foot = askingLine(host, facts.sessionId, width);
  const rows = preview?.rows?.(width, height - foot.length);
  const nothing = facts.kind === 'agent' ? 'No prompt yet.' : 'No output yet.';
  const title = facts.name && ownTitleOf(facts);
  return {
    title: labelOf(facts),
    subtitle: [title, `${printable(facts.node)}:${directoryOf(facts, homeOf(host))}`]
      .filter(Boolean)
      .join('  '),
    lines: [...(rows?.length === 0 ? [host.paint('dim', nothing)] : (rows ?? [])), ...foot],
  };
}

export function layOut(scene: Scene): Frame {
  const { host, table, dialog } = scene;
  const { rows, cols: actualCols } = host.size;
  const cols = Math.max(MIN_COLS, actualCols);
  const statuses = scene.statuses.slice(-Math.max(1, Math.floor(rows / 8)));
  // The header and the keys take a row each.
  const room = Math.max(0, rows - 2 - statuses.length);
  const width = cols - BORDERS.cols;
  const { length } = table.entries;
  const hasPanel = dialog !== undefined || length === 0 || room >= MIN_ROWS_FOR_PREVIEW;
  const rowsWithHeadings = length > 0 ? length + 1 : 0;
  let listRoom = hasPanel ? Math.min(rowsWithHeadings, Math.ceil((rows - 2) * LIST_SHARE)) : room;

  let panel: Panel | undefined;
  let { keys } = scene;
  if (dialog && (room <= BORDERS.rows || actualCols < MIN_COLS)) {
    // A dialog that is not drawn accepts no decision.
    [listRoom, keys] = [0, [['Esc', 'too small']]];
  } else if (dialog) {
    const { keys: hints, ...drawn } = dialog.draw({ width, height: room - BORDERS.rows });
    [panel, keys] = [drawn, hints];
    listRoom = dialog.fullScreen ? 0 : Math.min(listRoom, room - BORDERS.rows - panel.lines.length);
  } else if (hasPanel && room - listRoom > BORDERS.rows) {
    panel = previewPanel(scene, width, room - listRoom - BORDERS.rows);
  }

  // In a very short list, a session is worth more than the headings.
  const hasHeadings = listRoom > 3 || (listRoom > length && length > 0);
  const height = Math.max(0, listRoom - Number(hasHeadings));
  const severalNodes = host.list.nodes.length > 1;
  const list = table.draw({ cols, height, home: homeOf(host), severalNodes });
  const rest = room - list.rows.length - Number(hasHeadings);
  return {
    ...{ cols, coloured: host.coloured, header: headerOf(scene, height), statuses, keys },
    headings: hasHeadings ? list.headings : undefined,
    rows: list.rows,
    panel: panel && { ...panel, height: rest },
    gap: panel ? 0 : rest,
  };
}
