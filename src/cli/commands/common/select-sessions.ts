// Selects the sessions that a command acts on: those that it names, or those that have some labels.
import { InvalidArgumentError, type Command } from 'commander';
import type { Client } from '../../../client/client.js';
import type { SessionHandle } from '../../../client/session-handle.js';
import { codeOf } from '../../../protocol/errors.js';
import type { Params } from '../../../protocol/methods.js';
import type { SessionFacts } from '../../../protocol/session.js';
import { UsageError } from '../../io/usage-error.js';
import { collectPairs } from '../../options/option-values.js';
import { nameOf, resolveSessions } from '../../resolve-session.js';
import type { Context } from './context.js';

export type Labels = Record<string, string>;

export interface SelectorOptions {
  label?: Labels;
}

export const INCOMPLETE_NOTICE =
  'A node is not responding, so some of its sessions may have been missed. See "holdfast node ls".';

/** A session has one value for a key, so a second value is a mistake, and must not replace the first. */
function collectSelector(text: string, earlier: Labels = {}): Labels {
  const labels = collectPairs(text, earlier);
  if (Object.entries(earlier).every(([key, value]) => labels[key] === value)) return labels;
  throw new InvalidArgumentError('A session must have all the labels, so give each key once.');
}

export function addSelector(command: Command): Command {
  return command.option(
    '-l, --label <key=value>',
    'select the sessions that have this label (repeatable)',
    collectSelector,
  );
}

export function describeLabels(labels: Labels): string {
  const pairs = Object.entries(labels).map((pair) => pair.join('='));
  return `the ${pairs.length > 1 ? 'labels' : 'label'} ${pairs.join(' and ')}`;
}

export function hasLabels(session: { labels: Labels }, labels: Labels = {}): boolean {
  return Object.entries(labels).every(([key, value]) => session.labels[key] === value);
}

export function checkSelection(targets: string[], labels: Labels | undefined): void {
  if (labels && targets.length > 0) throw new UsageError('Give sessions or --label, not both.');
  if (!labels && targets.length === 0) throw new UsageError('Give a session, or --label.');
}

/** Returns every match, oldest first. `incomplete` means that a node did not contribute. */
export async function listAll(
  client: Client,
  filter: Params<'session.list'>,
  signal?: AbortSignal,
): Promise<{ sessions: SessionFacts[]; incomplete: boolean }> {
  const sessions: SessionFacts[] = [];
  let page: string | undefined;
  let incomplete = false;
  do {
    const listed = await client.call('session.list', { ...filter, limit: 1000, page }, { signal });
    // The schema drops the key `__proto__`, and what remains of the selector would match too much.
    sessions.push(...listed.sessions.filter((facts) => hasLabels(facts, filter.labels)));
    incomplete ||= listed.incomplete ?? false;
    page = listed.nextPage;
  } while (page !== undefined);
  return { sessions: sessions.reverse(), incomplete };
}

/** Leaves out the sessions that have been deleted since they were listed. */
export async function handlesOf(
  client: Client,
  sessions: Pick<SessionFacts, 'sessionId'>[],
  signal?: AbortSignal,
): Promise<(SessionHandle | Error)[]> {
  const ids = sessions.map(({ sessionId }) => sessionId);
  const found = await resolveSessions(client, ids, signal);
  return found.filter((each) => codeOf(each) !== 'session_not_found');
}

/** The error for a session on a node that can't be reached, unless its replica can serve the method. */
export function unreachableError(facts: SessionFacts, method: string): Error | undefined {
  if (facts.reachable || facts.nextActions.includes(method)) return undefined;
  return new Error(`${nameOf(facts)} is on the node ${facts.node}, which is unreachable.`);
}

export interface Selection {
  /** Each session once, or the error that finding it gave. */
  found: (SessionHandle | Error)[];
  /** The user has been told that sessions may be missing. */
  incomplete: boolean;
}

interface SelectOptions {
  signal?: AbortSignal;
  /** A selector leaves out agents, and says so. */
  terminalsOnly?: boolean;
  mayBeEmpty?: boolean;
  /** Lets a selected session fail at once, where a call would first be retried. */
  precheck?(facts: SessionFacts): Error | undefined;
}

/** Call `checkSelection` first. Throws if a selector matches nothing. */
export async function selectSessions(
  context: Context,
  targets: string[],
  labels: Labels | undefined,
  { signal, terminalsOnly, mayBeEmpty, precheck }: SelectOptions = {},
): Promise<Selection> {
  const client = await context.client();
  if (!labels) {
    const all = await resolveSessions(client, [...new Set(targets)], signal, context.lookupOptions);
    const unique = new Map(all.map((each) => [each instanceof Error ? each : each.id, each]));
    return { found: [...unique.values()], incomplete: false };
  }
  const { sessions, incomplete } = await listAll(client, { labels }, signal);
  if (incomplete) context.notify(INCOMPLETE_NOTICE);
  const wanted = sessions.filter(({ kind }) => !terminalsOnly || kind === 'terminal');
  const agents = sessions.length - wanted.length;
  if (agents > 0)
    context.notify(
      `Leaving out ${agents} ${agents > 1 ? 'agents' : 'agent'}. See "holdfast agent --help".`,
    );
  if (wanted.length === 0 && !mayBeEmpty)
    throw new Error(`No ${agents > 0 ? 'terminal' : 'session'} has ${describeLabels(labels)}.`);
  const errors = wanted.map((facts) => precheck?.(facts));
  const usable = wanted.filter((_, at) => !errors[at]);
  const handles = await handlesOf(client, usable, signal);
  return { found: [...handles, ...errors.filter((error) => error !== undefined)], incomplete };
}
