// Joins this terminal to a session's, and gives it back as it was, however that ends.
import { spawnSync } from 'node:child_process';
import { writeSync } from 'node:fs';
import type { SessionHandle } from '../client/session-handle.js';
import { codeOf, messageOf } from '../protocol/errors.js';
import { encodeKey } from '../terminal/keys.js';
import { ModeScanner } from '../terminal/mode-scanner.js';
import type { Context } from './context.js';
import { gapNotice } from './relay-pipes.js';

/** Undoes what a program may have left on: colours, a hidden cursor, key, paste and mouse modes. */
const RESET_MODES =
  '\x1b[0m\x1b(B\x1b[?25h\x1b[0 q\x1b[?7h\x1b[?1l\x1b>\x1b[>4m\x1b[?2004l' +
  '\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l\x1b7\x1b[r\x1b8';

/** It also moves the cursor, so it is sent only when needed. */
const LEAVE_ALTERNATE_SCREEN = '\x1b[?1049l';

/** How long a detach waits for the keys before it to be acknowledged. */
const LAST_KEYS_MS = 1000;

export function windowSize(): { rows?: number; cols?: number } {
  // A terminal that was never given a size reports 0.
  return { rows: process.stdout.rows || undefined, cols: process.stdout.columns || undefined };
}

function enterRawMode(scanner: ModeScanner): () => void {
  process.stdin.setRawMode(true);
  // Node's raw mode still turns a line feed into two characters, which breaks full-screen programs.
  spawnSync('stty', ['-opost'], { stdio: ['inherit', 'ignore', 'ignore'] });
  const restore = (): void => {
    process.off('exit', restore);
    try {
      writeSync(1, (scanner.modes.alternateScreen ? LEAVE_ALTERNATE_SCREEN : '') + RESET_MODES);
      process.stdin.setRawMode(false).pause();
    } catch {
      // The terminal is gone.
    }
  };
  process.on('exit', restore);
  return restore;
}

/** Shows the output from `cursor` on, after `opening`. Gives why it stopped. */
export async function relayTerminal(
  context: Context,
  session: SessionHandle,
  { cursor, opening = '', signal }: { cursor: number; opening?: string; signal?: AbortSignal },
): Promise<'detached' | 'ended' | 'ended_with_gap'> {
  const detachKey = encodeKey((await context.settings()).detachKey).charCodeAt(0);
  const leaving = new AbortController();
  const complain = (error: unknown): void => {
    if (codeOf(error) !== 'invalid_lifecycle') context.say(messageOf(error));
  };
  let typing: Promise<unknown> = Promise.resolve();
  let unanswered = 0;
  let whole = true;
  const onKeys = (keys: Buffer): void => {
    const at = keys.indexOf(detachKey);
    const typed = at < 0 ? keys : keys.subarray(0, at);
    unanswered += typed.length;
    if (typed.length > 0) {
      typing = session
        .write(typed)
        .catch(complain)
        .finally(() => (unanswered -= typed.length));
    }
    if (at < 0) return;
    process.stdin.off('data', onKeys);
    void typing.then(() => leaving.abort());
    setTimeout(() => leaving.abort(), LAST_KEYS_MS);
  };
  // One after another, so that a retry can't put an older size last.
  let resizing: Promise<unknown> = Promise.resolve();
  const onResize = (): void => {
    resizing = resizing.then(() => session.resize(windowSize())).catch(complain);
  };
  const onHangUp = (): void => leaving.abort();
  signal?.addEventListener('abort', onHangUp);
  const scanner = new ModeScanner({ cursor: 0, modes: [] });
  const restore = enterRawMode(scanner);
  process.stdin.on('data', onKeys).on('end', onHangUp).on('error', onHangUp);
  process.stdout.on('resize', onResize);
  try {
    await context.write(opening);
    for await (const { data, gap } of session.output({ cursor, signal: leaving.signal })) {
      if (gap) context.say(gapNotice('stdout', gap));
      whole &&= !gap;
      scanner.push(data);
      await context.write(data);
    }
    return whole ? 'ended' : 'ended_with_gap';
  } catch (error) {
    if (!leaving.signal.aborted) throw error;
    if (unanswered > 0) context.say(`The last ${unanswered} bytes typed may not have arrived.`);
    return 'detached';
  } finally {
    process.stdin.off('data', onKeys);
    process.stdout.off('resize', onResize);
    restore();
  }
}
