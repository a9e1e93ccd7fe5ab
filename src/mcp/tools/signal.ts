// The `signal` tool: signals the foreground job, and returns the output that follows.
import * as z from 'zod';
import type { TerminalHandle } from '../../client/session-handle.js';
import { codeOf } from '../../protocol/errors.js';
import { isFinished } from '../../protocol/lifecycle.js';
import { SIGNAL_NAMES, type SignalName } from '../../protocol/signals.js';
import { collectUpdate, updateShape } from '../results/session-update.js';
import { waitForReaction } from '../shell/wait-for-reaction.js';
import { DESTRUCTIVE, maxBytes, session, tool, type McpToolCall } from '../tool.js';

/**
 * Returns false if no job is running. The shell is spared, since the command may have just ended.
 */
async function signalJob(
  call: McpToolCall,
  handle: TerminalHandle,
  name: SignalName,
): Promise<boolean> {
  try {
    await handle.signal(name, { jobOnly: true, signal: call.signal });
    return true;
  } catch (error) {
    const code = codeOf(error);
    if (code === 'invalid_lifecycle' && isFinished((await handle.refresh(call)).lifecycle))
      return false;
    if (code !== 'not_found') throw error;
    // At a prompt, Ctrl-C only clears what was typed.
    if (name === 'interrupt') await handle.signal(name, call);
    return false;
  }
}

export const signal = tool({
  title: 'Interrupt or signal a job',
  description:
    "Signals a session's foreground job, never its shell, and returns what follows. interrupt is Ctrl-C; if ignored, try terminate, kill, then close.",
  annotations: { ...DESTRUCTIVE, openWorldHint: false },
  input: { session, signal: z.enum(SIGNAL_NAMES).default('interrupt'), maxBytes },
  output: updateShape,
  async run(args, call) {
    const handle = await call.project.terminal(args.session, call.signal);
    const signalled = await signalJob(call, handle, args.signal);
    if (!signalled) call.note('nothing is running, so no job was signalled');
    await waitForReaction(handle, call.timeLeft(), call.signal);
    return collectUpdate(call, handle, args.maxBytes);
  },
});
