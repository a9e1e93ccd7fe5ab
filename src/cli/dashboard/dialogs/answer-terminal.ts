// Answers a program that waits for a line. The answer is refused if the question has changed.
import { stripVTControlCharacters } from 'node:util';
import type { SessionParams, TerminalHandle } from '../../../client/session-handle.js';
import { codeOf } from '../../../protocol/errors.js';
import { terminalOf } from '../../resolve-session.js';
import { LineEditor } from '../line-editor.js';
import { screenRows, textRows, type Rows } from '../preview.js';
import { labelOf } from '../session-table.js';
import { isCancel, wholeText, type Host } from './dialog.js';

const CONTEXT_LINES = 8;

/** Through ssh or a pipe, nothing but the question's words tell that it wants a password. */
const ASKS_SECRET = /pass(?:word|phrase)[^\n]*:\s*$/i;

async function readQuestion(
  { coloured }: Host,
  session: TerminalHandle,
  signal: AbortSignal,
): Promise<{ rows: Rows; answering: number }> {
  if (session.facts.pty) {
    const screen = await session.screen({ format: 'cells' }, { signal });
    return { rows: screenRows(screen, coloured), answering: screen.offset };
  }
  const { cursor, stderrCursor = 0 } = session.facts;
  const params = { stream: 'both', tailLines: CONTEXT_LINES, peek: true } as const;
  const { text = '', partial, stderrPartial } = await session.read(params, { signal });
  const rows = textRows(text + [partial, stderrPartial].filter(Boolean).join('\n'));
  return { rows, answering: cursor + stderrCursor };
}

/** A person may take the lease from an agent, as they would by typing. */
async function write(
  session: TerminalHandle,
  input: SessionParams<'terminal.write'>,
): Promise<number> {
  try {
    return (await session.write(input)).acceptedBytes;
  } catch (error) {
    if (codeOf(error) !== 'lease_conflict') throw error;
  }
  await session.call('terminal.lease', { action: 'acquire' });
  try {
    return (await session.write(input)).acceptedBytes;
  } finally {
    // If this fails, the lease expires by itself.
    await session.call('terminal.lease', { action: 'release' }).catch(() => {});
  }
}

export async function openQuestion(
  host: Host,
  sessionId: string,
  signal: AbortSignal,
): Promise<void> {
  const session = terminalOf(await host.client.session(sessionId, { signal }));
  const { rows, answering } = await readQuestion(host, session, signal);
  const label = labelOf(session.facts);
  const known = Boolean(session.facts.activity.secret);
  const lastLine = stripVTControlCharacters(rows(Infinity, 1).join(''));
  const hidden = known || ASKS_SECRET.test(lastLine);
  const secret = hidden && session.facts.pty;
  const editor = new LineEditor('', { hidden });
  const send = (text: string): void => {
    host.pop();
    host.run(`Answering ${label}`, async () => {
      const input = { text, enter: true, answer: true, answering, secret, force: secret && !known };
      if ((await write(session, input)) >= Buffer.byteLength(text)) return `Answered ${label}.`;
      return `${label} went on after the start of your answer, so the rest was not sent.`;
    });
  };
  // It stays open if the question goes away, or the rest of a password would be taken as commands.
  host.push({
    onKey(key) {
      if (isCancel(key)) host.pop();
      else if (key.name === 'enter') send(wholeText(editor));
      else editor.onKey(key);
    },
    draw({ width, height }) {
      const prefix = hidden ? 'Password (hidden): ' : '> ';
      const field = host.paint('bold', prefix) + editor.draw(width - prefix.length);
      const above = height > 1 ? rows(width, Math.min(CONTEXT_LINES, height - 1)) : [];
      const keys: [string, string][] = [
        ['Enter', 'send'],
        ['Esc', 'back'],
      ];
      return { title: `Answer ${label}`, colour: 'yellow', lines: [...above, field], keys };
    },
  });
}
