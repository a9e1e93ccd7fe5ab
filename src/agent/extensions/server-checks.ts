// Runs the MCP server checks that are pending in a session's state, so
// they also resume after a restart.
import { messageOf } from '../../protocol/errors.js';
import { toDate } from '../../system/clock.js';
import { keyedLimit } from '../../system/keyed-limit.js';
import type { AgentContext } from '../core/context.js';
import type { ServerCheck } from '../core/state.js';
import { isOpen, isSetUp } from '../core/status.js';
import type { Steps } from '../core/step.js';
import { sessionEnvironment } from '../process/launch.js';
import { reconcileServers } from './changes.js';
import { checkKey, endpointOf, redacted } from './servers.js';

/** Limits each owner's concurrent checks in one shard. */
const limitChecks = keyedLimit(8);

export class ServerChecks {
  readonly #running = new Map<string, AbortController>();

  constructor(
    private readonly agent: AgentContext,
    private readonly steps: Steps,
  ) {}

  reconcile(): void {
    const { store } = this.agent;
    // A server may depend on what the worktree's setup installs.
    const canRun = isOpen(store) && isSetUp(store.state);
    const due = canRun
      ? [...store.journal.table('servers').values()].filter(({ checkedAt }) => !checkedAt)
      : [];
    for (const [checkId, running] of this.#running) {
      if (due.some((each) => each.checkId === checkId)) continue;
      running.abort();
      this.#running.delete(checkId);
    }
    for (const check of due) {
      if (this.#running.has(check.checkId)) continue;
      const running = new AbortController();
      this.#running.set(check.checkId, running);
      void limitChecks(store.owner, () => this.#check(check, running.signal));
    }
  }

  async #check(check: ServerCheck, signal: AbortSignal): Promise<void> {
    const result = await this.#connect(check, signal).catch((error: unknown) => ({
      tools: [],
      error: messageOf(error),
    }));
    this.steps.runOrRetry((step) => {
      if (signal.aborted) return;
      const error = result.error && redacted(this.agent, result.error);
      step.put('servers', checkKey(check), {
        ...check,
        tools: result.tools,
        error,
        checkedAt: toDate(step.now),
      });
      // A process that started during the check does not have this server.
      if (!error) step.set({ stale: true });
      reconcileServers(step);
    });
  }

  async #connect(
    check: ServerCheck,
    signal: AbortSignal,
  ): Promise<Pick<ServerCheck, 'tools' | 'error'>> {
    const { agent } = this;
    // The MCP SDK is slow to load, and most sessions never need it.
    const { connectServer } = await import('./connect-server.js');
    signal.throwIfAborted();
    const timeoutMs = agent.settings['agent.mcpTimeout'];
    const endpoint = endpointOf(agent, check);
    if ('url' in endpoint) return connectServer(endpoint, timeoutMs, signal);
    // Clear HOLDFAST_SESSION, or the check would be killed whenever the agent's process ends.
    const env = { ...sessionEnvironment(agent), ...endpoint.env, HOLDFAST_SESSION: '' };
    const program = {
      file: endpoint.command,
      args: endpoint.args,
      env,
      cwd: agent.cwd,
    };
    return connectServer(agent.sandbox?.wrap(program) ?? program, timeoutMs, signal);
  }
}
