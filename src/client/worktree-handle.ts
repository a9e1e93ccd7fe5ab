// The SDK's handle for one agent's worktree: reviewing it, and shipping its work.
import { codeOf, HoldfastError } from '../protocol/errors.js';
import type { MethodName, Params, Result } from '../protocol/methods.js';
import type { SessionFacts } from '../protocol/session.js';
import type { Shipment, Worktree } from '../protocol/workspace.js';
import type { CallOptions, MethodInvoker } from './method-invoker.js';
import { commentsPrompt, conflictPrompt } from './review-prompts.js';

/** How often a running shipment is checked for a new terminal. */
const PROGRESS_MS = 500;

export interface WorktreeIds {
  workspaceId: string;
  worktreeId: string;
}

type WorktreeMethod = Exclude<
  Extract<MethodName, `worktree.${string}`>,
  'worktree.list' | 'worktree.options' | 'worktree.trust'
>;

/** A method's params, without those that the handle fills in. */
export type WorktreeParams<Name extends WorktreeMethod> = Omit<Params<Name>, keyof WorktreeIds>;

export interface ShipOptions extends CallOptions {
  /** Called about twice a second while the shipment runs. Aborting the call does not stop git. */
  onProgress?(shipment: Shipment): void;
}

/** A prompt starts a turn, or waits in the queue if the agent is in one. */
export interface SentPrompt {
  turnId?: string;
  messageId?: string;
}

/** A handle for one worktree. */
export interface WorktreeHandle extends Readonly<WorktreeIds> {
  /** The agent that works in it. */
  readonly sessionId: string;
  /** Calls a `worktree.*` method on this worktree. */
  call<Name extends WorktreeMethod>(
    method: Name,
    params?: WorktreeParams<Name>,
    options?: CallOptions,
  ): Promise<Result<Name>>;
  /**
   * Commits, merges, updates or pushes, and waits for the end however long git takes. Check the
   * result's `state`: a conflict or a failed hook does not reject.
   */
  ship<Action extends Shipment['action']>(
    action: Action,
    params?: Omit<WorktreeParams<`worktree.${Action}`>, 'timeoutMs'>,
    options?: ShipOptions,
  ): Promise<Shipment>;
  /** Sends all the unsent comments to the agent as one prompt, and removes them. */
  sendComments(options?: CallOptions): Promise<SentPrompt & { count: number }>;
  /** Asks the agent to resolve the conflict that a shipment failed with. */
  resolveConflict(shipment: Shipment, options?: CallOptions): Promise<SentPrompt>;
}

function idsOf(source: Worktree | SessionFacts): WorktreeIds {
  if (!('kind' in source)) return { workspaceId: source.workspaceId, worktreeId: source.id };
  const { workspace, worktree } = source;
  if (workspace && worktree) return { workspaceId: workspace.workspaceId, worktreeId: worktree.id };
  throw new HoldfastError('unsupported', 'The session has no worktree.');
}

export function worktreeHandle(
  invoker: Pick<MethodInvoker, 'call'>,
  source: Worktree | SessionFacts,
): WorktreeHandle {
  const [ids, { sessionId }] = [idsOf(source), source];
  const call: WorktreeHandle['call'] = (method, params, options) =>
    // The ids are the params that `WorktreeParams` leaves out.
    invoker.call(method, { ...params, ...ids } as Params<typeof method>, options);

  async function prompt(
    text: string,
    idempotencyKey: string,
    options: CallOptions | undefined,
  ): Promise<SentPrompt> {
    const params = { sessionId, text, idempotencyKey };
    try {
      return { turnId: (await invoker.call('agent.prompt', params, options)).turnId };
    } catch (error) {
      // With a conflict, the key has been used to queue this same prompt.
      if (codeOf(error) !== 'turn_active' && codeOf(error) !== 'idempotency_conflict') throw error;
      const queued = await invoker.call('agent.queue', { ...params, action: 'submit' }, options);
      return { messageId: queued.messageId };
    }
  }

  return {
    ...{ ...ids, sessionId, call },
    async ship(action, params, { onProgress, signal } = {}) {
      const method: `worktree.${Shipment['action']}` = `worktree.${action}`;
      const wait = { timeoutMs: onProgress ? PROGRESS_MS : 10_000 };
      let { shipment } = await call(method, { ...params, ...wait }, { signal });
      while (shipment.state === 'running') {
        onProgress?.(shipment);
        const { shipment: latest } = await call('worktree.shipment', wait, { signal });
        if (latest?.shipmentId !== shipment.shipmentId)
          throw new HoldfastError(
            'not_found',
            `The ${action} has ended, but another call has replaced its result. Check the branch with git.`,
          );
        shipment = latest;
      }
      return shipment;
    },
    async sendComments(options) {
      const { comments } = await call('worktree.review', {}, options);
      const newest = comments.at(-1);
      if (!newest) throw new HoldfastError('invalid_request', 'There are no comments to send.');
      // So a second try, after a failure between the two calls, does not send them twice.
      const key = `${newest.commentId} of ${comments.length}`;
      const sent = await prompt(commentsPrompt(comments), key, options);
      const remove = comments.map(({ commentId }) => commentId);
      await call('worktree.comment', { remove }, options);
      return { ...sent, count: comments.length };
    },
    resolveConflict: (shipment, options) =>
      prompt(conflictPrompt(shipment), shipment.shipmentId, options),
  };
}
