// The methods that are about no one session, which the main thread answers itself.
import { listAgents } from '../../agent/process/catalog.js';
import type { IncomingRequest, Responder } from '../../bus/commands.js';
import { readFeed } from '../../bus/event-feed.js';
import type { Action } from '../../protocol/agent.js';
import type { Parsed, Result } from '../../protocol/methods.js';
import type { SessionEvent } from '../../protocol/session.js';
import { putBlob } from '../../store/blobs.js';
import { storageFull } from '../../store/disk-reserve.js';
import { needingJetStream, type NodeParts } from '../node-parts.js';
import { hasLabels } from '../index/session-index.js';

export async function feedEvents(
  parts: NodeParts,
  owner: string,
  { position, labels, types, limit, waitMs }: Parsed<'session.feed'>,
  responder: Responder,
  signal: AbortSignal | undefined,
): Promise<Result<'session.feed'>> {
  const accept = async ({ sessionId }: SessionEvent): Promise<boolean> => {
    if (!labels) return true;
    const session =
      parts.index.find(owner, sessionId) ??
      (await parts.sessionRegistry.get(owner, sessionId)).value;
    return session !== undefined && hasLabels(session.labels, labels);
  };
  const query = { position, types, limit, waitMs, accept, signal };
  const page = await needingJetStream(parts, 'session.feed', () =>
    readFeed(parts.jetStream, owner, query),
  );
  return responder.fit(limit, (size) => ({
    events: page.entries.slice(0, size).map(({ event }) => event),
    positions: page.entries.slice(0, size).map((entry) => entry.position),
    position: (size < page.entries.length && page.entries[size - 1]?.position) || page.position,
    gap: page.gap || undefined,
  }));
}

function oldestFirst(actions: Action[]): Action[] {
  return actions.sort((a, b) => a.requestedAt - b.requestedAt);
}

export async function ownActions({ shards }: NodeParts, owner: string): Promise<Action[]> {
  const found = await Promise.all(
    shards.map((shard) => shard.whenReady(0, (calls) => calls.ask('actions', owner))),
  );
  return oldestFirst(found.flat());
}

export async function listActions(
  parts: NodeParts,
  owner: string,
  responder: Responder,
): Promise<Result<'agent.actions'>> {
  const [own, { answers, incomplete }] = await Promise.all([
    ownActions(parts, owner),
    parts.calls.gather('actions', { owner }),
  ]);
  const actions = oldestFirst([...own, ...answers.flatMap(({ value }) => value.actions)]);
  const cut = answers.some(({ value }) => value.truncated);
  return responder.fit(Math.max(actions.length, 1), (size) => ({
    actions: actions.slice(0, size),
    truncated: cut || size < actions.length || undefined,
    incomplete: incomplete || undefined,
  }));
}

/** An agent's `nodes` are those that have it installed, if any has. */
export async function listCatalog(
  parts: NodeParts,
  owner: string,
): Promise<Result<'agent.catalog'>> {
  const { answers } = await parts.calls.gather('catalog', { owner });
  const catalogs = [listAgents(parts, owner), ...answers.map(({ value }) => value)];
  const all = catalogs.flatMap(({ agents }) => agents);
  const servers = new Map(
    catalogs.flatMap(({ mcpServers }) => mcpServers.map((each) => [each.serverId, each] as const)),
  );
  const agents = [...new Set(all.map(({ agentId }) => agentId))].flatMap((agentId) => {
    const defined = all.filter((each) => each.agentId === agentId);
    const installed = defined.filter((each) => each.installed);
    const offered = installed.length > 0 ? installed : defined;
    const best = offered.find(({ models }) => models.length > 0) ?? offered[0];
    return best ? [{ ...best, nodes: offered.flatMap(({ nodes }) => nodes).sort() }] : [];
  });
  const notInstalled = catalogs[0]?.notInstalled?.filter(
    ({ agentId }) => !agents.some(({ preset, installed }) => preset === agentId && installed),
  );
  return { agents, notInstalled, mcpServers: [...servers.values()] };
}

export function storeOwnBlob(
  { layout, settings, disk }: NodeParts,
  owner: string,
  params: Parsed<'blob.put'>,
): Result<'blob.put'> {
  if (disk.full) throw storageFull();
  return putBlob(layout, owner, params, settings['limits.blob']);
}

/** Its session has no node yet, so it goes to each that could be chosen. One that lacks it declines. */
export async function storeBlob(
  parts: NodeParts,
  { owner, body }: IncomingRequest,
  params: Parsed<'blob.put'>,
): Promise<Result<'blob.put'>> {
  const takers = parts.roster.responsive.filter(
    ({ report }) => !report.draining && Object.keys(report.agents).length > 0,
  );
  const outcomes = await Promise.allSettled([
    (async () => storeOwnBlob(parts, owner, params))(),
    ...takers.map((member) => parts.calls.ask(member, 'putBlob', { owner }, { body })),
  ]);
  const outcome = outcomes.find(({ status }) => status === 'fulfilled') ?? outcomes[0];
  if (outcome.status === 'rejected') throw outcome.reason;
  return outcome.value;
}
