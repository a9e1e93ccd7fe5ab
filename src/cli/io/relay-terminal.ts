// Joins this terminal to a session's, and gives it back as it was, however that ends.
import { spawnSync } from 'node:child_process';
import { writeSync } from 'node:fs';
import type { TerminalHandle } from '../../client/session-handle.js';
import { waitAtMost } from '../../system/timers.js';
import { encodeKey } from '../../vt/input/keys.js';
import { ViewerFilter } from '../../vt/parser/viewer-filter.js';
import type { Context } from '../commands/shared/context.js';
import { gapNotice } from './gap-notice.js';
import { KeySender } from './key-sender.js';
import type { VisitHandle } from './visit-handle.js';
import { fitWindow } from './window-size.js';

/** Undoes what a program may have left on: colours, a hidden cursor, key, paste and mouse modes. */
const RESET_MODES =
  '\x1b[0m\x0f\x1b(B\x1b[?25h\x1b[0 q\x1b[?7h\x1b[4l\x1b[?1l\x1b>\x1b[?2004l\x1b[?9l\x1b[?1016l' +
  '\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l\x1b7\x1b[r\x1b8';

/** It also moves the cursor, so it is sent only when needed. */
const LEAVE_ALTERNATE_SCREEN = '\x1b[?1049l';

const CTRL_C = 0x03;

/** How long a detach waits for the keys before it to be acknowledged. */
const LAST_KEYS_MS = 1000;

function enterRawMode(filter: ViewerFilter): () => void {
  process.stdin.setRawMode(true);
  // Node's raw mode still turns a line feed into two characters, which breaks full-screen programs.
  spawnSync('stty', ['-opost'], { stdio: ['inherit', 'ignore', 'ignore'] });
  const restore = (): void => {
    process.off('exit', restore);
    try {
      writeSync(1, (filter.modes.alternateScreen ? LEAVE_ALTERNATE_SCREEN : '') + RESET_MODES);
      process.stdin.setRawMode(false).pause();
    } catch {
      // The terminal is gone.
    }
  };
  process.on('exit', restore);
  return restore;
}

interface Relay {
  cursor: number;
  /** Shown before the output. */
  opening?: string;
  readOnly?: boolean;
  /** Absent for the person who started the session, whose window's size is the session's own. */
  visit?: VisitHandle;
  signal?: AbortSignal;
}

/** Gives why it stopped. */
export async function relayTerminal(
  context: Context,
  session: TerminalHandle,
  { cursor, opening = '', readOnly, visit, signal }: Relay,
): Promise<'detached' | 'ended' | 'ended_with_gap'> {
  const detachKey = encodeKey((await context.settings()).detachKey).charCodeAt(0);
  const leaving = new AbortController();
  // One after another, so that a retry can't put an older size last.
  let resizing = Promise.resolve();
  const fit = (): Promise<void> =>
    (resizing = resizing.then(() => fitWindow(context, session, visit)));
  const typist = readOnly ? undefined : new KeySender(context, session, fit);
  let whole = true;
  const onKeys = (keys: Buffer): void => {
    const at = keys.indexOf(detachKey);
    typist?.type(at < 0 ? keys : keys.subarray(0, at));
    // With nothing to send it to, Ctrl-C can only mean this command.
    if (at < 0 && !(readOnly && keys.includes(CTRL_C))) return;
    process.stdin.off('data', onKeys);
    void waitAtMost(LAST_KEYS_MS, Promise.resolve(typist?.finish())).then(() => leaving.abort());
  };
  const onResize = (): void => void (readOnly || fit());
  const onHangUp = (): void => leaving.abort();
  signal?.addEventListener('abort', onHangUp);
  const filter = new ViewerFilter();
  const restore = enterRawMode(filter);
  process.stdin.on('data', onKeys).on('end', onHangUp).on('error', onHangUp);
  process.stdout.on('resize', onResize);
  try {
    await context.write(filter.push(Buffer.from(opening)));
    for await (const { data, gap } of session.output({ cursor, signal: leaving.signal })) {
      if (gap) context.notify(gapNotice('stdout', gap));
      whole &&= !gap;
      await context.write(filter.push(data));
    }
    return whole ? 'ended' : 'ended_with_gap';
  } catch (error) {
    if (!leaving.signal.aborted) throw error;
    if (typist?.unacknowledgedBytes)
      context.notify(`The last ${typist.unacknowledgedBytes} bytes typed may not have arrived.`);
    return 'detached';
  } finally {
    process.stdin.off('data', onKeys);
    process.stdout.off('resize', onResize);
    restore();
  }
}
