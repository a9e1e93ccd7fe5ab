// The handlers of the methods that inspect a terminal: its screen, monitors and stored output.
import type { StoredOutput, StoredStream } from '../../jobs/stored-stream.js';
import type { KeeperLink } from '../../keeper/client/keeper-link.js';
import { FIRST_PAGE } from '../../protocol/defaults.js';
import type { INSPECTION_METHODS, OutputPosition } from '../../protocol/inspection-methods.js';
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

/** Describes the output so that a job thread can read it. A stream that is left out is empty. */
function storedOutput(deps: Deps, included: Stream | 'both', live = false): StoredOutput {
  const { directory, description, chart, finished } = deps.store;
  const { pty, keepBytes } = description;
  const { rows, cols } = chart.context;
  const describe = (stream: Stream): StoredStream => {
    const isIncluded =
      included === stream || (included === 'both' && !(pty && stream === 'stderr'));
    const log = isIncluded ? logForReading(deps, stream) : undefined;
    return {
      directory,
      stream,
      size: pty ? { rows, cols } : undefined,
      keepBytes,
      end: log?.end ?? 0,
      recentFrom: live && !finished ? log?.recentFrom : undefined,
    };
  };
  return { stdout: describe('stdout'), stderr: describe('stderr') };
}

function checkPosition(
  param: string,
  position: OutputPosition | undefined,
  source: StoredOutput,
): void {
  checkCursor(`${param}.stdout`, position?.stdout ?? 0, source.stdout);
  checkCursor(`${param}.stderr`, position?.stderr ?? 0, source.stderr);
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
    async reply(deps, { pattern, regex, ignoreCase, context, limit, stream, ...params }, _, call) {
      const source = storedOutput(deps, stream);
      const both = stream === 'both';
      // The stream that `from` refers to.
      const main = both ? 'stdout' : stream;
      const from = { stdout: 0, stderr: params.stderrFrom ?? 0, [main]: params.from };
      checkCursor('from', params.from, source[main]);
      checkCursor('stderrFrom', from.stderr, source.stderr);
      const { matches, next, gaps } = await deps.host.jobs.run(
        deps.store.id,
        {
          name: 'searchLines',
          input: { source, pattern, regex, ignoreCase, context, limit, from },
        },
        call.signal,
      );
      return call.fit(Math.max(1, matches.length), (size) => {
        const rest = matches[size]?.position ?? next;
        return {
          // An MCP server that outlives an upgrade passes matches on, under a schema that is closed.
          matches: matches
            .slice(0, size)
            .map(({ position, span, stream: name, ...match }) =>
              both ? { ...match, position, span, stream: name } : match,
            ),
          nextFrom: rest?.[main],
          gap: gaps[main],
          ...(both && { nextStderrFrom: rest?.stderr, stderrGap: gaps.stderr }),
          session: deps.facts(),
        };
      });
    },
  },

  'terminal.lines': {
    async reply(deps, { at, offset, before, after }, _, call) {
      const source = storedOutput(deps, 'both', true);
      checkPosition('at', at, source);
      const maxBytes = contentBudget(deps, call.maxPayload);
      const page = await deps.host.jobs.run(
        deps.store.id,
        { name: 'linesPage', input: { source, at, offset, before, after, maxBytes } },
        call.signal,
      );
      return { ...page, session: deps.facts() };
    },
  },

  'terminal.recording': {
    async reply(deps, params, _, call) {
      const { store, host, keeper } = deps;
      const page = params.page === undefined ? undefined : parseRecordingPage(params.page);
      // The flush fails if the process has just ended, and then its timing is already stored.
      if (!page && keeper.attached) await keeper.request({ type: 'flush' }).catch(() => {});
      const source = storedOutput(deps, 'both');
      if (page) checkCursor('page', page.end.stdout, source.stdout);
      else checkPosition('from', params.from, source);
      const { from = { stdout: 0, stderr: 0 }, to, stream } = params;
      const { stdout, stderr } = page?.end ?? {
        stdout: to?.stdout ?? Infinity,
        stderr: stream === 'both' ? (to?.stderr ?? Infinity) : 0,
      };
      const end = {
        stdout: Math.min(stdout, source.stdout.end),
        stderr: Math.min(stderr, source.stderr.end),
      };
      const { rows, cols, title, pty } = store.chart.context;
      const input = {
        source,
        from,
        end,
        place: page?.position,
        maxBytes: Math.min(contentBudget(deps, call.maxPayload), MAX_RECORDING_PAGE_BYTES),
        session: { rows, cols, title, pty, createdAt: store.description.createdAt },
      };
      const { recording, next, gaps } = await host.jobs.run(
        store.id,
        { name: 'recordingPage', input },
        call.signal,
      );
      return {
        recording,
        nextPage: next && formatRecordingPage({ position: next, end }),
        gap: gaps.stdout,
        stderrGap: gaps.stderr,
        session: deps.facts(),
      };
    },
  },
};
