// One agent session, as the SDK's user holds it.
import type { Result } from '../protocol/methods.js';
import type { AgentFacts } from '../protocol/session.js';
import type { CallOptions } from './method-invoker.js';
import {
  ofKind,
  type CommonHandle,
  type SessionHandle,
  type SessionParams,
} from './session-handle.js';

/** `answers` go with `allow`, and a `message` with `deny`. */
export type RespondOptions = CallOptions &
  Pick<SessionParams<'agent.respond'>, 'answers' | 'message' | 'inputRevision' | 'policyRevision'>;

export interface AgentHandle extends CommonHandle<AgentFacts> {
  /** Begins a turn, and gives its id once the prompt is stored. */
  prompt(prompt: string | SessionParams<'agent.prompt'>, options?: CallOptions): Promise<string>;
  /** Until the turn, by default the newest, has ended or needs an answer. `timeoutMs` is 30 s by default, and may be `Infinity`. */
  wait(
    options?: CallOptions & { turnId?: string; timeoutMs?: number },
  ): Promise<Result<'agent.wait'>>;
  /** Answers an approval, a plan or a question. `always` also adds the action's `rules` to the session. */
  respond(
    actionId: string,
    optionId: 'allow' | 'deny' | 'always',
    options?: RespondOptions,
  ): Promise<void>;
  /** Resolves once the cancel is stored. `wait` tells when the turn has ended. */
  cancel(turnId: string, options?: CallOptions): Promise<void>;
}

export function agentHandle(any: SessionHandle): AgentHandle {
  const session = ofKind(any, 'agent');
  const { id, call, refresh, close, events } = session;
  return {
    ...{ id, call, refresh, close, events, delete: session.delete },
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
