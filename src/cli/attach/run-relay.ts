// Connects the user's terminal to a session that they have just started, from its first byte.
import type { TerminalHandle } from '../../client/session-handle.js';
import { oneAtATime, waitAtMost } from '../../system/timers.js';
import { canonicalKey } from '../../vt/input/key-decoder.js';
import { FLUSH_KEYS_MS, KeySender } from '../io/key-sender.js';
import type { Output } from '../io/output.js';
import { fitWindow } from '../io/window-size.js';
import { relay } from './relay.js';
import { UserTerminal } from './user-terminal.js';

/** Returns why the relay ended. The window sets the session's own size. */
export async function relayTerminal(
  output: Output,
  session: TerminalHandle,
  { detachKey, signal }: { detachKey: string; signal?: AbortSignal },
): Promise<'detached' | 'ended' | 'ended_with_gap'> {
  // Resizes run in sequence, so that a retry cannot apply an older size last.
  const fit = oneAtATime(() => fitWindow(output, session));
  const sender = new KeySender(output, session, fit);
  const terminal = new UserTerminal();
  terminal.open();
  const keys = { detach: canonicalKey(detachKey) };
  const options = { keys, sender, signal, onResize: () => void fit() };
  const reason = await relay(output, terminal, session, options).finally(terminal.close);
  if (reason === 'ended' || reason === 'ended_with_gap') return reason;
  await waitAtMost(FLUSH_KEYS_MS, sender.finish());
  sender.reportUnacknowledged();
  return 'detached';
}
