// The tool `send`: types in a session, and gives what follows.
import * as z from 'zod';
import { HoldfastError } from '../../protocol/errors.js';
import { writesOf } from '../../protocol/own-tools.js';
import { newsOf, newsShape, outcomeText } from '../news.js';
import { settle } from '../settle.js';
import { ACTS, lines, maxBytes, session, timeoutMs, tool, until } from '../tool.js';

export const send = tool({
  title: 'Type in a session',
  description:
    'Types text or presses keys in a running program, as a person would: an answer to a prompt, a line for a REPL, keys for vim. ' +
    'It waits until the program wants more input or settles, and returns what it printed, or its screen if it is full-screen. ' +
    'For a shell command, exec is better.',
  annotations: ACTS,
  input: {
    session,
    text: z.string().optional().describe('Typed first.'),
    enter: z
      .boolean()
      .optional()
      .describe(
        'Press Enter after the text. By default it is pressed, unless keys are given or the text is one line with its own newline.',
      ),
    keys: z
      .array(z.string())
      .optional()
      .describe(
        'Pressed after the text: enter, tab, escape, backspace, arrow_up, page_down, f5, ctrl+c, a letter, ...',
      ),
    paste: z
      .boolean()
      .optional()
      .describe('Paste the text, so that an editor or REPL does not indent or run its lines.'),
    secret: z
      .boolean()
      .optional()
      .describe(
        "The text is a password. It is kept out of the terminal's records, and refused unless one is being asked for.",
      ),
    force: z
      .boolean()
      .optional()
      .describe('Send a secret even in raw mode, as to a prompt behind ssh.'),
    until,
    timeoutMs,
    maxBytes,
  },
  output: { ...newsShape, timedOut: z.boolean() },
  async run({ session: name, ...args }, call) {
    const writes = writesOf(args);
    if (writes.length === 0)
      throw new HoldfastError('invalid_request', 'Give text, keys or enter.');
    const handle = await call.project.get(name, call.signal);
    const from = handle.facts.cursor;
    for (const write of writes) await handle.write(write, call);
    const waitMs = call.timeLeft(args.timeoutMs);
    const outcome =
      args.until &&
      (await handle.wait(args.until, { from, timeoutMs: waitMs, signal: call.signal }));
    if (!outcome) await settle(handle, waitMs, call.signal);
    const { text: news, data } = await newsOf(call, handle, args.maxBytes);
    return {
      text: lines(news, outcomeText(outcome)),
      data: { ...data, timedOut: outcome?.kind === 'timeout' },
    };
  },
});
