// The SDK's client, which reaches the sessions of one owner.
import type { TokenFacts } from '../protocol/admin-methods.js';
import type { Outcome } from '../protocol/conditions.js';
import { codeOf, HoldfastError } from '../protocol/errors.js';
import type { InboxItem } from '../protocol/inbox.js';
import type { MethodName, Params, Result } from '../protocol/methods.js';
import type { AgentFacts, SessionFacts } from '../protocol/session.js';
import type { Worktree } from '../protocol/workspace.js';
import { agentHandle, type AgentHandle } from './agent-handle.js';
import { listComparison, startComparison, type CompareParams } from './comparison.js';
import { followInbox, markSeen, type Inbox, type InboxFilter } from './inbox.js';
import { MethodInvoker, type CallOptions } from './method-invoker.js';
import {
  ofKind,
  sessionHandle,
  type SessionHandle,
  type TerminalHandle,
} from './session-handle.js';
import type { RequestSender } from './transport.js';
import { worktreeHandle, type WorktreeHandle } from './worktree-handle.js';

/** Describes the token with which a client connected to a gateway. */
export interface Login extends Pick<
  TokenFacts,
  'tokenId' | 'role' | 'caller' | 'sessionId' | 'expiresAt'
> {
  /** A code that can only revoke the token, with `POST /logout`. Session links have none. */
  logoutCode?: string;
}

/** A connection to Holdfast, from `connect()`. */
export interface Client {
  /** The owner whose sessions this client reaches. */
  readonly owner: string;
  /** Details of the token. Set only when connected through a gateway. */
  readonly login?: Login;
  /** True after `close` or `logOut`. */
  readonly closed: boolean;
  /** Calls any protocol method. Retries through outages, and takes effect at most once. */
  call<Name extends MethodName>(
    method: Name,
    params: Params<Name>,
    options?: CallOptions,
  ): Promise<Result<Name>>;
  /** Starts a terminal session. The handle's `outcome` says how the wait for `until` ended. */
  start(
    params?: Params<'terminal.start'>,
    options?: CallOptions,
  ): Promise<TerminalHandle & { outcome: Outcome }>;
  /** Creates an agent session. With a prompt, the handle's `turnId` identifies the first turn. */
  createAgent(
    params: Params<'agent.create'>,
    options?: CallOptions,
  ): Promise<AgentHandle & { turnId?: string }>;
  /**
   * Gives one prompt to several agents, each in a new worktree. With `name`, the sessions are
   * called `NAME-AGENT`. Starts all of them or none.
   */
  compare(params: CompareParams, options?: CallOptions): Promise<[AgentHandle, ...AgentHandle[]]>;
  /** Lists the sessions of a comparison, whose id `comparisonOf` returns. */
  comparison(comparisonId: string, options?: CallOptions): Promise<AgentFacts[]>;
  /** Returns a handle for a worktree from `worktree.list`, or for that of an agent's `facts`. */
  worktree(source: Worktree | SessionFacts): WorktreeHandle;
  /** Looks up an agent session by id or name. */
  agent(target: string, options?: CallOptions): Promise<AgentHandle>;
  /** Looks up a session of either kind by id or name. */
  session(target: string, options?: CallOptions): Promise<SessionHandle>;
  /** Iterates over the sessions that match the filter, newest first. */
  list(filter?: Params<'session.list'>, options?: CallOptions): AsyncGenerator<SessionFacts, void>;
  /**
   * Streams the events of all sessions, a page at a time, and never ends. To resume later, pass the
   * last page's `position`.
   */
  feed(
    params?: Omit<Params<'session.feed'>, 'waitMs'>,
    options?: CallOptions,
  ): AsyncGenerator<Result<'session.feed'>, void>;
  /**
   * Yields what needs the owner, at once and then whenever it changes, and never ends. Once an
   * outage has outlasted the retries, it yields the last inbox with `incomplete` set, and carries on.
   */
  inbox(filter?: InboxFilter, options?: CallOptions): AsyncGenerator<Inbox, void>;
  /** Removes these items from the inbox. Agents' approvals and questions stay until answered. */
  markSeen(items: readonly InboxItem[], options?: CallOptions): Promise<void>;
  /** Revokes this client's token for everyone who holds it, and disconnects. Needs a gateway. */
  logOut(options?: CallOptions): Promise<void>;
  /** Disconnects, and rejects the calls in progress. Sessions keep running. */
  close(): Promise<void>;
}

export function createClient(sender: RequestSender, owner: string, login?: Login): Client {
  const invoker = new MethodInvoker(sender);
  const findSession: Client['session'] = async (sessionId, options) =>
    sessionHandle(invoker, (await invoker.call('session.get', { sessionId }, options)).session);
  let closed = false;
  return {
    owner,
    login,
    get closed() {
      return closed;
    },
    call: (method, params, options) => invoker.call(method, params ?? {}, options),
    async start(params = {}, options) {
      const { session, outcome } = await invoker.call('terminal.start', params, options);
      return Object.assign(ofKind(sessionHandle(invoker, session), 'terminal'), { outcome });
    },
    async createAgent(params, options) {
      const { session, turnId } = await invoker.call('agent.create', params, options);
      return Object.assign(agentHandle(sessionHandle(invoker, session)), { turnId });
    },
    async compare(params, options) {
      const handleOf = (facts: AgentFacts): AgentHandle =>
        agentHandle(sessionHandle(invoker, facts));
      const [first, ...others] = await startComparison(invoker, params, options);
      return [handleOf(first), ...others.map(handleOf)];
    },
    comparison: (comparisonId, options) => listComparison(invoker, comparisonId, options),
    worktree: (source) => worktreeHandle(invoker, source),
    agent: async (target, options) => agentHandle(await findSession(target, options)),
    session: findSession,
    async *list(filter = {}, options) {
      let { page } = filter;
      do {
        const { sessions, nextPage } = await invoker.call(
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
        const page = await invoker.call(
          'session.feed',
          { ...params, position, waitMs: Infinity },
          options,
        );
        if (page.events.length > 0 || page.gap) yield page;
        position = page.position;
      }
    },
    inbox(filter = {}, options = {}) {
      const source = { call: invoker.call.bind(invoker), isClosed: () => closed };
      return followInbox(source, filter, options);
    },
    markSeen: (items, options = {}) => markSeen(invoker, items, options),
    async logOut(options) {
      if (!login)
        throw new HoldfastError(
          'unsupported',
          "Can't log out: this client is not connected through a gateway, so it has no token.",
        );
      await invoker.call('token.revoke', { tokenId: login.tokenId }, options).catch((error) => {
        // The token is already revoked, perhaps by an attempt whose reply was lost.
        if (codeOf(error) !== 'unauthenticated') throw error;
      });
      closed = true;
      await sender.close();
    },
    close() {
      closed = true;
      return sender.close();
    },
  };
}
