// Answers for a session whose node is unreachable or forgotten, from JetStream's copies.
import type { Responder } from '../../bus/commands.js';
import { requireInTime, type Deadline } from '../../bus/deadline.js';
import type { SessionRecord } from '../../bus/session-registry.js';
import { readReplicatedEvents } from '../../bus/event-replica.js';
import type { Outcome } from '../../protocol/conditions.js';
import { HoldfastError, sessionNotFound } from '../../protocol/errors.js';
import { isFinished, isReadToEnd } from '../../protocol/lifecycle.js';
import type { Call, Parsed, Result } from '../../protocol/methods.js';
import type { SessionFacts } from '../../protocol/session.js';
import { idempotencyConflict } from '../../store/fingerprint.js';
import type { HandledMethod } from '../../session/handler.js';
import { concatPages } from '../../terminal/output/merged-page.js';
import { noStderrStream } from '../../terminal/output/read-output.js';
import { findOperation } from '../../session/session-handlers.js';
import type { NodeParts } from '../node-parts.js';
import { lastTurn, upToDateRecord, factsFromRecord } from './replica-facts.js';
import { beingForgotten, declareLost, endGone, finishEnding } from './forgotten-sessions.js';
import type { SessionLocation } from './session-locator.js';
import { NodeUnavailable } from './peer-calls.js';
import { emptyPage, readOutputReplica } from './read-output-replica.js';

function endOf(facts: SessionFacts): Outcome {
  if (facts.kind !== 'terminal' || facts.lostReason) return { kind: 'lost' };
  const { exitCode, signal } = facts;
  return signal === undefined ? { kind: 'exited', exitCode } : { kind: 'signal', signal };
}

class StandIn {
  readonly #facts: SessionFacts;

  constructor(
    private readonly parts: NodeParts,
    private readonly stored: { record: SessionRecord; revision: number },
    private readonly forgotten: boolean,
    private readonly responder: Responder,
    /** Resolves when the time is up, or a node has come or gone. */
    private readonly wait: (ms: number) => Promise<unknown>,
  ) {
    this.#facts = factsFromRecord(stored.record, forgotten);
  }

  /** Gives nothing if the record has changed meanwhile. */
  async answer(call: Call<HandledMethod>): Promise<object | undefined> {
    const session = this.#facts;
    const { gone, sessionId, node } = this.stored.record;
    const { method, params } = call;
    if (method === 'session.operation' && gone)
      return { operation: findOperation(gone.operations, params.operationId) };
    const earlier = gone?.keys.find(([key]) => key === params.idempotencyKey)?.[1];
    if (earlier && (method === 'session.close' || method === 'session.delete')) {
      if (`session.${findOperation(gone?.operations ?? [], earlier).type}` !== method)
        throw idempotencyConflict();
      await finishEnding(this.parts, this.stored.record);
      return {
        operationId: earlier,
        replayed: true,
        ...(method === 'session.close' && { session }),
      };
    }
    if (gone?.deleted) throw sessionNotFound(sessionId);
    if (this.forgotten && method === 'terminal.start')
      return { outcome: endOf(session), session, replayed: true };
    if (this.forgotten && method === 'agent.create') return { session, replayed: true };
    if (!session.nextActions.includes(method))
      throw this.forgotten ? this.#refusal(method) : new NodeUnavailable(node, 'unreachable');
    switch (method) {
      case 'session.get':
        return { session, incomplete: true };
      case 'session.events':
        return this.#events(params);
      case 'terminal.read':
        return this.#read(params);
      case 'terminal.wait':
        return { outcome: endOf(session), session };
      case 'agent.wait':
        return this.#turn(params);
      case 'session.close':
      case 'session.delete':
        return this.#end(method === 'session.close' ? 'close' : 'delete', params.idempotencyKey);
      case 'session.operation':
        return findOperation([], params.operationId);
      default:
        throw this.#refusal(method);
    }
  }

  #refusal(method: string): HoldfastError {
    const { lifecycle, nextActions, node } = this.#facts;
    return new HoldfastError(
      'invalid_lifecycle',
      `${method} is not valid: the session is ${lifecycle}, and its node, ${node}, was forgotten. Valid now: ${nextActions.join(', ')}.`,
      { lifecycle, nextActions },
    );
  }

  async #events({
    after,
    limit,
    waitMs,
  }: Parsed<'session.events'>): Promise<Result<'session.events'>> {
    const { record } = this.stored;
    const { lastSeq, gone } = record;
    const query = { after, limit, maxBytes: this.responder.maxPayload };
    const added = gone?.events ?? [];
    const ownThrough = (added[0]?.seq ?? Infinity) - 1;
    const copied =
      after < Math.min(lastSeq, ownThrough)
        ? await readReplicatedEvents(this.parts.jetStream, record, query)
        : [];
    let events = copied.filter(({ seq }) => seq <= ownThrough);
    if ((events.at(-1)?.seq ?? ownThrough) === ownThrough)
      events = [...events, ...added.filter(({ seq }) => seq > after)];
    const first = events[0]?.seq ?? lastSeq + 1;
    let gapThrough = first > after + 1 ? first - 1 : undefined;
    // A follower would go on past the gap, and miss what the node still has.
    if (gapThrough !== undefined && waitMs > 0 && !this.forgotten)
      [events, gapThrough] = [[], undefined];
    const over = record.lifecycle === 'closed' && after >= lastSeq;
    if (events.length === 0 && gapThrough === undefined && !over) await this.wait(waitMs);
    return this.responder.fit(limit, (size) => ({
      ...{ events: events.slice(0, size), lastSeq, gapThrough },
      ...{ session: this.#facts, incomplete: true },
    }));
  }

  async #read(params: Parsed<'terminal.read'>): Promise<Result<'terminal.read'>> {
    const { forgotten, parts } = this;
    const session = this.#facts;
    if (session.kind !== 'terminal') throw this.#refusal('terminal.read');
    if (params.stream === 'stderr' && session.pty) throw noStderrStream();
    const maxBytes = Math.min(params.maxBytes ?? Infinity, parts.settings['limits.read']);
    let cut = await readOutputReplica(parts.jetStream, session, params, { maxBytes, forgotten });
    const page = cut(maxBytes);
    const { stream, cursor, stderrCursor = 0 } = params;
    const gap = page.gap ?? page.stderrGap;
    const stuck = page.range.end === cursor && (page.stderrRange?.end ?? 0) === stderrCursor;
    const over = isReadToEnd(session, params);
    if (!forgotten && !over && params.waitMs > 0 && (gap || stuck)) {
      // As with the events.
      const [stdout, stderr] = [emptyPage(params, cursor), emptyPage(params, stderrCursor)];
      if (gap) cut = () => (stream === 'both' ? concatPages({ stdout, stderr }) : stdout);
      await this.wait(params.waitMs);
    }
    return this.responder.fit(maxBytes, (size) => ({ ...cut(size), session, incomplete: true }));
  }

  async #turn({ turnId: asked }: Parsed<'agent.wait'>): Promise<object> {
    const { turnId, ending } = (await lastTurn(this.parts.jetStream, this.stored.record)) ?? {};
    // Of any turn but the last, or one that was never copied, the copies can't tell.
    if ((asked ?? turnId) !== turnId || (turnId && !ending)) throw this.#refusal('agent.wait');
    const outcome = { kind: 'settled', turnId, phase: 'created', ...ending };
    return { outcome, text: '', truncated: true, session: this.#facts };
  }

  async #end(type: 'close' | 'delete', key: string | undefined): Promise<object | undefined> {
    const ended = await endGone(this.parts, this.stored, type, key);
    if (!ended) return undefined;
    const { operationId, record } = ended;
    return { operationId, ...(type === 'close' && { session: factsFromRecord(record, true) }) };
  }
}

export async function answerFromCopies(
  parts: NodeParts,
  owner: string,
  { node, sessionId }: SessionLocation,
  call: Call<HandledMethod>,
  {
    responder,
    signal,
    deadline,
  }: { responder: Responder; signal?: AbortSignal; deadline?: Deadline },
): Promise<object> {
  const { sessionRegistry, jetStream, roster } = parts;
  const shifts = roster.membershipChanged.count;
  const wait = async (ms: number): Promise<unknown> =>
    ms > 0 &&
    roster.membershipChanged.count === shifts &&
    roster.membershipChanged.wait(ms, signal);
  for (;;) {
    const { value, revision } = await sessionRegistry.get(owner, sessionId);
    if (!value) throw new NodeUnavailable(node, 'unreachable');
    const forgetting = roster.forgotten.get(value.nodeId);
    if (forgetting && !isFinished(value.lifecycle)) {
      if (forgetting.lost === undefined) throw beingForgotten(node);
      // The node's last word came after all the others had been dealt with.
      await declareLost(parts, value, value.nodeId);
      continue;
    }
    const record = await upToDateRecord(jetStream, value);
    const forgotten =
      forgetting !== undefined || (value.gone !== undefined && !value.gone.reclaimed);
    requireInTime(deadline);
    const standIn = new StandIn(parts, { record, revision }, forgotten, responder, wait);
    const result = await standIn.answer(call);
    if (result) return result;
  }
}
