// The `close` tool: ends a session and every process that it started.
import * as z from 'zod';
import { HoldfastError } from '../../protocol/errors.js';
import { describeDropped } from '../../protocol/queue-text.js';
import { stateOf, stateShape } from '../results/session-state.js';
import { DESTRUCTIVE, sessionName, tool } from '../tool.js';

export const close = tool({
  title: 'Close a session',
  description: 'Ends a session and all its processes. Its output can still be read.',
  annotations: { ...DESTRUCTIVE, idempotentHint: true, openWorldHint: false },
  input: {
    session: sessionName,
    force: z.boolean().default(false).describe('Kill at once'),
  },
  output: stateShape,
  async run({ session: name, force }, call) {
    const handle = await call.project.session(name, call.signal);
    const queued = handle.facts.kind === 'agent' && handle.facts.queuedFollowUps;
    const isClosed = (): boolean => handle.facts.lifecycle === 'closed';
    if (!isClosed()) await handle.close({ policy: force ? 'force' : 'graceful' }, call);
    if (!isClosed())
      throw new HoldfastError(
        'internal',
        'Some of its processes could not be killed, so the session is still open.',
      );
    const dropped = queued ? `; ${describeDropped(queued)}` : '';
    return { lines: [`${name}: closed${dropped}`], data: stateOf(call, handle.facts) };
  },
});
