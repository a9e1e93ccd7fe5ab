// Refuses to follow a session from a place whose output leads back into that session.
import { fstatSync } from 'node:fs';
import type { Client } from '../../client/client.js';
import type { TerminalHandle } from '../../client/session-handle.js';
import { isFinished } from '../../protocol/lifecycle.js';
import { isSessionId } from '../../protocol/names.js';
import type { SessionFacts } from '../../protocol/session.js';
import { platform } from '../../system/platform/index.js';
import type { Context } from '../commands/shared/context.js';
import { nameOf } from '../resolve-session.js';
import { VisitHandle } from './visit-handle.js';

/** For each look at sessions that may be another installation's, or on a node that is away. */
const LOOKUP_MS = 2000;

/** `env -i` drops the variable and keeps the terminal, whose first process still has it. */
function terminalsSession(): string | undefined {
  const leader = platform.sessionOf(process.pid);
  return leader ? platform.sessionMarkerOf(leader) : undefined;
}

/** The session that this command's output ends up in. A pipe is taken to lead there, and a file not. */
function enclosingSession(): string | undefined {
  const id = process.env.HOLDFAST_SESSION || (process.stdout.isTTY && terminalsSession());
  if (!id || !isSessionId(id)) return undefined;
  const stdout = fstatSync(1);
  return process.stdout.isTTY || stdout.isFIFO() || stdout.isSocket() ? id : undefined;
}

function feedbackError(facts: SessionFacts, relation: string): Error {
  const name = nameOf(facts);
  return new Error(
    `This command runs inside ${relation}, so the output of ${name} would be fed back into ${name} ` +
      'for ever. Run it from another terminal, or redirect its output to a file.',
  );
}

/** For a session of either kind. */
export function rejectFollowingSelf(facts: SessionFacts): void {
  if (!isFinished(facts.lifecycle) && enclosingSession() === facts.sessionId)
    throw feedbackError(facts, `${nameOf(facts)} itself`);
}

/** What an agent's tool prints becomes that agent's events. */
export async function rejectFollowingOwnEvents(client: Client): Promise<void> {
  const id = enclosingSession();
  if (!id) return;
  const signal = AbortSignal.timeout(LOOKUP_MS);
  // It may be another installation's.
  const session = await client.session(id, { signal }).catch(() => undefined);
  if (session?.facts.kind === 'agent') rejectFollowingSelf(session.facts);
}

/** Whether visitors carry the output of `from`, by however many steps, into `to`. */
async function flows(client: Client, from: string, to: string): Promise<boolean> {
  const reached = new Set([from]);
  for (const sessionId of reached) {
    const { visitors } = await client
      .call(
        'terminal.visit',
        { sessionId, action: 'list' },
        { signal: AbortSignal.timeout(LOOKUP_MS) },
      )
      // It is an agent, or not to be found from here.
      .catch(() => ({ visitors: [] }));
    for (const { shownIn } of visitors) if (shownIn) reached.add(shownIn);
    if (reached.has(to)) return true;
  }
  return false;
}

/**
 * To be called before a terminal's output is followed. Outside a session it makes no request.
 * Returns the visit by which later followers know of this one; it ends with this process.
 */
export async function rejectFeedbackLoop(
  context: Context,
  session: TerminalHandle,
): Promise<VisitHandle> {
  const { facts } = session;
  const visit = new VisitHandle(session);
  rejectFollowingSelf(facts);
  const shownIn = enclosingSession();
  if (!shownIn || !facts.nextActions.includes('terminal.visit') || isFinished(facts.lifecycle))
    return visit;
  // It joins before it looks, so that of two that close a cycle at once, at least one sees the other.
  await visit.join({ shownIn });
  if (!(await flows(await context.client(), shownIn, session.id))) return visit;
  await visit.leave();
  throw feedbackError(facts, `a session that ${nameOf(facts)} is already showing`);
}
