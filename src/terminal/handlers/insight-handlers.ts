// The handlers of the `terminal.*` methods that tell what a terminal shows and does.
import type { RecordingPosition } from '../../jobs/recording.js';
import type { StoredStream } from '../../jobs/stored-stream.js';
import { FIRST_PAGE } from '../../protocol/defaults.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { INSPECTION_METHODS } from '../../protocol/inspection-methods.js';
import type { Result } from '../../protocol/methods.js';
import type { Stream } from '../../protocol/session.js';
import { steadyNow } from '../../system/clock.js';
import { readArguments, readDirectory } from '../../system/process-identity.js';
import type { Handlers } from '../../session/handler.js';
import { monitorFacts } from '../monitors/monitor-record.js';
import { checkCursor, logOf } from '../output/read-output.js';
import { holdScreen, screenPage } from '../screen/screen-pages.js';
import type { TerminalSession } from '../terminal-session.js';
import { commandFacts } from '../shell/command-history.js';

/** What a reply needs besides its main content. */
function roomIn(session: TerminalSession, maxPayload: number): number {
  return (
    maxPayload - Buffer.byteLength(JSON.stringify(session.facts())) - Math.min(8192, maxPayload / 4)
  );
}

function storedStream(
  { directory, description, output, chart: actor }: TerminalSession,
  stream: Stream,
): StoredStream {
  const { rows, cols } = actor.context;
  const size = description.pty ? { rows, cols } : undefined;
  return {
    directory,
    stream,
    size,
    keepBytes: description.keepBytes,
    end: output.logs[stream].end,
  };
}

async function foregroundOf(
  session: TerminalSession,
): Promise<Result<'terminal.inspect'>['foreground']> {
  const job = session.finished ? [] : await session.program.foregroundJob();
  const first = job.find(({ pid, group }) => pid === group) ?? job[0];
  if (!first) return null;
  const command = [...(readArguments(first.pid)?.join(' ') || first.name).slice(0, 2048)]
    .slice(0, 1024)
    .join('');
  return { pid: first.pid, command, cwd: readDirectory(first.pid) };
}

/** A page's name holds where it begins, and the cursor at which the recording ends. */
function pageName(
  { cursor, serial, origin, at, rows, cols }: RecordingPosition,
  end: number,
): string {
  return [end, cursor, serial + 1, origin, at, rows, cols]
    .map((each) => Math.round(each).toString(36))
    .join('.');
}

function parsePage(page: string): { end: number; place: RecordingPosition } {
  if (!/^[\da-z]{1,10}(?:\.[\da-z]{1,10}){6}$/.test(page)) {
    throw new HoldfastError(
      'invalid_request',
      '"page" is not a nextPage that terminal.recording gave.',
    );
  }
  const [end = 0, cursor = 0, serial = 0, origin = 0, at = 0, rows = 0, cols = 0] = page
    .split('.')
    .map((each) => parseInt(each, 36));
  return {
    end,
    place: { cursor: Math.min(cursor, end), serial: serial - 1, origin, at, rows, cols },
  };
}

export const INSIGHT_HANDLERS: Handlers<keyof typeof INSPECTION_METHODS, TerminalSession> = {
  'terminal.screen': {
    async reply(session, { format, scrollback, page }, _, { maxPayload }) {
      // Only the keeper knows of a resize during an outage.
      await session.link.whenSettled();
      const maxBytes = roomIn(session, maxPayload);
      const rendering = { format, scrollback, maxBytes };
      if (page === undefined)
        return { screen: await session.screen.read(rendering), session: session.facts() };
      const name = page === FIRST_PAGE ? holdScreen(await session.screen.freeze(rendering)) : page;
      return { ...(await screenPage(session.id, name, maxBytes)), session: session.facts() };
    },
  },

  'terminal.monitor': {
    apply({ monitors }, { action, monitorId = '', definition }, call) {
      if (action === 'add' && definition) {
        return {
          monitorId: monitors.add(definition, (added) => call.receipt({ monitorId: added })),
        };
      }
      // The params' check has seen to it that only an update has a definition.
      const order = definition
        ? ({ type: 'update', definition } as const)
        : { type: action as 'pause' };
      monitors.control(monitorId, order, call.receipt({ monitorId }));
      return { monitorId };
    },
    reply: (session, _, { monitorId = '' }) => ({ monitorId, session: session.facts() }),
  },

  'terminal.inspect': {
    async reply(session, { afterEventId, acknowledgeEventId, maxEvents, waitMs }, _, call) {
      const { monitors, journal, stored } = session;
      if (acknowledgeEventId !== undefined) monitors.acknowledge(acknowledgeEventId);
      const fresh = (): typeof monitors.events =>
        monitors.events.filter(({ eventId }) => eventId > afterEventId);
      const deadline = steadyNow() + waitMs;
      while (
        fresh().length === 0 &&
        (!session.finished || monitors.busy) &&
        steadyNow() < deadline
      ) {
        const pause = Math.min(deadline - steadyNow(), session.finished ? 10 : Infinity);
        await session.changed.wait(pause, call.signal);
        if (call.signal?.aborted) break;
      }
      const [foreground] = await Promise.all([foregroundOf(session), session.activity.refresh()]);
      const commands = [...journal.table('commands').values()].filter(
        ({ status }) => status !== 'dropped',
      );
      const events = fresh().slice(0, maxEvents);
      return call.fit(Math.max(1, events.length, commands.length), (size) => ({
        foreground,
        commands: commands.slice(-size).map((each) => commandFacts(each, session.output.scanned)),
        monitors: monitors.all.map(monitorFacts),
        events: events.slice(0, size),
        eventGapThrough: stored.monitors.gapThrough,
        nextEventId: stored.monitors.lastEventId + 1,
        session: session.facts(),
      }));
    },
  },

  'terminal.search': {
    async reply(session, { pattern, regex, context, limit, from, stream }, _, call) {
      checkCursor('from', from, logOf(session, stream));
      const input = { source: storedStream(session, stream), pattern, regex, context, limit, from };
      const { matches, nextFrom, gap } = await session.host.jobs.run(
        session.id,
        { name: 'searchLines', input },
        call.signal,
      );
      return call.fit(Math.max(1, matches.length), (size) => ({
        matches: matches.slice(0, size),
        nextFrom: matches[size]?.cursor ?? nextFrom,
        gap,
        session: session.facts(),
      }));
    },
  },

  'terminal.recording': {
    async reply(session, { page }, _, call) {
      const { link, chart: actor, description } = session;
      const asked = page === undefined ? undefined : parsePage(page);
      checkCursor('page', asked?.end ?? 0, logOf(session, 'stdout'));
      // A process that has just ended has had its timing stored.
      if (!asked && link.attached) await link.request({ type: 'flush' }).catch(() => {});
      const source = { ...storedStream(session, 'stdout'), ...(asked && { end: asked.end }) };
      const { rows, cols, title, pty } = actor.context;
      const input = {
        ...{
          source,
          place: asked?.place,
          maxBytes: Math.min(roomIn(session, call.maxPayload), 1 << 20),
        },
        session: { rows, cols, title, pty, createdAt: description.createdAt },
      };
      const { recording, next, gap } = await session.host.jobs.run(
        session.id,
        { name: 'recordingPage', input },
        call.signal,
      );
      return {
        recording,
        nextPage: next && pageName(next, source.end),
        gap,
        session: session.facts(),
      };
    },
  },
};
