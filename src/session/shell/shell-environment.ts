// Keeps, in memory, the last report of a shell's directory and variables.
import { constants, openSync } from 'node:fs';
import { Socket } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import type { Result } from '../../protocol/methods.js';
import { steadyNow } from '../../system/clock.js';
import {
  ENVIRONMENT_PIPE,
  ReportParser,
  withOwnPagers,
  type EnvironmentReport,
} from '../../terminal/shell/environment-report.js';
import { shellFolder } from '../../terminal/shell/shell-files.js';
import type { TerminalSession } from '../terminal-session.js';

/** Prompt hooks, such as direnv's, get this long to finish changing the variables. */
const PROMPT_MS = 2000;

/** What the shell wrote before its last mark, or before it died, has been read after this. */
const pipeRead = (): Promise<void> => setImmediate().then(() => setImmediate());

export class ShellEnvironment {
  #pipe?: Socket;
  #report?: EnvironmentReport;

  constructor(private readonly session: TerminalSession) {}

  get #path(): string {
    return `${shellFolder(this.session.folder)}/${ENVIRONMENT_PIPE}`;
  }

  listen(): void {
    if (!this.session.description.keepEnvironment || this.#pipe) return;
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
    this.#pipe.on('data', (bytes) => {
      const report = parser.push(bytes);
      if (report) this.#report = withOwnPagers(report, this.#report);
    });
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
    while (this.#pipe && promptIsDue() && steadyNow() < deadline)
      await session.changed.next(deadline - steadyNow());
    await pipeRead();
    const commands = [...session.journal.table('commands').values()];
    const last = commands.findLast(({ cwd }) => cwd)?.cwd;
    const cwd = this.#report?.cwd || (session.finished && last) || session.program.folder;
    return { cwd, env: this.#report?.env };
  }
}
