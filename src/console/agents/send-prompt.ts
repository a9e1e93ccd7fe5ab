// Sends a draft at most once, and never loses it.
//
// The prompt is stored as `outgoing`, with an idempotency key, before any request is made. If the
// reply never comes, because of a reload or a cancel, the node is asked what became of that key.
import { HoldfastError, type AgentFacts } from 'holdfast/browser';
import { formatBytes } from '../components/format.js';
import { performAction, type Mutate } from '../state/actions.js';
import { hasCode, messageOf } from '../state/errors.js';
import { login, type AppState } from '../state/login.js';
import { Observable } from '../state/observable.js';
import { blockOf } from './attachments.js';
import { loadFile } from './draft-files.js';
import {
  dropLostFiles,
  NO_PROMPT,
  prependPrompt,
  prompts,
  randomId,
  whenAttached,
  type DraftFile,
  type Prompt,
  type PromptDraft,
} from './prompt-draft.js';

/** The node's bound on follow-ups. */
const MAX_QUEUED = 32;

/** The keys whose requests this page is making. Any other outgoing prompt is in doubt. */
export const keysInFlight = new Observable<string[]>([]);

/** A turn that the agent started by itself still accepts a prompt, so nothing is queued behind it. */
export function willQueue({ activeTurnId, capabilities }: AgentFacts): boolean {
  return activeTurnId !== undefined && !capabilities.canSend;
}

export function verbOf(facts: AgentFacts, { command }: Prompt): 'Run' | 'Queue' | 'Send' {
  if (command) return 'Run';
  return willQueue(facts) ? 'Queue' : 'Send';
}

function situationOf({ activeTurnId, queuedFollowUps }: AgentFacts): string {
  return `${activeTurnId} ${queuedFollowUps}`;
}

/** Returns why the last send failed, unless the reason has passed. */
export function problemOf(
  { problem, problemDuring }: PromptDraft,
  facts: AgentFacts,
): string | undefined {
  return !problemDuring || problemDuring === situationOf(facts) ? problem : undefined;
}

function whyNotSendable(facts: AgentFacts, { text, files, command }: Prompt): string | undefined {
  if (command && files.length > 0) return "A command can't have attachments. Remove them first.";
  const { maxPromptBytes = Infinity } = facts;
  const bytes = files.reduce((sum, { size }) => sum + size, new Blob([text]).size);
  return bytes > maxPromptBytes
    ? `A prompt and its files can total ${formatBytes(maxPromptBytes)}. Shorten it, or remove a file.`
    : undefined;
}

async function readBlock(file: DraftFile): ReturnType<typeof blockOf> {
  const content = await loadFile(file.id);
  if (content) return blockOf(file, content);
  throw new Error(`${file.name} is no longer stored in this browser. Attach it again.`);
}

async function deliver(
  facts: AgentFacts,
  { text, files, command, key }: Prompt & { key: string },
  mutate: Mutate,
): Promise<{ session: AgentFacts }> {
  const call = { sessionId: facts.sessionId, idempotencyKey: key };
  if (command)
    return mutate('agent.command', {
      ...call,
      name: command.name,
      input: text.trim() || undefined,
    });
  const input = await Promise.all(files.map(readBlock));
  const prompt = { ...call, text: text || undefined, input };
  const queue = (): Promise<{ session: AgentFacts }> =>
    mutate('agent.queue', { ...prompt, action: 'submit' });
  if (willQueue(facts)) return queue();
  // Another client may have just started a turn. A rejected call does not use up its key.
  return mutate('agent.prompt', prompt).catch((error: unknown) =>
    hasCode(error, 'turn_active') ? queue() : Promise.reject(error),
  );
}

/** Forgets the outgoing prompt, or returns it to the box if there is a `problem`. */
function settle(sessionId: string, key: string, problem?: string, problemDuring?: string): void {
  const { outgoing } = prompts.get(sessionId);
  // A logout has erased the prompt, or another view has settled it.
  if (outgoing?.key !== key) return;
  if (!problem) return prompts.change(sessionId, { outgoing: undefined });
  prependPrompt(sessionId, outgoing, { outgoing: undefined, problem, problemDuring });
  void dropLostFiles(sessionId);
}

/** Settles an outgoing prompt that is in doubt. During an outage it waits. */
export async function reconcileOutgoing(
  app: AppState,
  sessionId: string,
  problem = 'This prompt was not sent. Send it again when you are ready.',
): Promise<void> {
  const { key } = prompts.get(sessionId).outgoing ?? {};
  if (!key || keysInFlight.get().includes(key)) return;
  try {
    const { applied, session } = await app.client.call('agent.fence', { sessionId, key });
    app.overview.note(session);
    settle(sessionId, key, applied ? undefined : problem);
  } catch (error) {
    const state = login.get();
    // Drafts outlast an expired login, and the next login asks again.
    if (state.stage !== 'in' || state.app !== app || hasCode(error, 'unauthenticated')) return;
    settle(sessionId, key, 'This prompt may have been sent. Check before you send it again.');
  }
}

/** Whether the error leaves open that the node carried the request out. */
function isInconclusive(error: unknown): boolean {
  return error instanceof HoldfastError && ['unavailable', 'internal'].includes(error.code);
}

/**
 * Sends what is in the box, which is free for the next prompt at once. `onLeave` is called as the
 * prompt leaves the box. Resolves with the reason if the prompt was refused.
 */
export async function sendDraft(
  app: AppState,
  facts: AgentFacts,
  onLeave: () => void,
): Promise<string | undefined> {
  const { sessionId } = facts;
  const { refused } = prompts.get(sessionId);
  await whenAttached(sessionId);
  const draft = prompts.get(sessionId);
  const { text, files, command } = draft;
  // A file was refused after the person pressed Send, and they must see that first.
  if (draft.refused !== refused && draft.refused.length > 0) return undefined;
  if (draft.outgoing || (!command && !text.trim() && files.length === 0)) return undefined;
  const mustWait = command && willQueue(facts);
  const problem = mustWait
    ? "A command can't be queued. Run it when the turn has ended."
    : whyNotSendable(facts, draft);
  if (problem)
    return void prompts.change(sessionId, {
      problem,
      problemDuring: (mustWait && situationOf(facts)) || undefined,
    });

  const outgoing = { text, files, command, key: randomId() };
  const { key } = outgoing;
  keysInFlight.set([...keysInFlight.get(), key]);
  prompts.change(sessionId, { ...NO_PROMPT, outgoing, problem: undefined, refused: [] });
  onLeave();
  let refusal: string | undefined;
  try {
    await performAction(app, verbOf(facts, outgoing), async (mutate) => {
      app.overview.note((await deliver(facts, outgoing, mutate)).session);
      settle(sessionId, key);
    });
  } catch (error) {
    // A copy of this tab has the same outgoing prompt, and may have fenced its key.
    refusal = hasCode(error, 'idempotency_conflict') ? undefined : messageOf(error);
    // Outdated facts would not show the full queue, and would hide the problem as soon as they change.
    const isQueueFull = hasCode(error, 'capacity_exceeded') && facts.queuedFollowUps === MAX_QUEUED;
    const during = isQueueFull ? situationOf(facts) : undefined;
    if (refusal && !isInconclusive(error)) settle(sessionId, key, refusal, during);
  }
  keysInFlight.set(keysInFlight.get().filter((each) => each !== key));
  await reconcileOutgoing(app, sessionId, refusal);
  return refusal && prompts.get(sessionId).problem;
}
