// A session's facts as JetStream's copies tell them. Its record is renewed only now and then, so the
// copies of its events and its output know more.
import type { SessionRecord } from '../../bus/session-registry.js';
import { lastEvent } from '../../bus/event-replica.js';
import type { JetStream } from '../../bus/jetstream.js';
import { OutputReplica } from '../../bus/output-replica.js';
import type { TurnOutcome } from '../../protocol/agent-methods.js';
import { isFinished } from '../../protocol/lifecycle.js';
import { isMethod, METHODS } from '../../protocol/methods.js';
import type { AgentFacts, SessionEvent, SessionFacts } from '../../protocol/session.js';

const ENDS = ['exited', 'lost', 'closed'];
const TURN_ENDS = ['completed', 'failed', 'cancelled'] as const;

export function applyEvents(record: SessionRecord, events: SessionEvent[]): SessionRecord {
  const after = { ...record };
  for (const event of events) {
    after.lastSeq = Math.max(after.lastSeq, event.seq);
    if (event.type === 'exited' || event.type === 'lost' || event.type === 'closed')
      after.lifecycle = event.type;
    if (event.type === 'lost') after.lostReason = event.data.reason;
    if (event.type === 'exited') Object.assign(after, event.data);
    if (event.type === 'failed' && after.kind === 'agent')
      Object.assign(after, { phase: 'failed', failure: event.data });
  }
  return after;
}

export async function upToDateRecord(
  jetStream: JetStream,
  record: SessionRecord,
): Promise<SessionRecord> {
  const last = await lastEvent(jetStream, record);
  if (!record.gone && last && last.seq > record.lastSeq) {
    const ends = await Promise.all(ENDS.map((type) => lastEvent(jetStream, record, type)));
    record = applyEvents(record, [...ends.filter((each) => each !== undefined), last]);
  }
  if (record.kind !== 'terminal') return record;
  const { cursor, stderrCursor, pty } = record;
  const stdout = await OutputReplica.open(jetStream, record, 'stdout');
  const stderr = pty ? undefined : await OutputReplica.open(jetStream, record, 'stderr');
  return {
    ...record,
    cursor: Math.max(cursor, stdout.end),
    stderrCursor: stderr && Math.max(stderrCursor ?? 0, stderr.end),
  };
}

export async function lastTurn(
  jetStream: JetStream,
  record: SessionRecord,
): Promise<{ turnId?: string; ending?: Omit<TurnOutcome, 'kind'> } | undefined> {
  const [accepted, ...ends] = await Promise.all(
    ['accepted', ...TURN_ENDS].map((type) => lastEvent(jetStream, record, type)),
  );
  if (!accepted) return undefined;
  const { turnId } = accepted;
  const index = ends.findIndex((event) => event?.turnId === turnId);
  const phase = TURN_ENDS[index];
  return { turnId, ending: phase && { phase, ...ends[index]?.data } };
}

function capabilitiesFor(
  { capabilities }: AgentFacts,
  nextActions: string[],
): AgentFacts['capabilities'] {
  const none = Object.fromEntries(Object.keys(capabilities).map((name) => [name, false]));
  return {
    ...capabilities,
    ...none,
    sessionClose: nextActions.includes('session.close'),
    sessionDelete: nextActions.includes('session.delete'),
  };
}

function replicasAnswer(method: string, forgotten: boolean): boolean {
  const from = isMethod(method) ? METHODS[method].fromReplicas : undefined;
  return from === 'unreachable' || (forgotten && from === 'forgotten');
}

/** Of what its chart last allowed, only what the copies can do is left. */
export function factsFromRecord(record: SessionRecord, forgotten: boolean): SessionFacts {
  const { nodeId: _id, gone: _gone, ...facts } = record;
  const nextActions = facts.nextActions.filter(
    (method) =>
      replicasAnswer(method, forgotten) &&
      (method !== 'session.close' || facts.lifecycle !== 'closed'),
  );
  const common = { reachable: false, nextActions };
  const over = isFinished(facts.lifecycle);
  if (facts.kind === 'agent') {
    const idle = {
      activeTurnId: undefined,
      openActions: 0,
      runtimeState: 'unknown',
      runtimeReady: false,
    } as const;
    return {
      ...facts,
      ...common,
      ...(over && idle),
      capabilities: capabilitiesFor(facts, nextActions),
    };
  }
  const idle = { attention: 'background', lease: null, activeMonitors: 0 } as const;
  const activity = { state: 'unknown', confidence: 'likely' } as const;
  return { ...facts, ...common, ...(over && idle), activity };
}
