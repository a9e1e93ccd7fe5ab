// Puts the approvals of an agent's children to the person who follows it, since it waits for them.
import type { AgentHandle } from '../../client/agent-handle.js';
import type { SessionEvent } from '../../protocol/session.js';
import { Notifier } from '../../system/timers.js';
import type { ActionPrompter } from './action-prompter.js';

const LOOK_MS = 500;

export class ChildApprovals {
  #watching = false;

  constructor(
    private readonly agent: AgentHandle,
    private readonly asker: ActionPrompter,
  ) {}

  /** It looks only once the agent has used a tool on another. */
  onEvent(event: SessionEvent): void {
    const isTool = event.type === 'tool_requested' || event.type === 'tool_started';
    if (!isTool) return;
    const { toolName, mcp } = event.data;
    if (mcp?.tool.startsWith('agent_') || /holdfast_+agent_/.test(toolName)) this.start();
  }

  start(): void {
    if (this.#watching) return;
    this.#watching = true;
    // Whatever ends this ends the following of the agent too, which says why.
    this.#watch().catch(() => {});
  }

  async #watch(): Promise<void> {
    const { agent, asker } = this;
    for (; ; await new Notifier().wait(LOOK_MS)) {
      const { actions } = await agent.call('agent.actions', { includeChildren: true });
      await asker.reconcile(actions, (sessionId) => sessionId !== agent.id);
    }
  }
}
