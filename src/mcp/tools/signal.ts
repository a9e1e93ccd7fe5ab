// The tool `signal`: signals the foreground job, and gives what follows.
import * as z from 'zod';
import { SIGNAL_NAMES } from '../../protocol/signals.js';
import { newsOf, newsShape } from '../news.js';
import { settle } from '../settle.js';
import { ACTS, maxBytes, session, tool } from '../tool.js';

export const signal = tool({
  title: 'Interrupt or signal a job',
  description:
    "Sends a signal to what runs in a session's foreground, and returns what follows. interrupt is Ctrl-C; if that is ignored, " +
    'try terminate and then kill. A shell outlives a signal to its command, and goes on with a loop that ignores them: then use close.',
  annotations: { ...ACTS, openWorldHint: false },
  input: { session, signal: z.enum(SIGNAL_NAMES).default('interrupt'), maxBytes },
  output: newsShape,
  async run(args, call) {
    const handle = await call.project.get(args.session, call.signal);
    await handle.signal(args.signal, call);
    await settle(handle, call.timeLeft(), call.signal);
    return newsOf(call, handle, args.maxBytes);
  },
});
