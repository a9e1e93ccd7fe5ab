import * as z from 'zod';
import type { SessionHandle } from '../../client/session-handle.js';
import type { Condition, Outcome } from '../../protocol/conditions.js';
import { monitorEvent, type MonitorEvent } from '../../protocol/session.js';
import { newsOf, newsShape, outcomeText } from '../news.js';
import {
  DEFAULT_SESSION,
  lines,
  LOOKS,
  maxBytes,
  sessionName,
  timeoutMs,
  tool,
  until,
  type ToolCall,
} from '../tool.js';

const MAX_EVENTS = 50;

/** A shell that is at its prompt already is no news while a monitor is watching it. */
function usualConditions({ project }: ToolCall, session: SessionHandle): Condition[] {
  const { activity, activeMonitors } = session.facts;
  const known = activeMonitors > 0 && !project.told(session).commandId ? activity.state : undefined;
  return [
    { kind: 'exit' },
    ...(known === 'prompt' ? [] : [{ kind: 'prompt' } as const]),
    // A server may well watch its terminal for keys.
    ...(activeMonitors > 0 ? [] : [{ kind: 'input' } as const]),
  ];
}

/** Gives nothing if a monitor's event came first. */
async function waitOn(
  call: ToolCall,
  session: SessionHandle,
  asked: Condition[] | undefined,
  timeoutMs: number,
): Promise<Outcome | undefined> {
  const { signal, project } = call;
  const from = project.told(session).cursor;
  const outcome = session.wait(asked ?? usualConditions(call, session), {
    from,
    timeoutMs,
    signal,
  });
  const inspected = session.call('terminal.inspect', { waitMs: timeoutMs, maxEvents: 1 }, call);
  return Promise.race([
    outcome,
    inspected.then(({ events }) => (events.length > 0 ? undefined : outcome)),
  ]);
}

async function takeEvents(
  call: ToolCall,
  session: SessionHandle,
): Promise<{ events: MonitorEvent[]; text: string }> {
  const { events, monitors, eventGapThrough, nextEventId } = await session.call(
    'terminal.inspect',
    { maxEvents: MAX_EVENTS },
    call,
  );
  const last = events.at(-1)?.eventId;
  if (last === undefined) return { events, text: '' };
  await session.call('terminal.inspect', { acknowledgeEventId: last, maxEvents: 0 }, call);
  const told = events.map(({ monitorId, reason, state, match }) => {
    const condition = monitors.find((each) => each.monitorId === monitorId)?.definition.condition;
    const what = condition ? ` (${Object.values(condition).join(' ').slice(0, 100)})` : '';
    const detail =
      reason === 'matched' ? match && JSON.stringify(match.slice(0, 200)) : `now ${state}`;
    return `[monitor ${monitorId}${what}: ${reason}${detail ? `, ${detail}` : ''}]`;
  });
  const more = nextEventId - 1 - last;
  return {
    events,
    text: lines(
      eventGapThrough > 0 && '[older events were dropped]',
      ...told,
      more > 0 && `[${more} more events: call wait again]`,
    ),
  };
}

export const wait = tool({
  title: 'Wait for sessions',
  description:
    "Waits, with no polling, until something happens in any of the sessions, and returns that one's new output. With no until, that is: " +
    'a monitor has an event, the command or session ends, or (if no monitor is watching) it asks for input. ' +
    'A pattern is looked for in the output that has not been returned yet.',
  annotations: LOOKS,
  input: {
    sessions: z.array(sessionName).min(1).max(16).optional().describe('Names or ids.'),
    session: sessionName.optional().describe(`For just one. By default "${DEFAULT_SESSION}".`),
    until,
    timeoutMs,
    maxBytes,
  },
  output: {
    timedOut: z.boolean(),
    sessions: z
      .array(z.object({ ...newsShape, events: z.array(monitorEvent) }))
      .describe('The one that woke the call, or all if the time passed.'),
  },
  async run(args, call) {
    const names = [...new Set([...(args.sessions ?? []), ...(args.session ? [args.session] : [])])];
    const sessions = await Promise.all(
      (names.length > 0 ? names : [DEFAULT_SESSION]).map((name) =>
        call.project.get(name, call.signal),
      ),
    );
    const others = new AbortController();
    const racing = { ...call, signal: AbortSignal.any([call.signal, others.signal]) };
    const waitMs = call.timeLeft(args.timeoutMs);
    const waits = sessions.map(async (session) => ({
      session,
      outcome: await waitOn(racing, session, args.until, waitMs),
    }));
    // One session's timeout must not hide what another has to tell.
    const woken = waits.map(async (each) => {
      const result = await each;
      return result.outcome?.kind === 'timeout' ? (await Promise.all(waits), undefined) : result;
    });
    const first = await Promise.race(woken).finally(() => others.abort());
    const told = first ? [first.session] : sessions;
    const budget = Math.max(256, Math.floor(args.maxBytes / told.length));
    const reports = await Promise.all(
      told.map(async (session) => {
        const taken = await takeEvents(call, session);
        const { text, data } = await newsOf(call, session, budget);
        return { text: lines(text, taken.text), data: { ...data, events: taken.events } };
      }),
    );
    const timedOut = !first && reports.every(({ data }) => data.events.length === 0);
    return {
      text: lines(
        ...reports.map(({ text }) => text),
        timedOut ? '[the time passed: call wait again to go on]' : outcomeText(first?.outcome),
      ),
      data: { timedOut, sessions: reports.map(({ data }) => data) },
    };
  },
});
