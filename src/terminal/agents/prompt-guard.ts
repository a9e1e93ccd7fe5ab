// Keeps a prompt from being typed into an agent's dialog, where its Enter would approve the request.
import { because } from '../../protocol/error-causes.js';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Parsed } from '../../protocol/methods.js';
import { steadyNow } from '../../system/clock.js';
import type { TerminalStore } from '../stored-state.js';
import type { AgentWatch } from './agent-watch.js';

/** How long a dialog that has just been answered may take to close. A client retries after 5 s. */
const SETTLE_MS = 2500;

export interface PromptGuardDeps {
  readonly store: Pick<TerminalStore, 'changed'>;
  readonly agent: Pick<AgentWatch, 'facts' | 'activity' | 'settledState' | 'look'>;
}

/** Text with Enter is a prompt, unless the caller says that it is an answer. Even `n` would approve. */
export function isPrompt(params: Parsed<'terminal.write'>): boolean {
  const { text, paste, enter, newlineIsEnter, answer, secret } = params;
  return !answer && !secret && !!(enter || newlineIsEnter) && (text ?? paste ?? '').trim() !== '';
}

export async function requireNoDialog({ store, agent }: PromptGuardDeps): Promise<void> {
  await agent.look();
  const deadline = steadyNow() + SETTLE_MS;
  while (agent.facts && !agent.settledState && steadyNow() < deadline)
    await store.changed.wait(deadline - steadyNow());
  const { facts, activity } = agent;
  if (facts?.state !== 'blocked' || activity?.confidence !== 'certain') return;
  const asks = facts.detail ? ` (${quote(facts.detail)})` : '';
  throw new HoldfastError(
    'terminal_busy',
    `${facts.agentId} shows a dialog${asks}, where Enter would choose an option, so nothing was sent. ` +
      'Answer it with keys, or mark the text as an answer.',
    because('agent_blocked'),
  );
}
