// Connects the user's terminal to a session's, and restores the terminal on any exit.
import { spawnSync } from 'node:child_process';
import { writeSync } from 'node:fs';
import type { TerminalHandle } from '../../client/session-handle.js';
import { waitAtMost } from '../../system/timers.js';
import { encodeKey } from '../../vt/input/keys.js';
import { ViewerFilter } from '../../vt/parser/viewer-filter.js';
import { gapNotice } from './gap-notice.js';
import { KeySender } from './key-sender.js';
import type { Output } from './output.js';
import type { VisitHandle } from './visit-handle.js';
import { fitWindow } from './window-size.js';

/**
 * Resets what a program may have left on: colours, a hidden cursor, and key, paste and mouse modes.
 */
const RESET_MODES =
  '\x1b[0m\x0f\x1b(B\x1b[?25h\x1b[0 q\x1b[?7h\x1b[4l\x1b[?1l\x1b>\x1b[?2004l\x1b[?9l\x1b[?1016l' +
  '\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l\x1b7\x1b[r\x1b8';

/** This also moves the cursor, so it is sent only when needed. */
const LEAVE_ALTERNATE_SCREEN = '\x1b[?1049l';

const CTRL_C = 0x03;

/** How long a detach waits for earlier keys to be acknowledged. */
const FLUSH_KEYS_MS = 1000;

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

interface RelayOptions {
  /** A key name, such as `ctrl+]`. */
  detachKey: string;
  cursor: number;
  /** Shown before the output. */
  opening?: string;
  readOnly?: boolean;
  /** Absent for the user who started the session, whose window sets the session's own size. */
  visit?: VisitHandle;
  signal?: AbortSignal;
}

/** Returns why the relay ended. */
export async function relayTerminal(
  output: Output,
  session: TerminalHandle,
  { detachKey, cursor, opening = '', readOnly, visit, signal }: RelayOptions,
): Promise<'detached' | 'ended' | 'ended_with_gap'> {
  const detachByte = encodeKey(detachKey).charCodeAt(0);
  const detach = new AbortController();
  // Resizes run in sequence, so that a retry cannot apply an older size last.
  let resizing = Promise.resolve();
  const fit = (): Promise<void> =>
    (resizing = resizing.then(() => fitWindow(output, session, visit)));
  const keySender = readOnly ? undefined : new KeySender(output, session, fit);
  let gapless = true;
  const onKeys = (keys: Buffer): void => {
    const at = keys.indexOf(detachByte);
    keySender?.type(at < 0 ? keys : keys.subarray(0, at));
    // In read-only mode Ctrl-C is not forwarded, so it detaches.
    if (at < 0 && !(readOnly && keys.includes(CTRL_C))) return;
    process.stdin.off('data', onKeys);
    void waitAtMost(FLUSH_KEYS_MS, Promise.resolve(keySender?.finish())).then(() => detach.abort());
  };
  const onResize = (): void => {
    if (!readOnly) void fit();
  };
  const onHangUp = (): void => detach.abort();
  signal?.addEventListener('abort', onHangUp);
  const filter = new ViewerFilter();
  const restore = enterRawMode(filter);
  process.stdin.on('data', onKeys).on('end', onHangUp).on('error', onHangUp);
  process.stdout.on('resize', onResize);
  try {
    await output.write(filter.push(Buffer.from(opening)));
    for await (const { data, gap } of session.output({ cursor, signal: detach.signal })) {
      if (gap) output.notify(gapNotice('stdout', gap));
      gapless &&= !gap;
      await output.write(filter.push(data));
    }
    return gapless ? 'ended' : 'ended_with_gap';
  } catch (error) {
    if (!detach.signal.aborted) throw error;
    if (keySender?.unacknowledgedBytes)
      output.notify(`The last ${keySender.unacknowledgedBytes} bytes typed may not have arrived.`);
    return 'detached';
  } finally {
    process.stdin.off('data', onKeys);
    process.stdout.off('resize', onResize);
    restore();
  }
}
