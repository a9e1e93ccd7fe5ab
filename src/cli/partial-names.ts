// Finds the session that part of a name stands for, and suggests names when there is none.
import { distance } from 'fastest-levenshtein';
import type { Client } from '../client/client.js';
import { HoldfastError, quote } from '../protocol/errors.js';
import { isFinished } from '../protocol/lifecycle.js';
import type { Params, Result } from '../protocol/methods.js';
import type { SessionFacts } from '../protocol/session.js';
import { platform } from '../system/platform/index.js';

/** Suggestions and prefixes consider this many names, the newest. */
const MAX_NAMES = 1000;
const MAX_CANDIDATES_SHOWN = 10;
const MAX_SUGGESTIONS = 3;

/** What MCP adds to the name that an agent chose: a project's hash, and the number of a further `main`. */
const AGENT_SUFFIX = /-[0-9a-f]{10}(?:-\d+)?$/;

/** The rest of a name such as `build-2` or `job10`, which is another session and not an abbreviation. */
const NUMBERED = /^[-_]?\d/;

/** What a command does to the session. The more it can harm, the less it guesses. */
export type Purpose = 'read' | 'change' | 'end';

export interface Guessing {
  purpose: Purpose;
  /** Whether a person typed the command. */
  isTyped(): boolean;
  directory: string;
}

export type Named = SessionFacts & { name: string };

/**
 * Only a shell with job control gives a command a foreground process group of its own. A script's
 * commands stay in the script's group, even on a terminal.
 */
export function isTypedAtPrompt(): boolean {
  const { pid } = process;
  const stat = platform.stat(pid);
  return stat?.group === pid && stat.foreground === pid && platform.sessionOf(pid) !== pid;
}

/** Returns one session for each name, newest first. */
export async function listNames(
  client: Pick<Client, 'call'>,
  prefix: string,
  signal?: AbortSignal,
): Promise<Named[]> {
  const byName = new Map<string, Named>();
  let namePrefix: string | undefined = prefix;
  let page: string | undefined;
  for (let listed = 0; ;) {
    const filter: Params<'session.list'> = {
      namePrefix,
      page,
      archiveState: 'all',
      limit: MAX_NAMES,
    };
    const result: Result<'session.list'> | void = await client
      .call('session.list', filter, { signal })
      .catch((error: unknown) => {
        // During a rolling upgrade, the call can reach a node that does not know this filter.
        if (!(error instanceof HoldfastError && error.details?.param === 'namePrefix')) throw error;
        namePrefix = undefined;
      });
    if (!result) continue;
    for (const facts of result.sessions) {
      const { name } = facts;
      // Nodes may each have a session of one name. The name refers to the one that is running.
      if (name?.startsWith(prefix) && (!byName.has(name) || !isFinished(facts.lifecycle)))
        byName.set(name, { ...facts, name });
    }
    page = result.nextPage;
    listed += result.sessions.length;
    if (!page || listed >= MAX_NAMES) return [...byName.values()];
  }
}

/** For a session that an agent started through MCP, the name that the agent knows it by. */
function agentsNameFor({ name, labels }: Named): string | undefined {
  return labels.project !== undefined && AGENT_SUFFIX.test(name)
    ? name.replace(AGENT_SUFFIX, '')
    : undefined;
}

/** Prefers the innermost project that contains the directory, and then sessions that are running. */
function likeliest(sessions: Named[], directory: string): Named[] {
  const depthOf = ({ labels: { project = '' } }: Named): number =>
    `${directory}/`.startsWith(`${project}/`) ? project.length : 0;
  const deepest = Math.max(...sessions.map(depthOf));
  const nearest = sessions.filter((each) => depthOf(each) === deepest);
  const running = nearest.filter(({ lifecycle }) => !isFinished(lifecycle));
  return running.length > 0 ? running : nearest;
}

function ambiguous(target: string, candidates: Named[]): HoldfastError {
  const shown = candidates
    .slice(0, MAX_CANDIDATES_SHOWN)
    .map((each) => (agentsNameFor(each) ? `${each.name} (${each.labels.project})` : each.name));
  const others = candidates.length - shown.length;
  return new HoldfastError(
    'invalid_request',
    `${quote(target)} is ambiguous: it matches ${shown.join(', ')}${others > 0 ? ` and ${others} more` : ''}. Type more of the name.`,
    { candidates: candidates.slice(0, MAX_CANDIDATES_SHOWN).map(({ name }) => name) },
  );
}

/**
 * Returns the one of `candidates`, whose names start with the target, that the command may use.
 * Throws if there are several.
 */
export function chooseByPrefix(
  target: string,
  candidates: Named[],
  { purpose, isTyped, directory }: Guessing,
): Named | undefined {
  if (purpose === 'end') return undefined;
  const agents = candidates.filter((each) => agentsNameFor(each) === target);
  const matches = agents.length > 0 ? likeliest(agents, directory) : candidates;
  const [only, another] = matches;
  if (another) throw ambiguous(target, matches);
  if (!only || agents.length > 0) return only;
  // A script names a session that it started. If that one is gone, another must not stand in for it.
  const isSafe = purpose === 'read' && !NUMBERED.test(only.name.slice(target.length));
  return isSafe || isTyped() ? only : undefined;
}

/** Returns the names that the target may be a part or a misspelling of, the closest first. */
export function suggestNames(target: string, named: Named[]): string[] {
  const wanted = target.toLowerCase();
  // Swapping two letters counts as two edits.
  const maxEdits = wanted.length <= 3 ? 1 : 2;
  const scoreOf = (each: Named): number => {
    const name = (agentsNameFor(each) ?? each.name).toLowerCase();
    if (each.name.toLowerCase().startsWith(wanted)) return 0;
    const edits = distance(wanted, name);
    if (edits <= maxEdits && edits < wanted.length) return edits;
    return wanted.length >= 3 && name.includes(wanted) ? maxEdits + 1 : Infinity;
  };
  return named
    .map((each) => ({ name: each.name, score: scoreOf(each) }))
    .filter(({ score }) => score < Infinity)
    .sort((a, b) => a.score - b.score)
    .slice(0, MAX_SUGGESTIONS)
    .map(({ name }) => name);
}
