// The `wait` tool: waits on several sessions at once, and returns the first with something to
// report.
import * as z from 'zod';
import type { TerminalHandle } from '../../client/session-handle.js';
import type { Condition, Outcome } from '../../protocol/conditions.js';
import { DEFAULT_SESSION } from '../../protocol/own-tools.js';
import { monitorEvent, type MonitorEvent } from '../../protocol/session.js';
import { steadyNow } from '../../system/clock.js';
import { outcomeNote } from '../results/session-state.js';
import { collectUpdate, updateShape } from '../results/session-update.js';
import type { ReportLine } from '../results/report.js';
import {
  READ_ONLY,
  maxBytes,
  sessionName,
  timeoutMs,
  tool,
  until,
  type McpToolCall,
} from '../tool.js';

const MAX_EVENTS = 50;

/** Waits until the program certainly needs input again. Returns undefined if the session closes. */
async function nextQuestion(
  { signal }: McpToolCall,
  session: TerminalHandle,
): Promise<Outcome | undefined> {
  for await (const event of session.events({ after: session.facts.lastSeq, signal })) {
    if (event.type === 'needs_input' && event.data.activity.confidence === 'certain')
      return { kind: 'condition_met' };
  }
  return undefined;
}

/** Waits for the caller's conditions, the end of a command, or a question, whichever is first. */
async function waitForOutcome(
  call: McpToolCall,
  session: TerminalHandle,
  wanted: Condition[],
  timeoutMs: number,
): Promise<Outcome> {
  const reported = call.project.reported(session);
  const { activity, activeMonitors, cursor } = session.facts;
  const isSpecific = wanted.length > 0 || activeMonitors > 0;
  const atPrompt = activity.state === 'prompt' && !reported.commandId;
  const awaitsInput =
    ['needs_input', 'idle'].includes(activity.state) &&
    reported.awaitsInput &&
    reported.cursor >= cursor;
  const until: Condition[] = [...wanted, { kind: isSpecific && atPrompt ? 'exit' : 'prompt' }];
  const deadline = steadyNow() + timeoutMs;
  const waitFor = (conditions: Condition[]): Promise<Outcome> =>
    session.wait(conditions, {
      from: reported.cursor,
      timeoutMs: Math.max(0, deadline - steadyNow()),
      signal: call.signal,
    });
  const waitPastQuestion = async (): Promise<Outcome> => {
    const waited = waitFor(until);
    const question = nextQuestion(call, session).catch(() => undefined);
    return (await Promise.race([waited, question])) ?? waited;
  };
  if (isSpecific && awaitsInput) return waitPastQuestion();
  const outcome = await waitFor([...until, { kind: 'input' }]);
  // A server may poll its terminal for keys, so only a certain question ends a specific wait.
  const isUncertain =
    isSpecific &&
    outcome.index === until.length &&
    !session.facts.agent &&
    session.facts.activity.confidence !== 'certain';
  return isUncertain ? waitPastQuestion() : outcome;
}

/** Returns undefined if a monitor event came first. */
async function waitOn(
  call: McpToolCall,
  session: TerminalHandle,
  wanted: Condition[] | undefined,
  timeoutMs: number,
): Promise<Outcome | undefined> {
  const outcome = waitForOutcome(call, session, wanted ?? [], timeoutMs);
  const inspected = session.call('terminal.inspect', { waitMs: timeoutMs, maxEvents: 1 }, call);
  return Promise.race([
    outcome,
    // Inspecting fails if the session's node was forgotten. The other wait then reports it as lost.
    inspected.then(
      ({ events }) => (events.length > 0 ? undefined : outcome),
      () => outcome,
    ),
  ]);
}

/** After a timeout, returns a note if an awaited pattern is in output that was returned earlier. */
async function earlierMatch(
  { signal }: McpToolCall,
  session: TerminalHandle,
  wanted: Condition[] = [],
): Promise<string | undefined> {
  const patterns = wanted.filter(({ kind }) => kind === 'match');
  const outcome =
    patterns.length > 0
      ? await session.wait(patterns, { from: 0, timeoutMs: 0, signal })
      : undefined;
  return (
    outcome?.match &&
    `${JSON.stringify(outcome.match.slice(0, 200))} was in output that an earlier call returned`
  );
}

async function takeEvents(
  call: McpToolCall,
  session: TerminalHandle,
): Promise<{ events: MonitorEvent[]; notes: ReportLine[] }> {
  if (!session.facts.nextActions.includes('terminal.inspect')) return { events: [], notes: [] };
  const { events, monitors, eventGapThrough, nextEventId } = await session.call(
    'terminal.inspect',
    { maxEvents: MAX_EVENTS },
    call,
  );
  const last = events.at(-1)?.eventId;
  if (last === undefined) return { events, notes: [] };
  await session.call('terminal.inspect', { acknowledgeEventId: last, maxEvents: 0 }, call);
  const eventNotes = events.map(({ monitorId, reason, state, match }) => {
    const condition = monitors.find((each) => each.monitorId === monitorId)?.definition.condition;
    const what = condition ? ` (${Object.values(condition).join(' ').slice(0, 100)})` : '';
    const detail =
      reason === 'matched' ? match && JSON.stringify(match.slice(0, 200)) : `now ${state}`;
    return `monitor ${monitorId}${what}: ${reason}${detail ? `, ${detail}` : ''}`;
  });
  const more = nextEventId - 1 - last;
  return {
    events,
    notes: [
      eventGapThrough > 0 && 'older events were dropped',
      ...eventNotes,
      more > 0 && `${more} more events: call wait again`,
    ],
  };
}

export const wait = tool({
  title: 'Wait for sessions',
  description:
    'Waits until any of the sessions meets until, has a monitor event, ends its command or asks for input, and returns its new output.',
  annotations: READ_ONLY,
  input: {
    sessions: z.array(sessionName).min(1).max(16).optional(),
    session: sessionName.optional().describe(`Default ${DEFAULT_SESSION}`),
    until: until.describe(
      "prompt is a command's end, exit the session's; match looks in new output.",
    ),
    timeoutMs,
    maxBytes,
  },
  output: {
    timedOut: z.boolean(),
    sessions: z
      .array(z.object({ ...updateShape, events: z.array(monitorEvent) }))
      .describe('The one that woke the call, or all after a timeout.'),
  },
  async run(args, call) {
    const names = [...new Set([...(args.sessions ?? []), ...(args.session ? [args.session] : [])])];
    const sessions = await Promise.all(
      (names.length > 0 ? names : [DEFAULT_SESSION]).map((name) =>
        call.project.terminal(name, call.signal),
      ),
    );
    const others = new AbortController();
    const racing = { ...call, signal: AbortSignal.any([call.signal, others.signal]) };
    const waitMs = call.timeLeft(args.timeoutMs);
    const waits = sessions.map(async (session) => ({
      session,
      outcome: await waitOn(racing, session, args.until, waitMs),
    }));
    // One session's timeout must not hide another's result.
    const woken = waits.map(async (each) => {
      const result = await each;
      if (result.outcome?.kind !== 'timeout') return result;
      await Promise.all(waits);
      return undefined;
    });
    const first = await Promise.race(woken).finally(() => others.abort());
    const toReport = first ? [first.session] : sessions;
    const budget = Math.max(256, Math.floor(args.maxBytes / toReport.length));
    const reports = await Promise.all(
      toReport.map(async (session) => {
        const taken = await takeEvents(call, session);
        const { lines, data } = await collectUpdate(call, session, budget);
        return {
          lines: [
            ...lines,
            ...taken.notes,
            !first && (await earlierMatch(call, session, args.until)),
          ],
          data: { ...data, events: taken.events },
        };
      }),
    );
    const timedOut = !first && reports.every(({ data }) => data.events.length === 0);
    return {
      lines: [
        ...reports.flatMap(({ lines }) => lines),
        timedOut
          ? 'timed out: call wait again to continue'
          : outcomeNote(first?.outcome, args.until),
      ],
      data: { timedOut, sessions: reports.map(({ data }) => data) },
    };
  },
});
