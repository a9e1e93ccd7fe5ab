// `session.list`: each node's page, merged.
import type { Responder } from '../../bus/commands.js';
import { HoldfastError } from '../../protocol/errors.js';
import type { Parsed, Result } from '../../protocol/methods.js';
import type { SessionFacts } from '../../protocol/session.js';
import { isBefore, newestFirst, type ListPosition } from '../index/entry-list.js';
import type { NodeParts } from '../node-parts.js';
import { pageAfter, type SessionIndex } from '../index/session-index.js';

type Filter = Parsed<'session.list'>;

export interface SessionPage {
  /** Newest first. */
  sessions: SessionFacts[];
  /** If there are more: the place down to which this has them all. */
  through?: ListPosition;
}

export async function pageOf(
  index: SessionIndex,
  owner: string,
  filter: Filter,
  factsOf: (sessionIds: string[]) => Promise<(SessionFacts | undefined)[]>,
): Promise<SessionPage> {
  const found = index.list(owner, filter, filter.limit + 1);
  const entries = found.slice(0, filter.limit);
  const last = found.length > entries.length ? entries.at(-1) : undefined;
  const facts = await factsOf(entries.map(({ sessionId }) => sessionId));
  return {
    sessions: facts.filter((each) => each !== undefined).sort(newestFirst),
    through: last && { createdAt: last.createdAt, sessionId: last.sessionId },
  };
}

export function ownPage(parts: NodeParts, owner: string, filter: Filter): Promise<SessionPage> {
  return pageOf(parts.index, owner, filter, async (sessionIds) => {
    const answers = parts.shards.map(async (shard) => {
      const ids = sessionIds.filter((id) => parts.shardFor(id) === shard);
      return ids.length > 0 ? shard.whenReady(0, (calls) => calls.ask('facts', ids)) : [];
    });
    return (await Promise.all(answers)).flat();
  });
}

/** The pages of the other nodes, or of their copies. */
async function otherPages(
  parts: NodeParts,
  owner: string,
  params: Filter,
): Promise<{ pages: SessionPage[]; incomplete: boolean }> {
  const { answers, missing, incomplete } = await parts.calls.gather('list', { owner, params });
  const pages = answers.map(({ value }) => value);
  const forgotten = [...parts.roster.forgotten.values()].filter(({ cleared }) => !cleared);
  const away = [...missing.map(({ report }) => report), ...forgotten].map(({ nodeId }) => nodeId);
  if (away.length === 0) return { pages, incomplete };
  try {
    if (!parts.epoch) return { pages, incomplete: true };
    const copied = await parts.stranded.list(away, owner, params);
    return { pages: [...pages, ...copied], incomplete };
  } catch (error) {
    if (error instanceof HoldfastError) throw error;
    parts.doubtJetStream(error);
    return { pages, incomplete: true };
  }
}

export async function listSessions(
  parts: NodeParts,
  owner: string,
  params: Filter,
  responder: Responder,
): Promise<Result<'session.list'>> {
  const [own, { pages: others, incomplete }] = await Promise.all([
    ownPage(parts, owner, params),
    otherPages(parts, owner, params),
  ]);
  const pages = [own, ...others];
  const [through] = pages.flatMap((page) => page.through ?? []).sort(newestFirst);
  // A node's own word wins over a copy of it.
  const byId = new Map(
    pages
      .reverse()
      .flatMap(({ sessions }) => sessions.map((each) => [each.sessionId, each] as const)),
  );
  const found = [...byId.values()]
    .filter((each) => !through || !isBefore(each, through))
    .sort(newestFirst);
  return responder.fit(params.limit, (size) => {
    const sessions = found.slice(0, size);
    const last = found.length > size ? sessions.at(-1) : through;
    return { sessions, nextPage: last && pageAfter(last), incomplete: incomplete || undefined };
  });
}
