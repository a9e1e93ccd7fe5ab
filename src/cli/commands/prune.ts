// `holdfast prune`: deletes finished sessions.
import pLimit from 'p-limit';
import type { Client } from '../../client/client.js';
import type { SessionHandle } from '../../client/session-handle.js';
import { codeOf } from '../../protocol/errors.js';
import { isFinished } from '../../protocol/lifecycle.js';
import type { SessionFacts } from '../../protocol/session.js';
import { parseDuration } from '../options/option-values.js';
import { nameOf } from '../resolve-session.js';
import type { CliCommand } from './common/command.js';
import type { Context } from './common/context.js';
import { errorTextFor, forEachSession } from './common/for-each-session.js';
import {
  addSelector,
  handlesOf,
  INCOMPLETE_NOTICE,
  listAll,
  unreachableError,
  type SelectorOptions,
} from './common/select-sessions.js';
import { deleteSession } from './rm.js';

/** Checking a worktree runs git. */
const CHECK_CONCURRENCY = 16;

interface Options extends SelectorOptions {
  olderThan?: number;
  dryRun?: boolean;
}

/** A closed session's facts do not say when it was closed, so its last event has to. */
async function finishedAt(session: SessionHandle): Promise<number> {
  const { endedAt, lastActive, lastSeq, nextActions } = session.facts;
  if (endedAt !== undefined || !nextActions.includes('session.events'))
    return endedAt ?? lastActive;
  const { events } = await session.call('session.events', { after: Math.max(0, lastSeq - 1) });
  return Math.max(lastActive, events.at(-1)?.at ?? 0);
}

/** Resolves to `undefined` if what the call is about no longer exists. */
function unlessGone<T>(call: Promise<T>): Promise<T | undefined> {
  return call.catch((error: unknown) => {
    if (codeOf(error) === 'not_found' || codeOf(error) === 'session_not_found') return undefined;
    throw error;
  });
}

/** Says why a finished session is still of use, if it is. */
async function reasonToKeep(client: Client, facts: SessionFacts): Promise<string | undefined> {
  const { parentId, worktree, workspace } = facts;
  const parent = parentId && (await unlessGone(client.session(parentId)))?.facts;
  if (parent && !isFinished(parent.lifecycle))
    return `it is a task of ${nameOf(parent)}, which is still running.`;
  if (!worktree || !workspace) return undefined;
  const ids = { workspaceId: workspace.workspaceId, worktreeId: worktree.id };
  const inspected = await unlessGone(client.call('worktree.inspect', ids));
  // A task shares its parent's worktree, and the parent is kept for it.
  if (!inspected?.cleanupBlocker || inspected.worktree.sessionId !== facts.sessionId)
    return undefined;
  return `its worktree ${worktree.branch} may hold work that is not merged. See "holdfast worktree diff ${worktree.branch}".`;
}

/** Returns the sessions to delete, and an error for each that could not be checked. */
async function choose(
  context: Context,
  candidates: (SessionHandle | Error)[],
  cutoff: number,
): Promise<(SessionHandle | Error)[]> {
  const client = await context.client();
  const check = async (session: SessionHandle): Promise<SessionHandle[]> => {
    const { facts } = session;
    if (facts.archived || (cutoff < Infinity && (await finishedAt(session)) > cutoff)) return [];
    const reason = await reasonToKeep(client, facts);
    if (reason) context.notify(`Keeping ${nameOf(facts)}: ${reason}`);
    return reason ? [] : [session];
  };
  const chosen = await pLimit(CHECK_CONCURRENCY).map(candidates, async (each) =>
    each instanceof Error
      ? each
      : check(each).catch((error: unknown) => new Error(errorTextFor(each, error))),
  );
  return chosen.flat();
}

export const prune: CliCommand<Options> = {
  usage: 'prune',
  summary: 'delete finished sessions',
  details:
    'Deletes sessions that have exited, are lost or were closed, with their output and events. It keeps archived sessions, the tasks of a running agent, and an agent whose worktree has unmerged work. It never removes a worktree.',
  examples: ['holdfast prune --dry-run', 'holdfast prune --older-than 2d --label team=web'],
  configure(command) {
    addSelector(command)
      .option('--older-than <time>', 'only sessions that finished this long ago', parseDuration)
      .option('-n, --dry-run', 'only print what would be deleted');
  },
  async run(context, _, { label, olderThan, dryRun }) {
    const client = await context.client();
    const cutoff = olderThan === undefined ? Infinity : Date.now() - olderThan;
    const { sessions, incomplete } = await listAll(client, {
      labels: label,
      lifecycle: ['exited', 'lost', 'closed'],
    });
    if (incomplete) context.notify(INCOMPLETE_NOTICE);
    const old = sessions.filter(({ endedAt, lastActive }) => (endedAt ?? lastActive) <= cutoff);
    const errors = old.map((facts) => unreachableError(facts, 'session.delete'));
    const reachable = old.filter((_, at) => !errors[at]);
    const chosen = await choose(context, await handlesOf(client, reachable), cutoff);
    const found = [...chosen, ...errors.filter((error) => error !== undefined)];
    let count = 0;
    const remove = async (session: SessionHandle): Promise<object> => {
      const result = dryRun
        ? { sessionId: session.id, dryRun }
        : await deleteSession(context, session);
      count++;
      return result;
    };
    const verb = dryRun ? 'Would delete' : 'Deleted';
    const exitCode = await forEachSession(context, { found, incomplete }, remove, verb);
    if (found.length === 0) context.notify('There is nothing to prune.');
    else context.notify(`${verb} ${count} ${count === 1 ? 'session' : 'sessions'}.`);
    return exitCode;
  },
};
