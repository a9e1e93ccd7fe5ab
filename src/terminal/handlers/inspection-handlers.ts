// The handlers of the methods that inspect a terminal: its screen, monitors, search and recording.
import type { StoredStream } from '../../jobs/stored-stream.js';
import type { KeeperLink } from '../../keeper/client/keeper-link.js';
import { FIRST_PAGE } from '../../protocol/defaults.js';
import type { INSPECTION_METHODS } from '../../protocol/inspection-methods.js';
import type { Result } from '../../protocol/methods.js';
import type { MonitorEvent, Stream, TerminalFacts } from '../../protocol/session.js';
import type { Handlers } from '../../session/handler.js';
import type { SessionServices } from '../../session/session-services.js';
import { steadyNow } from '../../system/clock.js';
import { readArguments, readDirectory } from '../../system/process-identity.js';
import type { ActivityWatch } from '../activity/activity-watch.js';
import { monitorFacts } from '../monitors/monitor-record.js';
import type { SessionMonitors } from '../monitors/session-monitors.js';
import { checkCursor, logForReading } from '../output/read-output.js';
import { formatRecordingPage, parseRecordingPage } from '../output/recording-page.js';
import type { SessionOutput } from '../output/session-output.js';
import type { ProcessLink } from '../process/process-link.js';
import type { SessionProgram } from '../process/session-program.js';
import { cacheScreen, screenPage } from '../screen/screen-pages.js';
import type { SessionScreen } from '../screen/session-screen.js';
import { commandFacts } from '../shell/command-record.js';
import type { ShellCommands } from '../shell/shell-commands.js';
import type { TerminalStore } from '../stored-state.js';

interface Deps {
  readonly store: TerminalStore;
  readonly host: Pick<SessionServices, 'jobs'>;
  readonly output: Pick<SessionOutput, 'logs' | 'scanned'>;
  readonly screen: Pick<SessionScreen, 'read' | 'freeze'>;
  readonly monitors: Pick<
    SessionMonitors,
    'all' | 'events' | 'busy' | 'add' | 'control' | 'acknowledge'
  >;
  readonly commands: Pick<ShellCommands, 'all'>;
  readonly activity: Pick<ActivityWatch, 'refresh'>;
  readonly program: Pick<SessionProgram, 'foregroundJob'>;
  readonly link: Pick<ProcessLink, 'whenSettled'>;
  readonly keeper: Pick<KeeperLink, 'attached' | 'request'>;
  facts(): TerminalFacts;
}

/** Room for a reply's other fields and its envelope. */
const REPLY_OVERHEAD_BYTES = 8192;

const MAX_RECORDING_PAGE_BYTES = 1 << 20;

/** In characters. */
const MAX_COMMAND_LENGTH = 1024;

/** Nothing signals that a finished session's monitors have stopped, so a wait for them polls. */
const MONITOR_POLL_MS = 10;

/** How many bytes a reply has for its main content. */
function contentBudget(deps: Deps, maxPayload: number): number {
  const factsBytes = Buffer.byteLength(JSON.stringify(deps.facts()));
  return maxPayload - factsBytes - Math.min(REPLY_OVERHEAD_BYTES, maxPayload / 4);
}

/** Describes a stream so that a job thread can read it from the disk. */
function storedStream({ store, output }: Deps, stream: Stream): StoredStream {
  const { directory, description, chart } = store;
  const { rows, cols } = chart.context;
  return {
    directory,
    stream,
    size: description.pty ? { rows, cols } : undefined,
    keepBytes: description.keepBytes,
    end: output.logs[stream].end,
  };
}

async function describeForeground(deps: Deps): Promise<Result<'terminal.inspect'>['foreground']> {
  const job = deps.store.finished ? [] : await deps.program.foregroundJob();
  const leader = job.find(({ pid, group }) => pid === group) ?? job[0];
  if (!leader) return null;
  const line = readArguments(leader.pid)?.join(' ') || leader.name;
  // A character is at most two UTF-16 units, and none may be split.
  const command = [...line.slice(0, 2 * MAX_COMMAND_LENGTH)].slice(0, MAX_COMMAND_LENGTH).join('');
  return { pid: leader.pid, command, cwd: readDirectory(leader.pid) };
}

export const INSPECTION_HANDLERS: Handlers<keyof typeof INSPECTION_METHODS, Deps> = {
  'terminal.screen': {
    async reply(deps, { format, scrollback, page }, _, { maxPayload }) {
      const { store, screen, link } = deps;
      // After a restart, only the keeper knows the current size.
      await link.whenSettled();
      const maxBytes = contentBudget(deps, maxPayload);
      const options = { format, scrollback, maxBytes };
      if (page === undefined) return { screen: await screen.read(options), session: deps.facts() };
      const token = page === FIRST_PAGE ? cacheScreen(await screen.freeze(options)) : page;
      return { ...(await screenPage(store.id, token, maxBytes)), session: deps.facts() };
    },
  },

  'terminal.monitor': {
    apply({ monitors }, { action, monitorId = '', definition }, call) {
      if (action === 'add' && definition)
        return { monitorId: monitors.add(definition, (id) => call.receipt({ monitorId: id })) };
      // The method's schema ensures that `add` and `update` have a definition, and no other action does.
      const input = definition
        ? ({ type: 'update', definition } as const)
        : { type: action as 'pause' | 'resume' | 'remove' };
      monitors.control(monitorId, input, call.receipt({ monitorId }));
      return { monitorId };
    },
    reply: (deps, _, { monitorId = '' }) => ({ monitorId, session: deps.facts() }),
  },

  'terminal.inspect': {
    async reply(deps, { afterEventId, acknowledgeEventId, maxEvents, waitMs }, _, call) {
      const { store, monitors, activity, output } = deps;
      if (acknowledgeEventId !== undefined) monitors.acknowledge(acknowledgeEventId);
      const newEvents = (): MonitorEvent[] =>
        monitors.events.filter(({ eventId }) => eventId > afterEventId);
      const mayEmit = (): boolean => !store.finished || monitors.busy;
      const deadline = steadyNow() + waitMs;
      while (newEvents().length === 0 && mayEmit() && steadyNow() < deadline) {
        const pause = Math.min(deadline - steadyNow(), store.finished ? MONITOR_POLL_MS : Infinity);
        await store.changed.wait(pause, call.signal);
        if (call.signal?.aborted) break;
      }
      const [foreground] = await Promise.all([describeForeground(deps), activity.refresh()]);
      const commands = deps.commands.all.filter(({ status }) => status !== 'dropped');
      const events = newEvents().slice(0, maxEvents);
      return call.fit(Math.max(1, events.length, commands.length), (size) => ({
        foreground,
        commands: commands.slice(-size).map((record) => commandFacts(record, output.scanned)),
        monitors: monitors.all.map(monitorFacts),
        events: events.slice(0, size),
        eventGapThrough: store.state.monitors.gapThrough,
        nextEventId: store.state.monitors.lastEventId + 1,
        session: deps.facts(),
      }));
    },
  },

  'terminal.search': {
    async reply(deps, { pattern, regex, context, limit, from, stream }, _, call) {
      checkCursor('from', from, logForReading(deps, stream));
      const input = { source: storedStream(deps, stream), pattern, regex, context, limit, from };
      const { matches, nextFrom, gap } = await deps.host.jobs.run(
        deps.store.id,
        { name: 'searchLines', input },
        call.signal,
      );
      return call.fit(Math.max(1, matches.length), (size) => ({
        matches: matches.slice(0, size),
        nextFrom: matches[size]?.cursor ?? nextFrom,
        gap,
        session: deps.facts(),
      }));
    },
  },

  'terminal.recording': {
    async reply(deps, params, _, call) {
      const { store, host, keeper } = deps;
      const page = params.page === undefined ? undefined : parseRecordingPage(params.page);
      checkCursor('page', page?.end ?? 0, logForReading(deps, 'stdout'));
      // The flush fails if the process has just ended, and then its timing is already stored.
      if (!page && keeper.attached) await keeper.request({ type: 'flush' }).catch(() => {});
      const source = { ...storedStream(deps, 'stdout'), ...(page && { end: page.end }) };
      const { rows, cols, title, pty } = store.chart.context;
      const input = {
        source,
        place: page?.position,
        maxBytes: Math.min(contentBudget(deps, call.maxPayload), MAX_RECORDING_PAGE_BYTES),
        session: { rows, cols, title, pty, createdAt: store.description.createdAt },
      };
      const { recording, next, gap } = await host.jobs.run(
        store.id,
        { name: 'recordingPage', input },
        call.signal,
      );
      return {
        recording,
        nextPage: next && formatRecordingPage({ position: next, end: source.end }),
        gap,
        session: deps.facts(),
      };
    },
  },
};
