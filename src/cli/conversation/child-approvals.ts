// Polls for the open actions of an agent's children, since the agent may be waiting on them.
import type { AgentHandle } from '../../client/agent-handle.js';
import type { SessionEvent } from '../../protocol/session.js';
import { Notifier } from '../../system/timers.js';
import type { ActionPrompter } from './action-prompter.js';

const POLL_MS = 500;

export class ChildApprovals {
  #watching = false;

  constructor(
    private readonly agent: Pick<AgentHandle, 'id' | 'call'>,
    private readonly prompter: Pick<ActionPrompter, 'reconcile'>,
  ) {}

  /** Starts polling once the agent uses one of Holdfast's `agent_*` tools. */
  onEvent(event: SessionEvent): void {
    const isTool = event.type === 'tool_requested' || event.type === 'tool_started';
    if (!isTool) return;
    const { toolName, mcp } = event.data;
    if (mcp?.tool.startsWith('agent_') || /holdfast_+agent_/.test(toolName)) this.start();
  }

  start(): void {
    if (this.#watching) return;
    this.#watching = true;
    // An error here also ends the agent's event stream, whose reader reports it.
    this.#watch().catch(() => {});
  }

  async #watch(): Promise<void> {
    const { agent, prompter } = this;
    for (; ; await new Notifier().wait(POLL_MS)) {
      const { actions } = await agent.call('agent.actions', { includeChildren: true });
      await prompter.reconcile(actions, (sessionId) => sessionId !== agent.id);
    }
  }
}
