// The SDK's client: one owner's sessions.
import type { MethodName, Params, Result } from '../protocol/methods.js';
import type { SessionFacts } from '../protocol/session.js';
import type { Outcome } from '../protocol/conditions.js';
import { Caller, type CallOptions } from './caller.js';
import { sessionHandle, type SessionHandle } from './session-handle.js';
import type { Requests } from './transport.js';

export interface Client {
  readonly owner: string;
  /** Any method, retried until it is answered. It takes effect once. */
  call<Name extends MethodName>(
    method: Name,
    params: Params<Name>,
    options?: CallOptions,
  ): Promise<Result<Name>>;
  /** Starts a terminal. The handle's `outcome` is that of `until`. */
  start(
    params?: Params<'terminal.start'>,
    options?: CallOptions,
  ): Promise<SessionHandle & { outcome: Outcome }>;
  /** An existing session, by its id or its name. */
  session(target: string, options?: CallOptions): Promise<SessionHandle>;
  /** Every session that fits, newest first. */
  list(filter?: Params<'session.list'>, options?: CallOptions): AsyncGenerator<SessionFacts, void>;
  /** The events of all sessions, without end, in pages. Keep a page's `position` to go on from it. */
  feed(
    params?: Omit<Params<'session.feed'>, 'waitMs'>,
    options?: CallOptions,
  ): AsyncGenerator<Result<'session.feed'>, void>;
  /** Disconnects, and rejects the calls under way. Sessions go on. */
  close(): Promise<void>;
}

export function createClient(requester: Requests, owner: string): Client {
  const caller = new Caller(requester);
  return {
    owner,
    call: (method, params, options) => caller.call(method, params ?? {}, options),
    async start(params = {}, options) {
      const { session, outcome } = await caller.call('terminal.start', params, options);
      return Object.assign(sessionHandle(caller, session), { outcome });
    },
    session: async (sessionId, options) =>
      sessionHandle(caller, (await caller.call('session.get', { sessionId }, options)).session),
    async *list(filter = {}, options) {
      let { page } = filter;
      do {
        const { sessions, nextPage } = await caller.call(
          'session.list',
          { ...filter, page },
          options,
        );
        yield* sessions;
        page = nextPage;
      } while (page !== undefined);
    },
    async *feed(params = {}, options) {
      for (let { position } = params; ;) {
        const page = await caller.call(
          'session.feed',
          { ...params, position, waitMs: Infinity },
          options,
        );
        if (page.events.length > 0 || page.gap) yield page;
        position = page.position;
      }
    },
    close: () => requester.close(),
  };
}
