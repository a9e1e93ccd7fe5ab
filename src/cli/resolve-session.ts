// Finds the session that an argument means: a name, an id, or the start of an id.
import pLimit from 'p-limit';
import type { Client } from '../client/client.js';
import { ofKind, type SessionHandle, type TerminalHandle } from '../client/session-handle.js';
import { codeOf, HoldfastError, quote } from '../protocol/errors.js';
import { IdPrefixes } from '../protocol/id-prefixes.js';
import { NAME_PATTERN } from '../protocol/names.js';
import type { SessionFacts } from '../protocol/session.js';

const LOOKUPS_AT_ONCE = 64;
const PREFIXES_PER_LIST = 1000;

/** Fewer digits could be a word, and a mistyped name must not close some other session. */
const ID_PREFIX = /^(?:[a-z]{1,8}_[0-9a-f]{1,31}|[0-9a-f]{4,32})$/;

/** As much of an id as the CLI shows. */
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
    // A node that has yet to be upgraded took the call.
    if (!(error instanceof HoldfastError && error.details?.param === 'idPrefixes')) throw error;
    yield* client.list(filter, { signal });
  }
}

/** The ids that each prefix starts. */
async function idsByPrefix(
  client: Client,
  prefixes: string[],
  signal: AbortSignal | undefined,
): Promise<Map<string, Set<string>>> {
  const found = new Map(prefixes.map((prefix) => [prefix, new Set<string>()]));
  for (let at = 0; at < prefixes.length; at += PREFIXES_PER_LIST) {
    const some = prefixes.slice(at, at + PREFIXES_PER_LIST);
    const matcher = new IdPrefixes(some);
    for await (const { sessionId } of listByPrefixes(client, some, signal))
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
  const some = matches.slice(0, 5).join(', ');
  throw new HoldfastError(
    'invalid_request',
    `${quote(target)} starts ${matches.length} ids: ${some}.`,
  );
}

function asError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(String(thrown));
}

/** For each target, its session or the reason why there is none. A name wins over the start of an id. */
export async function resolveSessions(
  client: Client,
  targets: string[],
  signal?: AbortSignal,
): Promise<(SessionHandle | Error)[]> {
  const limit = pLimit(LOOKUPS_AT_ONCE);
  let outage: Error | undefined;
  const lookUp = async (target: string): Promise<SessionHandle | Error> => {
    const result = outage ?? (await client.session(target, { signal }).catch(asError));
    // Else each in the queue would be retried for its own time. One silent node stops no others.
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
  const byItsPrefix = async (target: string): Promise<SessionHandle | Error> =>
    byPrefix instanceof Error
      ? byPrefix
      : lookUp(onlyMatch(target, [...(byPrefix.get(target) ?? [])]));
  return limit.map(targets, (target, at) => exact[at] ?? byItsPrefix(target).catch(asError));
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
