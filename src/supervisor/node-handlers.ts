// The methods that are about no one session, which the main thread answers itself.
import type { Responder } from '../bus/commands.js';
import { readFeed } from '../bus/event-feed.js';
import { jetStreamAway } from '../bus/jetstream.js';
import { HoldfastError } from '../protocol/errors.js';
import type { Parsed, Result } from '../protocol/methods.js';
import type { SessionEvent } from '../protocol/session.js';
import { putBlob } from '../store/blobs.js';
import { storageFull } from '../store/disk-reserve.js';
import { version } from '../system/installation.js';
import type { NodeParts } from './node-parts.js';
import { hasLabels, pageAfter } from './session-index.js';

const VERSION = version();

export async function listSessions(
  parts: NodeParts,
  owner: string,
  params: Parsed<'session.list'>,
  responder: Responder,
): Promise<Result<'session.list'>> {
  const found = parts.index.list(owner, params, params.limit + 1);
  const entries = found.slice(0, params.limit);
  const answers = await Promise.all(
    parts.shards.map((shard) => {
      const ids = entries
        .map(({ sessionId }) => sessionId)
        .filter((id) => parts.shardFor(id) === shard);
      return ids.length > 0 ? shard.reach(0, (calls) => calls.ask('facts', ids)) : [];
    }),
  );
  const facts = new Map(answers.flat().map((each) => [each.sessionId, each]));
  return responder.fit(params.limit, (size) => {
    const page = entries.slice(0, size);
    const last = found.length > page.length ? page.at(-1) : undefined;
    return {
      sessions: page.flatMap(({ sessionId }) => facts.get(sessionId) ?? []),
      nextPage: last && pageAfter(last),
    };
  });
}

export async function feedEvents(
  parts: NodeParts,
  owner: string,
  { position, labels, types, limit, waitMs }: Parsed<'session.feed'>,
  responder: Responder,
  signal: AbortSignal | undefined,
): Promise<Result<'session.feed'>> {
  const accept = async ({ sessionId, type }: SessionEvent): Promise<boolean> => {
    if (types && !types.includes(type)) return false;
    if (!labels) return true;
    const session =
      parts.index.find(owner, sessionId) ?? (await parts.directory.facts(owner, sessionId));
    return session !== undefined && hasLabels(session.labels, labels);
  };
  const query = { position, limit, waitMs, accept, signal };
  const page = await readFeed(parts.jetStream, owner, query).catch((error: unknown) => {
    if (error instanceof HoldfastError) throw error;
    parts.jetStreamFailed(error);
    throw jetStreamAway('session.feed', error);
  });
  return responder.fit(limit, (size) => ({
    events: page.entries.slice(0, size).map(({ event }) => event),
    positions: page.entries.slice(0, size).map((entry) => entry.position),
    position: (size < page.entries.length && page.entries[size - 1]?.position) || page.position,
    gap: page.gap || undefined,
  }));
}

export async function listActions(
  { shards }: NodeParts,
  owner: string,
  responder: Responder,
): Promise<Result<'agent.actions'>> {
  const found = await Promise.all(
    shards.map((shard) => shard.reach(0, (calls) => calls.ask('actions', owner))),
  );
  const actions = found.flat().sort((a, b) => a.requestedAt - b.requestedAt);
  return responder.fit(Math.max(actions.length, 1), (size) => ({
    actions: actions.slice(0, size),
    truncated: size < actions.length || undefined,
  }));
}

export function storeBlob(
  { layout, settings, disk }: NodeParts,
  owner: string,
  params: Parsed<'blob.put'>,
): Result<'blob.put'> {
  if (disk.full) throw storageFull();
  return putBlob(layout, owner, params, settings['limits.blob']);
}

export function listNodes({ node, settings, index }: NodeParts): Result<'node.list'> {
  const { labels = {}, 'limits.sessions': capacity } = settings;
  return {
    nodes: [{ node, state: 'up', labels, sessions: index.live, capacity, version: VERSION }],
  };
}
