// The dependencies that several groups of handlers share. Each group adds its own.
import type { AgentMethod } from '../../protocol/methods.js';
import type { AgentFacts } from '../../protocol/session.js';
import type { Handlers } from '../../session/handler.js';
import type { MethodValidity } from '../../session/validity.js';
import type { AgentContext } from '../core/context.js';
import type { Steps } from '../core/step.js';
import type { StoreView } from '../core/store.js';

/** For a handler that changes the session and replies with its facts. */
export interface CommonDeps extends MethodValidity {
  readonly store: StoreView;
  readonly agent: AgentContext;
  readonly steps: Steps;
  facts(): AgentFacts;
}

/** Handlers for some of an agent's methods. agent-session.ts checks that the groups cover all of them. */
export type HandlerGroup<Deps> = Partial<Handlers<AgentMethod | 'agent.create', Deps>>;
