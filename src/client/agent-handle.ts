// The SDK's handle for one agent session.
import type { Result } from '../protocol/methods.js';
import type { AgentFacts } from '../protocol/session.js';
import type { CallOptions } from './method-invoker.js';
import {
  ofKind,
  type CommonHandle,
  type SessionHandle,
  type SessionParams,
} from './session-handle.js';

/** Options of `respond`. Use `answers` with `allow`, and `message` with `deny`. */
export type RespondOptions = CallOptions &
  Pick<SessionParams<'agent.respond'>, 'answers' | 'message' | 'inputRevision' | 'policyRevision'>;

/** A handle for one agent session. */
export interface AgentHandle extends CommonHandle<AgentFacts> {
  /** Starts a turn. Resolves with the turn's id once the prompt is stored. */
  prompt(prompt: string | SessionParams<'agent.prompt'>, options?: CallOptions): Promise<string>;
  /**
   * Waits until a turn (by default the latest) ends or needs an answer. `timeoutMs` defaults to 30
   * s and may be `Infinity`.
   */
  wait(
    options?: CallOptions & { turnId?: string; timeoutMs?: number; peek?: boolean },
  ): Promise<Result<'agent.wait'>>;
  /**
   * Answers an approval request, a plan or a question. `always` allows the action and adds its
   * `rules` to the session.
   */
  respond(
    actionId: string,
    optionId: 'allow' | 'deny' | 'always',
    options?: RespondOptions,
  ): Promise<void>;
  /**
   * Cancels a turn. Resolves once the request is stored; use `wait` to wait for the turn to end.
   */
  cancel(turnId: string, options?: CallOptions): Promise<void>;
}

/** Wraps a session's handle. Throws `unsupported` if the session is a terminal. */
export function agentHandle(handle: SessionHandle): AgentHandle {
  const session = ofKind(handle, 'agent');
  const { id, call, refresh, rename, close, events } = session;
  return {
    ...{ id, call, refresh, rename, close, events, delete: session.delete },
    get facts() {
      return session.facts;
    },
    prompt: async (prompt, options) =>
      (await call('agent.prompt', typeof prompt === 'string' ? { text: prompt } : prompt, options))
        .turnId,
    wait: ({ signal, ...params } = {}) => call('agent.wait', params, { signal }),
    async respond(actionId, optionId, options = {}) {
      const { answers, message, inputRevision, policyRevision } = options;
      const params = { actionId, optionId, answers, message, inputRevision, policyRevision };
      await call('agent.respond', params, options);
    },
    cancel: async (turnId, options) => void (await call('agent.cancel', { turnId }, options)),
  };
}
