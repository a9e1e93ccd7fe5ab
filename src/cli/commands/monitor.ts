// `holdfast monitor`: manages a terminal's monitors and prints their events.
import type { TerminalHandle } from '../../client/session-handle.js';
import { isFinished } from '../../protocol/lifecycle.js';
import { steadyNow } from '../../system/clock.js';
import { suggestValues } from '../completion/suggested-values.js';
import { EXIT } from '../io/exit-codes.js';
import { eventLine, monitorTable } from '../io/monitor-tables.js';
import { UsageError } from '../io/usage-error.js';
import {
  addMonitorOptions,
  monitorDefinitionOf,
  type MonitorOptions,
} from '../options/monitor-options.js';
import { parseDuration } from '../options/option-values.js';
import type { CliCommand } from './common/command.js';
import type { Context } from './common/context.js';

interface Options extends MonitorOptions {
  wait?: boolean;
  timeout?: number;
}

const CHANGES = ['add', 'update', 'pause', 'resume', 'remove'] as const;

/**
 * Acknowledges events only when printing those of all monitors, because acknowledgement is
 * cumulative.
 */
async function printEvents(
  context: Context,
  session: TerminalHandle,
  { wait, timeout = Infinity }: Options,
  monitorId?: string,
): Promise<number> {
  const deadline = steadyNow() + (wait ? timeout : 0);
  for (let afterEventId = 0, printed = false; ;) {
    // Wait one second at a time, because a monitor can end without an event.
    const waitMs = printed ? 0 : Math.max(0, Math.min(deadline - steadyNow(), 1000));
    const page = await session.call('terminal.inspect', { afterEventId, waitMs });
    const { events, monitors, eventGapThrough } = page;
    if (eventGapThrough > afterEventId)
      context.notify(
        `Events up to ${eventGapThrough} were dropped because too many were unacknowledged.`,
      );
    for (const event of events.filter(
      (each) => monitorId === undefined || monitorId === each.monitorId,
    )) {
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
    const monitorExists = monitors.some(
      (each) => monitorId === undefined || monitorId === each.monitorId,
    );
    if (!monitorExists || isFinished(page.session.lifecycle)) {
      context.notify(`The ${monitorExists ? 'session' : 'monitor'} ended without an event.`);
      return 1;
    }
    if (steadyNow() < deadline) continue;
    context.notify('Timed out waiting for an event.');
    return EXIT.timeout;
  }
}

export const monitor: CliCommand<Options> = {
  usage: 'monitor <session> [action] [monitorId]',
  summary: 'watch a session for a condition in the background',
  details:
    'Actions: add, update, pause, resume, remove, ls, events. The default is add if you give a condition, and ls otherwise.\n\n"events" prints the unacknowledged events, and acknowledges them unless you name a monitor.',
  examples: [
    'holdfast monitor web --port 3000 --wait --timeout 1m',
    "holdfast monitor build --regex 'error|warning' --repeat",
    'holdfast monitor build events --wait',
  ],
  configure(command) {
    suggestValues(command, 'action', [...CHANGES, 'ls', 'events']);
    command
      .option('-w, --wait', 'wait for an event and print it')
      .option(
        '--timeout <time>',
        'stop waiting after this long, with exit code 124',
        parseDuration,
      );
    addMonitorOptions(command);
  },
  async run(context, [target, given, id], options) {
    const definition = monitorDefinitionOf(options);
    const requested = given ?? (definition ? 'add' : options.wait ? 'events' : 'ls');
    const action = CHANGES.find((each) => each === requested);
    if (!action && requested !== 'ls' && requested !== 'events')
      throw new UsageError(`Unknown action. Use ${CHANGES.join(', ')}, ls or events.`);
    if ((requested === 'add' || requested === 'update') !== (definition !== undefined)) {
      throw new UsageError(
        'add and update need a condition, such as --match or --port. Other actions take none.',
      );
    }
    const session = await context.terminal(target, { retryForever: options.wait });
    if (requested === 'events') return printEvents(context, session, options, id);
    if (!action) {
      const { monitors } = await session.call('terminal.inspect', { maxEvents: 0 });
      return context.print({ monitors }, monitorTable(monitors));
    }
    const result = await session.call('terminal.monitor', { action, monitorId: id, definition });
    if (options.wait) return printEvents(context, session, options, result.monitorId);
    await context.print(result, action === 'add' ? result.monitorId : undefined);
  },
};
