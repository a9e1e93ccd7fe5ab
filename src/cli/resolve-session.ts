// Resolves a session argument (a name, an id, or a prefix of either), and formats sessions' names
// for display.
import pLimit from 'p-limit';
import type { Client } from '../client/client.js';
import { ofKind, type SessionHandle, type TerminalHandle } from '../client/session-handle.js';
import { codeOf, HoldfastError, quote } from '../protocol/errors.js';
import { IdPrefixes } from '../protocol/id-prefixes.js';
import { NAME_PATTERN } from '../protocol/names.js';
import type { SessionFacts } from '../protocol/session.js';
import { realPath } from '../system/paths.js';
import type { Named, Purpose } from './partial-names.js';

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
  throw new HoldfastError(
    'unsupported',
    `${name} is an agent. Follow it with "holdfast agent attach ${name}", or see "holdfast agent --help".`,
  );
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

function onlyId(target: string, matches: string[]): string | undefined {
  if (matches.length < 2) return matches[0];
  const examples = matches.slice(0, 5).join(', ');
  throw new HoldfastError(
    'invalid_request',
    `${quote(target)} is ambiguous: it matches ${matches.length} ids, such as ${examples}. Type more of the id.`,
  );
}

function notFound(target: string, suggestions: string[] = [], purpose?: Purpose): HoldfastError {
  const wholeName = purpose === 'end' ? 'This command needs' : 'In a script, give';
  const advice =
    suggestions.length === 0
      ? 'See "holdfast ls".'
      : `Did you mean ${suggestions.map((name) => quote(name)).join(' or ')}?` +
        (suggestions[0]?.startsWith(target) ? ` ${wholeName} the whole name.` : '');
  const details = suggestions.length > 0 ? { suggestions } : undefined;
  return new HoldfastError(
    'session_not_found',
    `There is no session ${quote(target)}. ${advice}`,
    details,
  );
}

export interface LookupOptions {
  /** Defaults to `end`, which takes no part of a name. */
  purpose?: Purpose;
  /** The command is interactive, so a person chose the name. */
  human?: boolean;
  /** Is told which session a part of a name was taken for. */
  notify?: (message: string) => void;
}

/** Returns a function that finds the id for a part of a name, or throws with suggestions. */
function partialNameFinder(
  client: Client,
  signal: AbortSignal | undefined,
  { purpose = 'end', human = false, notify }: LookupOptions,
): (target: string) => Promise<string> {
  let allNames: Promise<Named[]> | undefined;
  return async (target) => {
    if (target === '' || /^(?:term|agent)_[0-9a-f]{8,}$/.test(target)) throw notFound(target);
    const { chooseByPrefix, isTypedAtPrompt, listNames, suggestNames } =
      await import('./partial-names.js');
    if (purpose !== 'end' && NAME_PATTERN.test(target)) {
      const named = await listNames(client, target, signal);
      const isTyped = (): boolean => human || isTypedAtPrompt();
      const chosen = chooseByPrefix(target, named, { purpose, isTyped, directory: realPath('.') });
      if (chosen) notify?.(`Using ${chosen.name}.`);
      if (chosen) return chosen.sessionId;
      if (named.length > 0) throw notFound(target, suggestNames(target, named), purpose);
    }
    // Suggestions are a courtesy, and a failure to list them must not hide the real error.
    allNames ??= listNames(client, '', signal).catch(() => []);
    throw notFound(target, suggestNames(target, await allNames), purpose);
  };
}

function asError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(String(thrown));
}

/**
 * Returns each target's session, or the error for that target. The order of priority is: a name or
 * an id, a prefix of an id, and a part of a name.
 */
export async function resolveSessions(
  client: Client,
  targets: string[],
  signal?: AbortSignal,
  options: LookupOptions = {},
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
  const findByPartialName = partialNameFinder(client, signal, options);
  const lookUpByPrefix = async (target: string): Promise<SessionHandle | Error> => {
    if (byPrefix instanceof Error) return byPrefix;
    const ids = [...(byPrefix.get(target) ?? [])];
    return lookUp(onlyId(target, ids) ?? (await findByPartialName(target)));
  };
  return limit.map(targets, (target, at) => exact[at] ?? lookUpByPrefix(target).catch(asError));
}

export async function resolveSession(
  client: Client,
  target: string,
  signal?: AbortSignal,
  options: LookupOptions = {},
): Promise<SessionHandle> {
  const [found] = await resolveSessions(client, [target], signal, options);
  if (!found || found instanceof Error) throw found;
  return found;
}

export function nameOf({ name, sessionId }: SessionFacts): string {
  return name ?? shortId(sessionId);
}
