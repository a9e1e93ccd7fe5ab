// The `send` tool: types in a session, and returns the output that follows.
import * as z from 'zod';
import { waitForAgentStart } from '../../client/agent-start.js';
import { HoldfastError } from '../../protocol/errors.js';
import { sendToolWrites } from '../../protocol/own-tools.js';
import { outcomeNote } from '../results/session-state.js';
import { collectUpdate, updateShape } from '../results/session-update.js';
import { waitForReaction } from '../shell/wait-for-reaction.js';
import { DESTRUCTIVE, maxBytes, session, timeoutMs, tool, until } from '../tool.js';

export const send = tool({
  title: 'Type in a session',
  description:
    'Types in a running program (a prompt, a REPL, vim), waits for it to react or for until, and returns its new output or screen.',
  annotations: DESTRUCTIVE,
  input: {
    session,
    text: z.string().optional(),
    enter: z
      .boolean()
      .optional()
      .describe('Press Enter after text. Default true, unless keys are given'),
    keys: z
      .array(z.string())
      .optional()
      .describe(
        'Pressed after text: enter, tab, escape, backspace, arrow_up, page_down, f5, ctrl+c, a letter...',
      ),
    paste: z.boolean().optional().describe('Paste text, so that its lines are not indented or run'),
    answer: z.boolean().optional().describe('Skip Enter if the prompt takes text without it'),
    secret: z
      .boolean()
      .optional()
      .describe('text is a password that is being asked for: keep it out of records'),
    force: z.boolean().optional().describe('Send a secret even in raw mode, as behind ssh'),
    until,
    timeoutMs,
    maxBytes,
  },
  output: { ...updateShape, timedOut: z.boolean() },
  async run({ session: name, ...args }, call) {
    const writes = sendToolWrites(args);
    if (writes.length === 0)
      throw new HoldfastError('invalid_request', 'Give text, keys or enter.');
    const handle = await call.project.terminal(name, call.signal);
    if (args.text && !args.answer && !args.secret)
      await waitForAgentStart(handle, {
        timeoutMs: call.timeLeft(args.timeoutMs),
        signal: call.signal,
      });
    const from = handle.facts.cursor;
    for (const write of writes) await handle.write(write, call);
    const waitMs = call.timeLeft(args.timeoutMs);
    const outcome =
      args.until &&
      (await handle.wait(args.until, { from, timeoutMs: waitMs, signal: call.signal }));
    if (!outcome) await waitForReaction(handle, waitMs, call.signal);
    const { lines, data } = await collectUpdate(call, handle, args.maxBytes);
    return {
      lines: [...lines, outcomeNote(outcome, args.until)],
      data: { ...data, timedOut: outcome?.kind === 'timeout' },
    };
  },
});
