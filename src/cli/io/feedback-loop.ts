// Detects feedback loops: following a session from a place whose output leads back into that
// session.
import { fstatSync } from 'node:fs';
import type { Client } from '../../client/client.js';
import type { TerminalHandle } from '../../client/session-handle.js';
import { isFinished } from '../../protocol/lifecycle.js';
import { isSessionId } from '../../protocol/names.js';
import type { SessionFacts } from '../../protocol/session.js';
import { platform } from '../../system/platform/index.js';
import { nameOf } from '../resolve-session.js';
import { VisitHandle } from './visit-handle.js';

/**
 * Bounds each lookup, since the session may belong to another installation or an unreachable node.
 */
const LOOKUP_TIMEOUT_MS = 2000;

/** `env -i` drops HOLDFAST_SESSION but keeps the terminal, whose session leader still has it. */
function sessionOfTerminal(): string | undefined {
  const leader = platform.sessionOf(process.pid);
  return leader ? platform.sessionMarkerOf(leader) : undefined;
}

/**
 * Returns the session that receives this command's output. A pipe is assumed to lead there; a file
 * is not.
 */
export function enclosingSession(): string | undefined {
  const id = process.env.HOLDFAST_SESSION || (process.stdout.isTTY && sessionOfTerminal());
  if (!id || !isSessionId(id)) return undefined;
  const stdout = fstatSync(1);
  return process.stdout.isTTY || stdout.isFIFO() || stdout.isSocket() ? id : undefined;
}

function feedbackError(facts: SessionFacts, relation: string): Error {
  const name = nameOf(facts);
  return new Error(
    `This command runs inside ${relation}, so the output of ${name} would be fed back into ${name} ` +
      'forever. Run it from another terminal, or redirect its output to a file.',
  );
}

/** Works for terminals and agents. */
export function rejectFollowingSelf(facts: SessionFacts): void {
  if (!isFinished(facts.lifecycle) && enclosingSession() === facts.sessionId)
    throw feedbackError(facts, `${nameOf(facts)} itself`);
}

/** An agent's tool output becomes events, so a tool that follows all events would loop. */
export async function rejectFollowingOwnEvents(client: Client): Promise<void> {
  const id = enclosingSession();
  if (!id) return;
  const signal = AbortSignal.timeout(LOOKUP_TIMEOUT_MS);
  // The session may belong to another installation, and then there is no loop.
  const session = await client.session(id, { signal }).catch(() => undefined);
  if (session?.facts.kind === 'agent') rejectFollowingSelf(session.facts);
}

/** Whether a chain of visitors shows the output of `from` inside `to`. */
async function outputReaches(client: Client, from: string, to: string): Promise<boolean> {
  const reached = new Set([from]);
  for (const sessionId of reached) {
    const { visitors } = await client
      .call(
        'terminal.visit',
        { sessionId, action: 'list' },
        { signal: AbortSignal.timeout(LOOKUP_TIMEOUT_MS) },
      )
      // The session is an agent or can't be reached from here, so the chain ends.
      .catch(() => ({ visitors: [] }));
    for (const { shownIn } of visitors) if (shownIn) reached.add(shownIn);
    if (reached.has(to)) return true;
  }
  return false;
}

/**
 * Call before following a terminal's output. Makes no request outside a session. The returned visit
 * lets later followers detect a loop through this one, and ends with this process.
 */
export async function rejectFeedbackLoop(
  client: Client,
  session: TerminalHandle,
): Promise<VisitHandle> {
  const { facts } = session;
  const visit = new VisitHandle(session);
  rejectFollowingSelf(facts);
  const shownIn = enclosingSession();
  if (!shownIn || !facts.nextActions.includes('terminal.visit') || isFinished(facts.lifecycle))
    return visit;
  // Join before checking, so that if two commands close a loop at once, at least one sees the
  // other.
  await visit.join({ shownIn });
  if (!(await outputReaches(client, shownIn, session.id))) return visit;
  await visit.leave();
  throw feedbackError(facts, `a session that ${nameOf(facts)} is already showing`);
}
