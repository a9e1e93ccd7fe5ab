// A shell's directory and variables, as it last reported them to its keeper.
import { constants, openSync } from 'node:fs';
import { Socket } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import { Refusal } from '../../keeper/wire.js';
import type { Result } from '../../protocol/methods.js';
import { ReportParser, type EnvironmentReport } from '../../store/shell-report.js';
import { steadyNow } from '../../system/clock.js';
import { within } from '../../system/timers.js';
import { ENVIRONMENT_PIPE, withOwnPagers } from '../../terminal/shell/environment-report.js';
import { shellFolder } from '../../terminal/shell/shell-files.js';
import { keeperAway } from '../process-link.js';
import type { TerminalSession } from '../terminal-session.js';

/** Prompt hooks, such as direnv's, get this long to finish changing the variables. */
const PROMPT_MS = 2000;

const KEEPER_MS = 3000;

/** What the shell wrote before its last mark, or before it died, has been read after this. */
const pipeRead = (): Promise<void> => setImmediate().then(() => setImmediate());

export class ShellEnvironment {
  /** Only beside a keeper of version 0.1.0, which does not read the reports. */
  #pipe?: Socket;
  #report?: EnvironmentReport;

  constructor(private readonly session: TerminalSession) {}

  get #path(): string {
    return `${shellFolder(this.session.folder)}/${ENVIRONMENT_PIPE}`;
  }

  reported(reports: EnvironmentReport[] | undefined): void {
    if (reports) this.#take(reports);
    else if (this.session.description.keepEnvironment && !this.#pipe) this.#listen();
  }

  #take(reports: EnvironmentReport[]): void {
    for (const report of reports) this.#report = withOwnPagers(report, this.#report);
  }

  /** Variables that are out of date would be a wrong answer, so a silent keeper is an error. */
  async #askKeeper(): Promise<void> {
    const { session } = this;
    await session.link.whenSettled();
    if (session.finished) return;
    // It fails if the shell has just ended, and the keeper has then sent the last reports.
    const asking = session.link.request({ type: 'environment' }).catch((error: unknown) => {
      if (error instanceof Refusal) return { shellReports: [] };
      throw keeperAway();
    });
    const answer = await within(KEEPER_MS, asking);
    if (!answer) throw keeperAway();
    this.#take(answer.shellReports ?? []);
  }

  #listen(): void {
    let fd: number;
    try {
      // As a writer too, it sees no end of file between reports.
      fd = openSync(this.#path, constants.O_RDWR | constants.O_NONBLOCK);
      this.#pipe = new Socket({ fd, readable: true, writable: false }).unref();
    } catch (error) {
      const sessionId = this.session.id;
      return this.session.host.log.warn(
        { err: error, sessionId },
        "can't follow a shell's variables",
      );
    }
    const parser = new ReportParser();
    this.#pipe.on('data', (bytes) => this.#take(parser.push(bytes)));
    this.#pipe.on('error', () => (this.#report = undefined));
  }

  /** For when the shell has ended. */
  async stop(): Promise<void> {
    if (!this.#pipe) return;
    await pipeRead();
    this.#pipe.destroy();
  }

  async current(): Promise<Omit<Result<'terminal.environment'>, 'session'>> {
    const { session } = this;
    const deadline = steadyNow() + PROMPT_MS;
    const promptIsDue = (): boolean =>
      !session.finished && ['starting', 'returning'].includes(session.stored.shell.phase);
    const { keepEnvironment } = session.description;
    while (keepEnvironment && promptIsDue() && steadyNow() < deadline)
      await session.changed.next(deadline - steadyNow());
    if (keepEnvironment) await this.#askKeeper();
    if (this.#pipe) await pipeRead();
    const commands = [...session.journal.table('commands').values()];
    const last = commands.findLast(({ cwd }) => cwd)?.cwd;
    const cwd = this.#report?.cwd || (session.finished && last) || session.program.folder;
    return { cwd, env: this.#report?.env };
  }
}
