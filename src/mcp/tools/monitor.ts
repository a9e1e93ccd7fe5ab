// The tool `monitor`: a terminal's standing conditions, whose events `wait` takes.
import * as z from 'zod';
import { HoldfastError } from '../../protocol/errors.js';
import { monitorDefinition, monitorFacts } from '../../protocol/monitor.js';
import { ACTS, lines, session, tool } from '../tool.js';

const { condition, notify, lifetime, checkIntervalMs } = monitorDefinition.shape;

export const monitor = tool({
  title: 'Watch for something in the background',
  description:
    'Sets a standing condition on a session, such as a port opening, a line of output or a file changing. Holdfast watches it ' +
    'while you do other things, and keeps its events until the wait tool takes them. Output is watched from now on.',
  // A custom probe runs a command.
  annotations: ACTS,
  input: {
    session,
    action: z.enum(['add', 'update', 'pause', 'resume', 'remove', 'list']).default('add'),
    monitorId: z.string().optional().describe('For update, pause, resume and remove.'),
    condition: condition
      .optional()
      .describe('For add and update, as in {"kind":"tcp_ready","port":3000}.'),
    notify,
    lifetime,
    checkIntervalMs,
  },
  output: {
    monitorId: z.string().optional(),
    monitors: z.array(monitorFacts.omit({ definition: true })),
  },
  async run({ session: name, action, monitorId: given, condition: watched, ...rest }, call) {
    if ((action === 'add' || action === 'update') && !watched)
      throw new HoldfastError('invalid_request', `To ${action} a monitor, give a condition.`);
    const handle = await call.project.get(name, call.signal);
    const definition = watched && { condition: watched, ...rest };
    const changed =
      action === 'list'
        ? undefined
        : await handle.call('terminal.monitor', { action, monitorId: given, definition }, call);
    const { monitors } = await handle.call('terminal.inspect', { maxEvents: 0 }, call);
    const listed = monitors.map(
      ({ monitorId, state, matches, definition: { condition: each } }) =>
        `${monitorId}: ${Object.values(each).join(' ').slice(0, 200)}; ${state}, ${matches} matches`,
    );
    return {
      text: lines(
        action === 'add' && `[added ${changed?.monitorId}: wait on "${name}" returns its events]`,
        listed.join('\n') || '[no monitors]',
      ),
      data: {
        monitorId: changed?.monitorId,
        monitors: monitors.map(({ monitorId, state, matches }) => ({ monitorId, state, matches })),
      },
    };
  },
});
