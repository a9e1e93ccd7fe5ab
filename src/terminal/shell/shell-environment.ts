// A shell's directory and variables, as it last reported them to its keeper.
import { KeeperRejection } from '../../keeper/wire.js';
import type { Result } from '../../protocol/methods.js';
import type { EnvironmentReport } from '../../store/shell-report.js';
import { steadyNow } from '../../system/clock.js';
import { waitAtMost } from '../../system/timers.js';
import { withOwnPagers } from './environment-report.js';
import { keeperUnavailable } from '../../keeper/client/keeper-link.js';
import type { TerminalSession } from '../terminal-session.js';

/** Prompt hooks, such as direnv's, get this long to finish changing the variables. */
const PROMPT_MS = 2000;

const KEEPER_MS = 3000;

export class ShellEnvironment {
  #report?: EnvironmentReport;

  constructor(private readonly session: TerminalSession) {}

  reported(reports: EnvironmentReport[] = []): void {
    for (const report of reports) this.#report = withOwnPagers(report, this.#report);
  }

  async current(): Promise<Omit<Result<'terminal.environment'>, 'session'>> {
    const { session } = this;
    const deadline = steadyNow() + PROMPT_MS;
    const promptIsDue = (): boolean =>
      !session.finished && ['starting', 'returning'].includes(session.stored.shell.phase);
    const { keepEnvironment } = session.description;
    while (keepEnvironment && promptIsDue() && steadyNow() < deadline)
      await session.changed.wait(deadline - steadyNow());
    if (keepEnvironment) await this.#askKeeper();
    const commands = [...session.journal.table('commands').values()];
    const last = commands.findLast(({ cwd }) => cwd)?.cwd;
    const cwd = this.#report?.cwd || (session.finished && last) || session.program.directory;
    return { cwd, env: this.#report?.env };
  }

  /** Variables that are out of date would be a wrong answer, so a silent keeper is an error. */
  async #askKeeper(): Promise<void> {
    const { session } = this;
    await session.link.whenSettled();
    if (session.finished) return;
    // It is refused if the shell has just ended, and the keeper has then sent the last reports.
    const asking = session.link.request({ type: 'environment' }).catch((error: unknown) => {
      if (error instanceof KeeperRejection) return { shellReports: [] };
      throw keeperUnavailable();
    });
    const answer = await waitAtMost(KEEPER_MS, asking);
    if (!answer) throw keeperUnavailable();
    this.reported(answer.shellReports);
  }
}
