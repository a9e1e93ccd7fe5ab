// `terminal.environment`: a shell's directory and environment, as it last reported them to its keeper.
import { keeperUnavailable, type KeeperLink } from '../../keeper/client/keeper-link.js';
import { KeeperRejection } from '../../keeper/wire.js';
import type { Result } from '../../protocol/methods.js';
import type { EnvironmentReport } from '../../store/shell-report.js';
import { steadyNow } from '../../system/clock.js';
import { waitAtMost } from '../../system/timers.js';
import type { ProcessLink } from '../process/process-link.js';
import type { SessionProgram } from '../process/session-program.js';
import type { TerminalStore } from '../stored-state.js';
import { withUserPagers } from './environment-report.js';

/** Prompt hooks, such as direnv's, get this long to finish changing the environment. */
const PROMPT_WAIT_MS = 2000;

const KEEPER_TIMEOUT_MS = 3000;

interface Deps {
  link: Pick<ProcessLink, 'whenSettled'>;
  keeper: Pick<KeeperLink, 'request'>;
  program: Pick<SessionProgram, 'directory'>;
}

export class ShellEnvironment {
  #report?: EnvironmentReport;

  constructor(
    private readonly store: TerminalStore,
    private readonly deps: Deps,
  ) {}

  record(reports: EnvironmentReport[] = []): void {
    for (const report of reports) this.#report = withUserPagers(report, this.#report);
  }

  async current(): Promise<Omit<Result<'terminal.environment'>, 'session'>> {
    const { store } = this;
    if (store.description.keepEnvironment) {
      await this.#waitForPrompt();
      await this.#fetchReports();
    }
    const commands = [...store.journal.table('commands').values()];
    const lastCwd = commands.findLast(({ cwd }) => cwd)?.cwd;
    const cwd = this.#report?.cwd || (store.finished && lastCwd) || this.deps.program.directory;
    return { cwd, env: this.#report?.env };
  }

  /** The shell reports just before each prompt. */
  async #waitForPrompt(): Promise<void> {
    const { store } = this;
    const deadline = steadyNow() + PROMPT_WAIT_MS;
    const promptIsDue = (): boolean =>
      !store.finished && ['starting', 'returning'].includes(store.state.shell.phase);
    while (promptIsDue() && steadyNow() < deadline)
      await store.changed.wait(deadline - steadyNow());
  }

  /** A stale environment would be a wrong answer, so this throws if the keeper is unavailable. */
  async #fetchReports(): Promise<void> {
    const { link, keeper } = this.deps;
    await link.whenSettled();
    if (this.store.finished) return;
    const request = keeper.request({ type: 'environment' }).catch((error: unknown) => {
      // The keeper rejects this if the shell has just ended, and has then already sent the last reports.
      if (error instanceof KeeperRejection) return { shellReports: [] };
      throw keeperUnavailable();
    });
    const reply = await waitAtMost(KEEPER_TIMEOUT_MS, request);
    if (!reply) throw keeperUnavailable();
    this.record(reply.shellReports);
  }
}
