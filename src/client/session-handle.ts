// One session, as the SDK's user holds it.
import { HoldfastError } from '../protocol/errors.js';
import type { SearchMatch } from '../protocol/inspection-methods.js';
import type { Screen } from '../protocol/screen.js';
import type { Params, Result, SessionMethod } from '../protocol/methods.js';
import type { Range, SessionEvent, SessionFacts, TerminalFacts } from '../protocol/session.js';
import type { SignalName } from '../protocol/signals.js';
import type { Condition, Outcome } from '../protocol/conditions.js';
import type { MethodInvoker, CallOptions } from './method-invoker.js';
import { followBoth, type ReadBoth } from './follow-both.js';
import { followOutput, type OutputChunk, type OutputOptions } from './follow-output.js';
import { retryWhileNodeUnreachable, seqBeforeLoss } from './node-loss.js';
import type { OutputFeed } from './transport.js';
import { fetchScreen } from './fetch-screen.js';

const SEARCH_PAGE = 1000;

/** A method's params, less the session, which the handle supplies. */
export type SessionParams<Name extends SessionMethod> = Omit<Params<Name>, 'sessionId'>;

export interface EventOptions extends CallOptions {
  /** The last `seq` seen. By default 0. */
  after?: number;
  /** Called if events up to `through` are no longer kept. `seq` jumps there in any case. */
  onGap?: (through: number) => void;
}

export interface PageOptions extends CallOptions {
  /** Called for output that is no longer kept, and was passed over. */
  onGap?: (gap: Range) => void;
}

/** What a session of either kind has. */
export interface CommonHandle<Facts> {
  readonly id: string;
  /** As of the last answer. */
  readonly facts: Facts;
  /** Any method of this session. */
  call<Name extends SessionMethod>(
    method: Name,
    params: SessionParams<Name>,
    options?: CallOptions,
  ): Promise<Result<Name>>;
  refresh(options?: CallOptions): Promise<Facts>;
  close(params?: SessionParams<'session.close'>, options?: CallOptions): Promise<Facts>;
  delete(options?: CallOptions): Promise<void>;
  /** Every event, once and in order. It ends after `closed`. An agent's has `stream_gap` for those no longer kept. */
  events(options?: EventOptions): AsyncGenerator<SessionEvent, void>;
}

export interface SessionHandle<
  Facts extends SessionFacts = SessionFacts,
> extends CommonHandle<Facts> {
  read(
    params?: SessionParams<'terminal.read'>,
    options?: CallOptions,
  ): Promise<Result<'terminal.read'>>;
  /** A string is typed as it is. Writes arrive in the order of the calls, awaited or not. */
  write(
    input: string | Uint8Array | SessionParams<'terminal.write'>,
    options?: CallOptions,
  ): Promise<Result<'terminal.write'>>;
  /** `timeoutMs` is 30 s by default, and may be `Infinity`. */
  wait(
    until: Condition | Condition[],
    options?: CallOptions & { timeoutMs?: number; from?: number },
  ): Promise<Outcome>;
  /** Runs a command in the session's shell. `timeoutMs` is 30 s by default, and may be `Infinity`. */
  exec(
    command: string | SessionParams<'terminal.exec'>,
    options?: CallOptions,
  ): Promise<Result<'terminal.exec'>>;
  /** The whole screen, in however many pages it has to come. */
  screen(
    params?: Omit<SessionParams<'terminal.screen'>, 'page'>,
    options?: CallOptions,
  ): Promise<Screen>;
  /** Every line that holds the pattern, up to `limit` if that is given. */
  search(
    params: SessionParams<'terminal.search'>,
    options?: PageOptions,
  ): AsyncGenerator<SearchMatch, void>;
  /** An asciicast v2 file, in pieces. */
  recording(options?: PageOptions): AsyncGenerator<string, void>;
  resize(size: { rows?: number; cols?: number }, options?: CallOptions): Promise<TerminalFacts>;
  signal(signal: SignalName, options?: CallOptions & { jobOnly?: boolean }): Promise<TerminalFacts>;
  /** Every byte, once and in order, of one stream or of both. It ends when the session has finished and all has been given. */
  output(options?: OutputOptions): AsyncGenerator<OutputChunk, void>;
}

export type TerminalHandle = SessionHandle<TerminalFacts>;

type FactsOf<Kind> = Extract<SessionFacts, { kind: Kind }>;

export function requireKind<Kind extends SessionFacts['kind']>(
  facts: SessionFacts,
  kind: Kind,
): FactsOf<Kind> {
  // The compiler does not narrow by a generic.
  if (facts.kind === kind) return facts as FactsOf<Kind>;
  const is =
    kind === 'agent' ? 'a terminal, and this is for agents' : 'an agent, and this is for terminals';
  throw new HoldfastError('unsupported', `${facts.name ?? facts.sessionId} is ${is}.`);
}

export function ofKind<Kind extends SessionFacts['kind']>(
  session: SessionHandle,
  kind: Kind,
): SessionHandle<FactsOf<Kind>> {
  requireKind(session.facts, kind);
  // A session's kind never changes.
  return session as SessionHandle<FactsOf<Kind>>;
}

export function sessionHandle(caller: MethodInvoker, first: SessionFacts): SessionHandle {
  const id = first.sessionId;
  let facts = first;
  const call: SessionHandle['call'] = async (method, params, options) => {
    // `Omit` hides from the compiler that this restores the method's params.
    const result = await caller.call(
      method,
      { ...params, sessionId: id } as Params<typeof method>,
      options,
    );
    const { session }: { session?: SessionFacts; replayed?: boolean } = result;
    facts = session ?? facts;
    return result;
  };
  return {
    id,
    get facts() {
      return facts;
    },
    call,
    refresh: async (options) => (await call('session.get', {}, options)).session,
    read: (params = {}, options) => call('terminal.read', params, options),
    write(input, options) {
      if (typeof input === 'string') return call('terminal.write', { text: input }, options);
      return call('terminal.write', input instanceof Uint8Array ? { data: input } : input, options);
    },
    wait: async (until, { signal, ...params } = {}) =>
      (await call('terminal.wait', { until, ...params }, { signal })).outcome,
    exec: (command, options) =>
      call('terminal.exec', typeof command === 'string' ? { command } : command, options),
    screen: (params = {}, options) =>
      fetchScreen((each) => call('terminal.screen', each, options), params),
    async *search({ limit = Infinity, from = 0, ...params }, { signal, onGap } = {}) {
      for (let next: number | undefined = from; next !== undefined && limit > 0;) {
        const page: Result<'terminal.search'> = await call(
          'terminal.search',
          { ...params, from: next, limit: Math.min(limit, SEARCH_PAGE) },
          { signal },
        );
        if (page.gap) onGap?.(page.gap);
        yield* page.matches.slice(0, limit);
        limit -= page.matches.length;
        next = page.nextFrom;
      }
    },
    async *recording({ signal, onGap } = {}) {
      let page: string | undefined;
      do {
        const { recording, nextPage, gap } = await call('terminal.recording', { page }, { signal });
        if (gap) onGap?.(gap);
        yield recording;
        page = nextPage;
      } while (page !== undefined);
    },
    resize: async (size, options) => (await call('terminal.resize', size, options)).session,
    signal: async (signal, { jobOnly, ...options } = {}) =>
      (await call('terminal.signal', { signal, jobOnly }, options)).session,
    close: async (params = {}, options) => (await call('session.close', params, options)).session,
    delete: async (options) => void (await call('session.delete', {}, options)),
    output(options = {}) {
      const { stream, signal } = options;
      if (stream === 'both') {
        const readBoth: ReadBoth = (params) =>
          retryWhileNodeUnreachable(() => call('terminal.read', params, { signal }));
        return followBoth(readBoth, options);
      }
      const read = (cursor: number, waitMs?: number): Promise<Result<'terminal.read'>> =>
        retryWhileNodeUnreachable(() =>
          call('terminal.read', { format: 'raw', cursor, stream, waitMs }, { signal }),
        );
      const follow = (cursor: number): OutputFeed | undefined =>
        caller.requester.follow(id, { stream: stream ?? 'stdout', cursor });
      return followOutput({ read, follow }, { ...options, stream });
    },
    async *events({ after = 0, onGap, signal } = {}) {
      const read = (from: number, waitMs?: number): Promise<Result<'session.events'>> =>
        retryWhileNodeUnreachable(() =>
          call('session.events', { after: from, waitMs }, { signal }),
        );
      for (let gone = facts.lostReason === 'node_gone'; ;) {
        const page = await read(
          after,
          facts.lifecycle === 'closed' && facts.reachable ? 1 : 10_000,
        );
        if (!gone && (gone = page.session.lostReason === 'node_gone')) {
          after = await seqBeforeLoss(after, page, read);
          continue;
        }
        if (page.gapThrough !== undefined) onGap?.(page.gapThrough);
        if (page.gapThrough !== undefined && facts.kind === 'agent')
          yield {
            sessionId: id,
            seq: page.gapThrough,
            at: Date.now(),
            type: 'stream_gap',
            data: {},
          };
        yield* page.events;
        after = page.events.at(-1)?.seq ?? page.gapThrough ?? after;
        if (page.session.lifecycle === 'closed' && after >= page.lastSeq) return;
      }
    },
  };
}
