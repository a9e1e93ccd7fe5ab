// Runs the MCP server checks that are pending in a session's state, so they also resume after a
// restart.
import { messageOf } from '../../protocol/errors.js';
import { toDate } from '../../system/clock.js';
import { keyedLimit } from '../../system/keyed-limit.js';
import type { AgentSession } from '../agent-session.js';
import { sessionEnvironment } from '../process/launch.js';
import { isSetUp, type ServerCheck } from '../core/state.js';
import { reconcileServers } from './changes.js';
import { checkKey, endpointOf, redacted } from './servers.js';

/** Limits each owner's concurrent checks in one shard. */
const connecting = keyedLimit(8);

export class ServerChecks {
  readonly #running = new Map<string, AbortController>();

  constructor(private readonly session: AgentSession) {}

  review(): void {
    const { journal, stored, open } = this.session;
    // A server may depend on what the worktree's setup installs.
    const possible = open && isSetUp(stored);
    const due = possible
      ? [...journal.table('servers').values()].filter(({ checkedAt }) => !checkedAt)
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
      void connecting(this.session.owner, () => this.#check(check, running.signal));
    }
  }

  async #check(check: ServerCheck, signal: AbortSignal): Promise<void> {
    const found = await this.#connect(check, signal).catch((error: unknown) => ({
      tools: [],
      error: messageOf(error),
    }));
    this.session.stepOrRetry((step) => {
      if (signal.aborted) return;
      const error = found.error && redacted(this.session, found.error);
      step.put('servers', checkKey(check), {
        ...check,
        tools: found.tools,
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
    const { session } = this;
    const { connectServer } = await import('./connect-server.js');
    signal.throwIfAborted();
    const timeoutMs = session.host.settings['agent.mcpTimeout'];
    const endpoint = endpointOf(session, check);
    if ('url' in endpoint) return connectServer(endpoint, timeoutMs, signal);
    // Clear HOLDFAST_SESSION, or the check would be killed whenever the agent's process ends.
    const env = { ...sessionEnvironment(session), ...endpoint.env, HOLDFAST_SESSION: '' };
    const program = {
      file: endpoint.command,
      args: endpoint.args,
      env,
      cwd: session.description.cwd,
    };
    return connectServer(session.sandbox?.wrap(program) ?? program, timeoutMs, signal);
  }
}
