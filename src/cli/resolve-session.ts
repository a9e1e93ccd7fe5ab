// Resolves a session argument (a name, an id or an id prefix), and formats sessions' names for
// display.
import pLimit from 'p-limit';
import type { Client } from '../client/client.js';
import { ofKind, type SessionHandle, type TerminalHandle } from '../client/session-handle.js';
import { codeOf, HoldfastError, quote } from '../protocol/errors.js';
import { IdPrefixes } from '../protocol/id-prefixes.js';
import { NAME_PATTERN } from '../protocol/names.js';
import type { SessionFacts } from '../protocol/session.js';

const LOOKUP_CONCURRENCY = 64;
const PREFIXES_PER_LIST = 1000;

/**
 * Needs at least four digits: fewer could be a mistyped name, which must not match another session.
 */
const ID_PREFIX = /^(?:[a-z]{1,8}_[0-9a-f]{1,31}|[0-9a-f]{4,32})$/;

/** The prefix of an id that the CLI shows. */
export function shortId(sessionId: string): string {
  return sessionId.slice(0, sessionId.indexOf('_') + 9);
}

export function terminalOf(session: SessionHandle): TerminalHandle {
  const { kind, name = shortId(session.id) } = session.facts;
  if (kind === 'terminal') return ofKind(session, kind);
  throw new HoldfastError('unsupported', `${name} is an agent. See "holdfast agent --help".`);
}

async function* listByPrefixes(
  client: Client,
  idPrefixes: string[],
  signal: AbortSignal | undefined,
): AsyncGenerator<SessionFacts, void> {
  const filter = { archiveState: 'all', limit: 1000 } as const;
  try {
    yield* client.list({ ...filter, idPrefixes }, { signal });
  } catch (error) {
    // During a rolling upgrade, the call can reach a node that does not know this filter.
    if (!(error instanceof HoldfastError && error.details?.param === 'idPrefixes')) throw error;
    yield* client.list(filter, { signal });
  }
}

/** Returns the session ids that match each prefix. */
async function idsByPrefix(
  client: Client,
  prefixes: string[],
  signal: AbortSignal | undefined,
): Promise<Map<string, Set<string>>> {
  const found = new Map(prefixes.map((prefix) => [prefix, new Set<string>()]));
  for (let at = 0; at < prefixes.length; at += PREFIXES_PER_LIST) {
    const batch = prefixes.slice(at, at + PREFIXES_PER_LIST);
    const matcher = new IdPrefixes(batch);
    for await (const { sessionId } of listByPrefixes(client, batch, signal))
      for (const prefix of matcher.matching(sessionId)) found.get(prefix)?.add(sessionId);
  }
  return found;
}

function onlyMatch(target: string, matches: string[]): string {
  const [only, another] = matches;
  if (only && !another) return only;
  if (!only) {
    throw new HoldfastError(
      'session_not_found',
      `There is no session ${quote(target)}. See "holdfast ls".`,
    );
  }
  const examples = matches.slice(0, 5).join(', ');
  throw new HoldfastError(
    'invalid_request',
    `${quote(target)} is ambiguous: it matches ${matches.length} ids, such as ${examples}. Type more of the id.`,
  );
}

function asError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(String(thrown));
}

/**
 * Returns each target's session, or the error for that target. A name takes priority over an id
 * prefix.
 */
export async function resolveSessions(
  client: Client,
  targets: string[],
  signal?: AbortSignal,
): Promise<(SessionHandle | Error)[]> {
  const limit = pLimit(LOOKUP_CONCURRENCY);
  let outage: Error | undefined;
  const lookUp = async (target: string): Promise<SessionHandle | Error> => {
    const result = outage ?? (await client.session(target, { signal }).catch(asError));
    // In an outage, fail the queued lookups at once instead of retrying each in turn. A single
    // unreachable node is not an outage.
    if (result instanceof HoldfastError && result.code === 'unavailable' && !result.details?.node)
      outage = result;
    return result;
  };
  const exact = await limit.map(targets, async (target) => {
    const result = NAME_PATTERN.test(target) ? await lookUp(target) : undefined;
    return codeOf(result) === 'session_not_found' ? undefined : result;
  });
  const prefixes = targets.filter((target, at) => !exact[at] && ID_PREFIX.test(target));
  const byPrefix = await idsByPrefix(client, prefixes, signal).catch(asError);
  const lookUpByPrefix = async (target: string): Promise<SessionHandle | Error> =>
    byPrefix instanceof Error
      ? byPrefix
      : lookUp(onlyMatch(target, [...(byPrefix.get(target) ?? [])]));
  return limit.map(targets, (target, at) => exact[at] ?? lookUpByPrefix(target).catch(asError));
}

export async function resolveSession(
  client: Client,
  target: string,
  signal?: AbortSignal,
): Promise<SessionHandle> {
  const [found] = await resolveSessions(client, [target], signal);
  if (!found || found instanceof Error) throw found;
  return found;
}

export function nameOf({ name, sessionId }: SessionFacts): string {
  return name ?? shortId(sessionId);
}
