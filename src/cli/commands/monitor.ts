// `holdfast monitor`: a terminal's monitors and their events.
import type { TerminalHandle } from '../../client/session-handle.js';
import { isFinished } from '../../protocol/lifecycle.js';
import { steadyNow } from '../../system/clock.js';
import { EXIT, UsageError, type CliCommand } from './shared/command.js';
import type { Context } from './shared/context.js';
import {
  addMonitorOptions,
  monitorDefinitionOf,
  type MonitorOptions,
} from '../options/monitor-options.js';
import { eventLine, monitorTable } from '../io/monitor-tables.js';
import { parseDuration } from '../options/option-values.js';

interface Options extends MonitorOptions {
  wait?: boolean;
  timeout?: number;
}

const CHANGES = ['add', 'update', 'pause', 'resume', 'remove'] as const;

/** Only a listing of all the monitors' events acknowledges them, since that is cumulative. */
async function printEvents(
  context: Context,
  session: TerminalHandle,
  { wait, timeout = Infinity }: Options,
  monitorId?: string,
): Promise<number> {
  const deadline = steadyNow() + (wait ? timeout : 0);
  for (let afterEventId = 0, printed = false; ;) {
    // A monitor can end with no event, so the wait is taken a second at a time.
    const waitMs = printed ? 0 : Math.max(0, Math.min(deadline - steadyNow(), 1000));
    const page = await session.call('terminal.inspect', { afterEventId, waitMs });
    const { events, monitors, eventGapThrough } = page;
    if (eventGapThrough > afterEventId)
      context.notify(`Events up to ${eventGapThrough} were dropped for room.`);
    for (const event of events.filter((each) => each.monitorId === (monitorId ?? each.monitorId))) {
      await context.print(event, eventLine(event));
      printed = true;
    }
    afterEventId = events.at(-1)?.eventId ?? afterEventId;
    if (events.length > 0) {
      if (!monitorId)
        await session.call('terminal.inspect', { acknowledgeEventId: afterEventId, maxEvents: 0 });
      continue;
    }
    if (printed || !wait) return 0;
    const mayTell = monitors.some((each) => each.monitorId === (monitorId ?? each.monitorId));
    if (!mayTell || isFinished(page.session.lifecycle)) {
      context.notify(`No event came, and the ${mayTell ? 'session' : 'monitor'} has ended.`);
      return 1;
    }
    if (steadyNow() < deadline) continue;
    context.notify('The time is up, and no event has come.');
    return EXIT.timeout;
  }
}

export const monitor: CliCommand<Options> = {
  usage: 'monitor <session> [action] [monitorId]',
  summary: "add, change or list a session's standing conditions, or take their events",
  details:
    'The action is add, update, pause, resume, remove, ls or events. By default it is add if a condition ' +
    'is given, and else ls. "events" prints those not yet acknowledged and, unless a monitor is named, acknowledges them.',
  examples: [
    'holdfast monitor web --port 3000 --wait --timeout 1m',
    "holdfast monitor build --regex 'error|warning' --repeat",
    'holdfast monitor build events --wait',
  ],
  configure(command) {
    command
      .option('-w, --wait', 'wait for an event, and print it')
      .option(
        '--timeout <time>',
        'give up that wait after so long, with status 124',
        parseDuration,
      );
    addMonitorOptions(command);
  },
  async run(context, [target, given, id], options) {
    const definition = monitorDefinitionOf(options);
    const asked = given ?? (definition ? 'add' : options.wait ? 'events' : 'ls');
    const action = CHANGES.find((each) => each === asked);
    if (!action && asked !== 'ls' && asked !== 'events')
      throw new UsageError(`The action is one of ${CHANGES.join(', ')}, ls and events.`);
    if ((asked === 'add' || asked === 'update') !== (definition !== undefined)) {
      throw new UsageError(
        'A condition, such as --match or --port, goes with add and update, and only with them.',
      );
    }
    const session = await context.terminal(target, { retryForever: options.wait });
    if (asked === 'events') return printEvents(context, session, options, id);
    if (!action) {
      const { monitors } = await session.call('terminal.inspect', { maxEvents: 0 });
      return context.print({ monitors }, monitorTable(monitors));
    }
    const result = await session.call('terminal.monitor', { action, monitorId: id, definition });
    if (options.wait) return printEvents(context, session, options, result.monitorId);
    await context.print(result, action === 'add' ? result.monitorId : undefined);
  },
};
