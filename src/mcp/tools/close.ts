// The tool `close`: ends a session, and all that it started.
import * as z from 'zod';
import { HoldfastError } from '../../protocol/errors.js';
import { stateOf, stateShape } from '../news.js';
import { ACTS, sessionName, tool } from '../tool.js';

export const close = tool({
  title: 'Close a session',
  description:
    'Ends a session and every process that it started. Its output can still be read and searched.',
  annotations: { ...ACTS, idempotentHint: true, openWorldHint: false },
  input: {
    session: sessionName.describe("The session's name in this project, or its id."),
    force: z.boolean().default(false).describe('Kill at once, with no grace time.'),
  },
  output: stateShape,
  async run({ session: name, force }, call) {
    const handle = await call.project.any(name, call.signal);
    const isClosed = (): boolean => handle.facts.lifecycle === 'closed';
    if (!isClosed()) await handle.close({ policy: force ? 'force' : 'graceful' }, call);
    if (!isClosed())
      throw new HoldfastError(
        'internal',
        'Some of its processes could not be killed, so the session is still open.',
      );
    return { text: `[${name}: closed]`, data: stateOf(call, handle.facts) };
  },
});
