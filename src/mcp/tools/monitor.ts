// The `monitor` tool: manages a terminal's monitors, whose events `wait` returns.
import * as z from 'zod';
import { HoldfastError } from '../../protocol/errors.js';
import { monitorDefinition, monitorFacts } from '../../protocol/monitor.js';
import { dataText } from '../results/report.js';
import { DESTRUCTIVE, session, tool } from '../tool.js';

const { condition: conditionSchema, notify, lifetime, checkIntervalMs } = monitorDefinition.shape;

export const monitor = tool({
  title: 'Watch for something in the background',
  description:
    'Sets a standing condition on a session, watched from now on. wait returns its events.',
  // Not read-only, because a custom probe runs a command.
  annotations: DESTRUCTIVE,
  input: {
    session,
    action: z.enum(['add', 'update', 'pause', 'resume', 'remove', 'list']).default('add'),
    monitorId: z.string().optional(),
    condition: conditionSchema.optional(),
    notify,
    lifetime,
    checkIntervalMs,
  },
  output: {
    monitorId: z.string().optional(),
    monitors: z.array(monitorFacts.omit({ definition: true }).extend({ condition: z.string() })),
  },
  async run({ session: name, action, monitorId, condition, ...rest }, call) {
    if ((action === 'add' || action === 'update') && !condition)
      throw new HoldfastError('invalid_request', `To ${action} a monitor, give a condition.`);
    const handle = await call.project.terminal(name, call.signal);
    const definition = condition && { condition, ...rest };
    const changed =
      action === 'list'
        ? undefined
        : await handle.call('terminal.monitor', { action, monitorId, definition }, call);
    const { monitors } = await handle.call('terminal.inspect', { maxEvents: 0 }, call);
    const listed = monitors.map(
      ({ monitorId, state, matches, definition: { condition: each } }) => ({
        ...{ monitorId, state, matches },
        condition: Object.values(each).join(' ').slice(0, 200),
      }),
    );
    return {
      lines: [
        action === 'add' && `added ${changed?.monitorId}: wait on "${name}" returns its events`,
        ...listed.map((row) =>
          dataText(`${row.monitorId}: ${row.condition}; ${row.state}, ${row.matches} matches`),
        ),
        listed.length === 0 && 'no monitors',
      ],
      data: { monitorId: changed?.monitorId, monitors: listed },
    };
  },
});
