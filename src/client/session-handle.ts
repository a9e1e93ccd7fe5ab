// The SDK's handle for one session: typed wrappers for its methods, and iterators over its output
// and events.
import type { Condition, Outcome } from '../protocol/conditions.js';
import { HoldfastError } from '../protocol/errors.js';
import type { SearchMatch } from '../protocol/inspection-methods.js';
import type { Params, Result, SessionMethod } from '../protocol/methods.js';
import type { Screen } from '../protocol/screen.js';
import type {
  Range,
  SessionEvent,
  SessionFacts,
  Stream,
  TerminalFacts,
} from '../protocol/session.js';
import type { SignalName } from '../protocol/signals.js';
import { fetchScreen } from './fetch-screen.js';
import { followLog, type ReadLog } from './follow-log.js';
import { followOutput, type OutputChunk, type OutputOptions } from './follow-output.js';
import type { CallOptions, MethodInvoker } from './method-invoker.js';
import { retryWhileNodeUnreachable, seqBeforeLoss } from './node-loss.js';
import type { OutputFeed } from './transport.js';

const SEARCH_PAGE_SIZE = 1000;
const EVENT_POLL_MS = 10_000;

/** A method's params without `sessionId`, which the handle supplies. */
export type SessionParams<Name extends SessionMethod> = Omit<Params<Name>, 'sessionId'>;

export interface EventOptions extends CallOptions {
  /** Start after the event with this `seq`. Default: 0, which starts at the first event. */
  after?: number;
  /** Called when the events up to `through` are no longer stored and are skipped. */
  onGap?: (through: number) => void;
}

export interface PageOptions extends CallOptions {
  /** Called for each range of output that is no longer stored and is skipped. */
  onGap?: (gap: Range, stream: Stream) => void;
}

/** The members that terminal and agent handles share. */
export interface CommonHandle<Facts> {
  readonly id: string;
  /** The session's state as of the latest reply. Call `refresh` to update it. */
  readonly facts: Facts;
  /** Calls any protocol method on this session. */
  call<Name extends SessionMethod>(
    method: Name,
    params: SessionParams<Name>,
    options?: CallOptions,
  ): Promise<Result<Name>>;
  /** Fetches the session's current state, and updates `facts`. */
  refresh(options?: CallOptions): Promise<Facts>;
  /** Changes the session's name. Throws `name_taken` if an unfinished session has it. */
  rename(name: string, options?: CallOptions): Promise<Facts>;
  /** Ends the session's processes. The output and events are kept. */
  close(params?: SessionParams<'session.close'>, options?: CallOptions): Promise<Facts>;
  /** Closes the session, and erases its output and events. */
  delete(options?: CallOptions): Promise<void>;
  /**
   * Streams the session's events, once each and in order, and ends after `closed`. For an agent, a
   * `stream_gap` event replaces events that are no longer stored.
   */
  events(options?: EventOptions): AsyncGenerator<SessionEvent, void>;
}

/** A handle for one session. The members declared here work only on terminals. */
export interface SessionHandle<
  Facts extends SessionFacts = SessionFacts,
> extends CommonHandle<Facts> {
  /** Reads one page of stored output. */
  read(
    params?: SessionParams<'terminal.read'>,
    options?: CallOptions,
  ): Promise<Result<'terminal.read'>>;
  /**
   * Sends input. A string is typed as is, without Enter. Writes arrive in call order, even if you
   * do not await them.
   */
  write(
    input: string | Uint8Array | SessionParams<'terminal.write'>,
    options?: CallOptions,
  ): Promise<Result<'terminal.write'>>;
  /**
   * Waits until a condition is met or the process ends. A timeout is an outcome, not an error.
   * `timeoutMs` defaults to 30 s and may be `Infinity`.
   */
  wait(
    until: Condition | Condition[],
    options?: CallOptions & { timeoutMs?: number; from?: number; peek?: boolean },
  ): Promise<Outcome>;
  /**
   * Runs a command in the session's shell, and waits for it. `timeoutMs` defaults to 30 s and may
   * be `Infinity`.
   */
  exec(
    command: string | SessionParams<'terminal.exec'>,
    options?: CallOptions,
  ): Promise<Result<'terminal.exec'>>;
  /** Returns the current screen, however large it is. */
  screen(
    params?: Omit<SessionParams<'terminal.screen'>, 'page'>,
    options?: CallOptions,
  ): Promise<Screen>;
  /** Iterates over the output lines that match a pattern, up to `limit` if given. */
  search(
    params: SessionParams<'terminal.search'>,
    options?: PageOptions,
  ): AsyncGenerator<SearchMatch, void>;
  /** Exports the output as an asciicast v2 file, in chunks. */
  recording(
    options?: PageOptions & Omit<SessionParams<'terminal.recording'>, 'page'>,
  ): AsyncGenerator<string, void>;
  /** Resizes the terminal. An omitted dimension is unchanged. */
  resize(size: { rows?: number; cols?: number }, options?: CallOptions): Promise<TerminalFacts>;
  /** Signals the foreground job. With `jobOnly`, never signals the interactive shell itself. */
  signal(signal: SignalName, options?: CallOptions & { jobOnly?: boolean }): Promise<TerminalFacts>;
  /**
   * Streams the output, every byte once and in order. Ends when the session has finished and all
   * output has been yielded.
   */
  output(options?: OutputOptions): AsyncGenerator<OutputChunk, void>;
}

/** A handle for a session that is known to be a terminal. */
export type TerminalHandle = SessionHandle<TerminalFacts>;

type FactsOf<Kind> = Extract<SessionFacts, { kind: Kind }>;

export function requireKind<Kind extends SessionFacts['kind']>(
  facts: SessionFacts,
  kind: Kind,
): FactsOf<Kind> {
  // TypeScript cannot narrow a union by a generic discriminant.
  if (facts.kind === kind) return facts as FactsOf<Kind>;
  const mismatch =
    kind === 'agent'
      ? 'a terminal, but this needs an agent'
      : 'an agent, but this needs a terminal';
  throw new HoldfastError('unsupported', `${facts.name ?? facts.sessionId} is ${mismatch}.`);
}

/** Narrows a handle's type. Throws `unsupported` if the session is of the other kind. */
export function ofKind<Kind extends SessionFacts['kind']>(
  session: SessionHandle,
  kind: Kind,
): SessionHandle<FactsOf<Kind>> {
  requireKind(session.facts, kind);
  // A session's kind never changes.
  return session as SessionHandle<FactsOf<Kind>>;
}

export function sessionHandle(invoker: MethodInvoker, initialFacts: SessionFacts): SessionHandle {
  const id = initialFacts.sessionId;
  let facts = initialFacts;
  const call: SessionHandle['call'] = async (method, params, options) => {
    // Adding `sessionId` restores the method's params, which TypeScript cannot see through `Omit`.
    const result = await invoker.call(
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
    async *search({ limit = Infinity, from = 0, stderrFrom, ...params }, { signal, onGap } = {}) {
      for (let next: number | undefined = from; next !== undefined && limit > 0;) {
        const page: Result<'terminal.search'> = await call(
          'terminal.search',
          { ...params, from: next, stderrFrom, limit: Math.min(limit, SEARCH_PAGE_SIZE) },
          { signal },
        );
        if (page.gap) onGap?.(page.gap, params.stream === 'stderr' ? 'stderr' : 'stdout');
        if (page.stderrGap) onGap?.(page.stderrGap, 'stderr');
        yield* page.matches.slice(0, limit);
        limit -= page.matches.length;
        [next, stderrFrom] = [page.nextFrom, page.nextStderrFrom];
      }
    },
    async *recording({ signal, onGap, ...params } = {}) {
      let page: string | undefined;
      do {
        const { recording, nextPage, gap, stderrGap } = await call(
          'terminal.recording',
          { ...params, page },
          { signal },
        );
        if (gap) onGap?.(gap, 'stdout');
        if (stderrGap) onGap?.(stderrGap, 'stderr');
        yield recording;
        page = nextPage;
      } while (page !== undefined);
    },
    resize: async (size, options) => (await call('terminal.resize', size, options)).session,
    signal: async (signal, { jobOnly, ...options } = {}) =>
      (await call('terminal.signal', { signal, jobOnly }, options)).session,
    rename: async (name, options) => (await call('session.rename', { name }, options)).session,
    close: async (params = {}, options) => (await call('session.close', params, options)).session,
    delete: async (options) => void (await call('session.delete', {}, options)),
    output(options = {}) {
      const { stream, signal, since, timestamps } = options;
      if (stream === 'both' || since !== undefined || timestamps) {
        const readLog: ReadLog = (params) =>
          retryWhileNodeUnreachable(() => call('terminal.read', params, { signal }));
        return followLog(readLog, options);
      }
      const read = (cursor: number, waitMs?: number): Promise<Result<'terminal.read'>> =>
        retryWhileNodeUnreachable(() =>
          call('terminal.read', { format: 'raw', cursor, stream, waitMs }, { signal }),
        );
      const follow = (cursor: number): OutputFeed | undefined =>
        invoker.sender.follow(id, { stream: stream ?? 'stdout', cursor });
      return followOutput({ read, follow }, { ...options, stream });
    },
    async *events({ after = 0, onGap, signal } = {}) {
      const read = (from: number, waitMs?: number): Promise<Result<'session.events'>> =>
        retryWhileNodeUnreachable(() =>
          call('session.events', { after: from, waitMs }, { signal }),
        );
      // When the session's node is forgotten, rewind once so that the loss is not skipped.
      for (let nodeGone = facts.lostReason === 'node_gone'; ;) {
        const page = await read(
          after,
          facts.lifecycle === 'closed' && facts.reachable ? 1 : EVENT_POLL_MS,
        );
        if (!nodeGone && (nodeGone = page.session.lostReason === 'node_gone')) {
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
