// Derives a session's facts from its replicas in JetStream. The record in the session registry is
// written only occasionally, so the replicated events and output may be ahead of it.
import { lastEvent } from '../../bus/event-replica.js';
import type { JetStream } from '../../bus/jetstream.js';
import { OutputReplica } from '../../bus/output-replica.js';
import type { SessionRecord } from '../../bus/session-registry.js';
import type { TurnOutcome } from '../../protocol/agent-methods.js';
import { isFinished } from '../../protocol/lifecycle.js';
import { isMethod, METHODS } from '../../protocol/methods.js';
import type { AgentFacts, SessionEvent, SessionFacts } from '../../protocol/session.js';

const SESSION_END_EVENTS = ['exited', 'lost', 'closed'];
const TURN_END_EVENTS = ['completed', 'failed', 'cancelled'] as const;

export function applyEvents(record: SessionRecord, events: SessionEvent[]): SessionRecord {
  const updated = { ...record };
  for (const event of events) {
    updated.lastSeq = Math.max(updated.lastSeq, event.seq);
    if (event.type === 'exited' || event.type === 'lost' || event.type === 'closed')
      updated.lifecycle = event.type;
    if (event.type === 'renamed')
      Object.assign(updated, { title: event.data.title, name: event.data.name ?? updated.name });
    if (event.type === 'lost') updated.lostReason = event.data.reason;
    if (event.type === 'exited') Object.assign(updated, event.data);
    if (event.type === 'failed' && updated.kind === 'agent')
      Object.assign(updated, { phase: 'failed', failure: event.data });
  }
  return updated;
}

/** Returns the record with the lifecycle and cursors that the replicated events and output show. */
export async function upToDateRecord(
  jetStream: JetStream,
  record: SessionRecord,
): Promise<SessionRecord> {
  const last = await lastEvent(jetStream, record);
  if (!record.gone && last && last.seq > record.lastSeq) {
    const ends = await Promise.all(
      SESSION_END_EVENTS.map((type) => lastEvent(jetStream, record, type)),
    );
    record = applyEvents(record, [...ends.filter((event) => event !== undefined), last]);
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

/**
 * Returns an agent's last replicated turn. `ending` is absent if no end of that turn was
 * replicated.
 */
export async function lastTurn(
  jetStream: JetStream,
  record: SessionRecord,
): Promise<{ turnId?: string; ending?: Omit<TurnOutcome, 'kind'> } | undefined> {
  const [accepted, ...ends] = await Promise.all(
    ['accepted', ...TURN_END_EVENTS].map((type) => lastEvent(jetStream, record, type)),
  );
  if (!accepted) return undefined;
  const { turnId } = accepted;
  const index = ends.findIndex((event) => event?.turnId === turnId);
  const phase = TURN_END_EVENTS[index];
  return { turnId, ending: phase && { phase, ...ends[index]?.data } };
}

function remainingCapabilities(
  { capabilities }: AgentFacts,
  nextActions: string[],
): AgentFacts['capabilities'] {
  const allFalse = Object.fromEntries(Object.keys(capabilities).map((name) => [name, false]));
  return {
    ...capabilities,
    ...allFalse,
    sessionClose: nextActions.includes('session.close'),
    sessionDelete: nextActions.includes('session.delete'),
  };
}

/** A record written by a newer version may name methods that this version does not have. */
function isServedFromReplicas(method: string, nodeForgotten: boolean): boolean {
  const when = isMethod(method) ? METHODS[method].fromReplicas : undefined;
  return when === 'unreachable' || (nodeForgotten && when === 'forgotten');
}

/**
 * Returns the facts that callers see. `nextActions` keeps only the methods that replicas can serve.
 */
export function factsFromRecord(record: SessionRecord, nodeForgotten: boolean): SessionFacts {
  const { nodeId: _nodeId, gone, ...facts } = record;
  const nextActions = facts.nextActions.filter(
    (method) =>
      isServedFromReplicas(method, nodeForgotten) &&
      (method !== 'session.close' || facts.lifecycle !== 'closed'),
  );
  // A node does not rewrite the record when something is seen, so only the cluster's `unseen` holds.
  const unseen = gone && facts.unseen?.length ? facts.unseen : undefined;
  // The record is too old to say what is running now.
  const common = { reachable: false, nextActions, unseen, currentCommand: undefined };
  const finished = isFinished(facts.lifecycle);
  if (facts.kind === 'agent') {
    const idle = {
      activeTurnId: undefined,
      openActions: 0,
      queuedFollowUps: undefined,
      runtimeState: 'unknown',
      runtimeReady: false,
    } as const;
    const capabilities = remainingCapabilities(facts, nextActions);
    return { ...facts, ...common, ...(finished && idle), capabilities };
  }
  const idle = { attention: 'background', lease: null, activeMonitors: 0 } as const;
  const activity = { state: 'unknown', confidence: 'likely' } as const;
  return {
    ...facts,
    ...common,
    ...(finished && idle),
    question: undefined,
    agent: undefined,
    activity,
  };
}
