// The SDK's client: one owner's sessions.
import type { TokenFacts } from '../protocol/admin-methods.js';
import { codeOf, HoldfastError } from '../protocol/errors.js';
import type { MethodName, Params, Result } from '../protocol/methods.js';
import type { SessionFacts } from '../protocol/session.js';
import type { Outcome } from '../protocol/conditions.js';
import { agentHandle, type AgentHandle } from './agent-handle.js';
import { MethodInvoker, type CallOptions } from './method-invoker.js';
import {
  ofKind,
  sessionHandle,
  type SessionHandle,
  type TerminalHandle,
} from './session-handle.js';
import type { RequestSender } from './transport.js';

export interface Login extends Pick<
  TokenFacts,
  'tokenId' | 'role' | 'caller' | 'sessionId' | 'expiresAt'
> {
  /** Revokes the token, by `POST /logout`, and can do nothing else. A link has none. */
  logoutCode?: string;
}

export interface Client {
  readonly owner: string;
  /** Through a gateway: what its token is. */
  readonly login?: Login;
  /** `close` has been called. */
  readonly closed: boolean;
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
  ): Promise<TerminalHandle & { outcome: Outcome }>;
  /** Creates an agent session. The handle's `turnId` is that of its prompt, if it has one. */
  createAgent(
    params: Params<'agent.create'>,
    options?: CallOptions,
  ): Promise<AgentHandle & { turnId?: string }>;
  /** An existing agent session, by its id or its name. */
  agent(target: string, options?: CallOptions): Promise<AgentHandle>;
  /** An existing session, by its id or its name. */
  session(target: string, options?: CallOptions): Promise<SessionHandle>;
  /** Every session that fits, newest first. */
  list(filter?: Params<'session.list'>, options?: CallOptions): AsyncGenerator<SessionFacts, void>;
  /** The events of all sessions, without end, in pages. Keep a page's `position` to go on from it. */
  feed(
    params?: Omit<Params<'session.feed'>, 'waitMs'>,
    options?: CallOptions,
  ): AsyncGenerator<Result<'session.feed'>, void>;
  /** Through a gateway: revokes this client's token, which ends every use of it, and disconnects. */
  logOut(options?: CallOptions): Promise<void>;
  /** Disconnects, and rejects the calls under way. Sessions go on. */
  close(): Promise<void>;
}

export function createClient(requester: RequestSender, owner: string, login?: Login): Client {
  const caller = new MethodInvoker(requester);
  const find: Client['session'] = async (sessionId, options) =>
    sessionHandle(caller, (await caller.call('session.get', { sessionId }, options)).session);
  let closed = false;
  return {
    owner,
    login,
    get closed() {
      return closed;
    },
    call: (method, params, options) => caller.call(method, params ?? {}, options),
    async start(params = {}, options) {
      const { session, outcome } = await caller.call('terminal.start', params, options);
      return Object.assign(ofKind(sessionHandle(caller, session), 'terminal'), { outcome });
    },
    async createAgent(params, options) {
      const { session, turnId } = await caller.call('agent.create', params, options);
      return Object.assign(agentHandle(sessionHandle(caller, session)), { turnId });
    },
    agent: async (target, options) => agentHandle(await find(target, options)),
    session: find,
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
    async logOut(options) {
      if (!login)
        throw new HoldfastError('unsupported', 'Only a client of a gateway has a token to revoke.');
      await caller.call('token.revoke', { tokenId: login.tokenId }, options).catch((error) => {
        // The token has ended already, perhaps by an attempt whose answer was lost.
        if (codeOf(error) !== 'unauthenticated') throw error;
      });
      closed = true;
      await requester.close();
    },
    close() {
      closed = true;
      return requester.close();
    },
  };
}
