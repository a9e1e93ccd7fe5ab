// Relays keys and output between the user's terminal and one session, until a reserved key is pressed
// or the session ends. Then undoes whatever the session changed in the terminal.
import type { TerminalHandle } from '../../client/session-handle.js';
import type { Key } from '../../vt/input/key-decoder.js';
import { UndoingFilter } from '../../vt/parser/undoing-filter.js';
import { gapNotice } from '../io/gap-notice.js';
import type { KeySender } from '../io/key-sender.js';
import type { Output } from '../io/output.js';
import type { ArrivalHint } from './arrival-hint.js';
import { purposeOf, type KeyPurpose, type ReservedKeys } from './reserved-keys.js';
import type { UserTerminal } from './user-terminal.js';

export type RelayEnding = KeyPurpose | 'resumed' | 'ended' | 'ended_with_gap';

/** Draws what comes before the output. Keys are already being relayed while it runs. */
export type Opening = (
  filter: (output: Uint8Array) => Uint8Array,
  signal: AbortSignal,
) => Promise<{ cursor: number; hint?: ArrivalHint }>;

interface RelayOptions {
  keys: ReservedKeys;
  /** Absent if the user only watches. */
  sender?: KeySender;
  opening?: Opening;
  onResize(): void;
  /** Aborting it detaches. */
  signal?: AbortSignal;
}

export async function relay(
  output: Output,
  terminal: UserTerminal,
  session: TerminalHandle,
  { keys, sender, opening, onResize, signal }: RelayOptions,
): Promise<RelayEnding> {
  const stop = new AbortController();
  const filter = new UndoingFilter();
  let [ending, hint]: [RelayEnding?, ArrivalHint?] = [];
  let [typed, hasTyped, gapless]: [Buffer[], boolean, boolean] = [[], false, true];
  const sendTyped = (): void => {
    if (typed.length > 0) sender?.type(Buffer.concat(typed));
    typed = [];
  };
  const end = (reason: RelayEnding): void => {
    ending ??= reason;
    terminal.keyboard.hold();
    sendTyped();
    stop.abort();
  };
  const onKey = (key: Key): void => {
    // A watcher's Ctrl-C is not forwarded, so it detaches.
    const purpose = !sender && key.name === 'ctrl+c' ? 'detach' : purposeOf(keys, key.name);
    if (purpose) return key.released ? undefined : end(purpose);
    typed.push(key.bytes);
    // The hint tells a watcher why their keys do nothing, so it stays for them.
    if (!sender || key.name === 'other' || key.released) return;
    hasTyped = true;
    hint?.end();
  };
  const onHangUp = (): void => end('detach');
  const onResume = (): void => end('resumed');
  const resize = (): void => {
    hint?.end();
    onResize();
  };
  terminal.claim(() => {
    hint?.end();
    return filter.undo(terminal.size.cols);
  });
  terminal.write(filter.begin());
  terminal.on('hangup', onHangUp).on('resume', onResume);
  signal?.addEventListener('abort', onHangUp);
  process.stdout.on('resize', resize);
  terminal.keyboard.listen({ onKey, onDrained: sendTyped });
  try {
    const opened = await opening?.((bytes) => filter.push(bytes), stop.signal);
    hint = opened?.hint;
    if (hasTyped) hint?.end();
    stop.signal.throwIfAborted();
    const chunks = session.output({ cursor: opened?.cursor, signal: stop.signal });
    for await (const { data, gap } of chunks) {
      stop.signal.throwIfAborted();
      if (gap) {
        hint?.end();
        output.notify(gapNotice('stdout', gap));
        gapless = false;
      }
      if (hint?.showing) hint.push(data);
      else await output.write(filter.push(data));
    }
    return ending ?? (gapless ? 'ended' : 'ended_with_gap');
  } catch (error) {
    if (!ending) throw error;
    return ending;
  } finally {
    terminal.keyboard.hold();
    terminal.off('hangup', onHangUp).off('resume', onResume);
    signal?.removeEventListener('abort', onHangUp);
    process.stdout.off('resize', resize);
    terminal.release();
  }
}
