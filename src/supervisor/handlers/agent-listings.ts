// Handles `agent.catalog`, and `agent.actions` across all sessions, by merging every node's reply.
import type { Responder } from '../../bus/commands.js';
import type { Action } from '../../protocol/agent.js';
import type { Result } from '../../protocol/methods.js';
import type { PeerCalls } from '../cluster/peer-calls.js';
import type { ShardPool } from '../shard/shard-pool.js';

function oldestFirst(actions: Action[]): Action[] {
  return actions.sort((a, b) => a.requestedAt - b.requestedAt);
}

interface AgentListingsDeps {
  shards: Pick<ShardPool, 'actions'>;
  peerCalls: Pick<PeerCalls, 'gather'>;
  localCatalog(owner: string): Result<'agent.catalog'>;
}

export class AgentListings {
  constructor(private readonly deps: AgentListingsDeps) {}

  async localActions(owner: string): Promise<Action[]> {
    return oldestFirst(await this.deps.shards.actions(owner));
  }

  async listActions(owner: string, responder: Responder): Promise<Result<'agent.actions'>> {
    const [local, { replies, incomplete }] = await Promise.all([
      this.localActions(owner),
      this.deps.peerCalls.gather('actions', { owner }),
    ]);
    const actions = oldestFirst([...local, ...replies.flatMap(({ value }) => value.actions)]);
    const peerTruncated = replies.some(({ value }) => value.truncated);
    return responder.fit(Math.max(actions.length, 1), (size) => ({
      actions: actions.slice(0, size),
      truncated: peerTruncated || size < actions.length || undefined,
      incomplete: incomplete || undefined,
    }));
  }

  /** An agent's `nodes` are those that have it installed or, if none has, those that define it. */
  async listCatalog(owner: string): Promise<Result<'agent.catalog'>> {
    const { replies } = await this.deps.peerCalls.gather('catalog', { owner });
    const local = this.deps.localCatalog(owner);
    const catalogs = [local, ...replies.map(({ value }) => value)];
    const entries = catalogs.flatMap(({ agents }) => agents);
    const serversById = new Map(
      catalogs.flatMap(({ mcpServers }) => mcpServers).map((server) => [server.serverId, server]),
    );
    const agents = [...new Set(entries.map(({ agentId }) => agentId))].flatMap((agentId) => {
      const defined = entries.filter((entry) => entry.agentId === agentId);
      const installed = defined.filter((entry) => entry.installed);
      const offered = installed.length > 0 ? installed : defined;
      // A node knows an agent's models only after it has run that agent.
      const best = offered.find(({ models }) => models.length > 0) ?? offered[0];
      return best ? [{ ...best, nodes: offered.flatMap(({ nodes }) => nodes).sort() }] : [];
    });
    const notInstalled = local.notInstalled?.filter(
      ({ agentId }) => !agents.some(({ preset, installed }) => preset === agentId && installed),
    );
    return { agents, notInstalled, mcpServers: [...serversById.values()] };
  }
}
