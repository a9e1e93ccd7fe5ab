// Implements the calls that the main thread makes to a shard. shard-contract.ts documents them.
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { AgentHost } from '../../agent/agent-host.js';
import { AgentSession } from '../../agent/agent-session.js';
import { actionsOf } from '../../agent/handlers/turns.js';
import { createAgent } from '../../agent/open-agent.js';
import { requireInTime } from '../../bus/deadline.js';
import { sessionNotFound } from '../../protocol/errors.js';
import type { SessionFacts } from '../../protocol/session.js';
import { checkConditions } from '../../terminal/handlers/check-conditions.js';
import { createTerminal } from '../../terminal/open-terminal.js';
import { TerminalSession } from '../../terminal/terminal-session.js';
import { buildInboxPage } from '../index/inbox-page.js';
import type { ResidentSessions } from './resident-sessions.js';
import type { ShardProcedures } from './shard-contract.js';
import type { ShardReplication } from './shard-replication.js';
import type { ShardRequests } from './shard-requests.js';

/**
 * Getting a session's facts may read its files, so after this many a list yields to the event loop.
 */
const FACTS_PER_TICK = 32;

interface ShardProceduresDeps {
  /** The host of the sessions that are created. */
  host: AgentHost;
  sessions: ResidentSessions;
  requests: Pick<ShardRequests, 'serveRouted' | 'abortableCalls'>;
  replication: Pick<ShardReplication, 'setEpoch' | 'setPublishLease' | 'catchUpLoaded'>;
  stop(): void;
}

export function createShardProcedures({
  host,
  sessions,
  requests,
  replication,
  stop,
}: ShardProceduresDeps): ShardProcedures {
  return {
    async create(creation, pinned, deadline) {
      requireInTime(deadline);
      if (creation.method === 'agent.create')
        return sessions.add(creation, await createAgent(host, creation, pinned));
      const { params } = creation;
      checkConditions({ method: 'terminal.start', params }, params.pty, host.settings);
      const { session, program } = createTerminal(host, creation);
      sessions.add(creation, session);
      try {
        await session.link.spawn(program);
      } catch (error) {
        await host.erase(session);
        throw error;
      }
    },

    call: (routed) => requests.serveRouted(routed),

    invoke(sessionId, call) {
      const session = host.family.find(sessionId);
      if (!session) throw sessionNotFound(sessionId);
      return host.family.call(session, call);
    },

    async facts(sessionIds) {
      const refreshes = sessionIds.map(async (sessionId) => {
        const session = sessions.peek(sessionId);
        if (!(session instanceof TerminalSession)) return;
        await session.activity.refreshIfStale();
        await session.foreground.refresh();
      });
      await Promise.all(refreshes);
      const found: SessionFacts[] = [];
      for (const [index, sessionId] of sessionIds.entries()) {
        if (index % FACTS_PER_TICK === FACTS_PER_TICK - 1) await yieldToEventLoop();
        const facts = sessions.facts(sessionId);
        if (facts) found.push(facts);
      }
      return found;
    },

    actions: (owner) =>
      [...sessions.loaded].flatMap((session) =>
        session instanceof AgentSession && session.store.owner === owner ? actionsOf(session) : [],
      ),

    async inbox(owner, filter) {
      // A program can stop waiting without printing anything.
      const asking = [...sessions.loaded].flatMap((session) =>
        session instanceof TerminalSession &&
        session.store.owner === owner &&
        session.store.state.question
          ? session.activity.refreshIfStale()
          : [],
      );
      await Promise.all(asking);
      return buildInboxPage(sessions.inboxItems(owner), filter);
    },

    countLoaded: () => sessions.loaded.size,

    abort: (owner, requestId, sessionId) =>
      requests.abortableCalls.abort(owner, requestId, sessionId),

    trim(sessionId, bytes) {
      const wasLoaded = sessions.peek(sessionId) !== undefined;
      const session = sessions.find(sessionId);
      if (session instanceof TerminalSession) session.output.trim(bytes);
      if (!wasLoaded) sessions.unloadIfIdle(sessionId);
    },

    async expire(sessionId) {
      const session = sessions.find(sessionId);
      if (!session) return;
      const { store } = session;
      // The session may have been closed, archived or unarchived since the main thread chose it.
      const keptForMs = Date.now() - (store.chart.context.keptSince ?? Infinity);
      if (keptForMs >= host.settings['limits.retention']) store.send({ type: 'expired' });
      if (store.chart.erased) await host.erase(session);
    },

    setEpoch: (epoch) => replication.setEpoch(epoch),

    setPublishLease: (until) => replication.setPublishLease(until),

    async flush() {
      await replication.catchUpLoaded();
      // Unloading writes the summaries, which make the next start fast.
      for (const { store } of sessions.loaded) sessions.unloadIfIdle(store.id);
    },

    stop,
  };
}
