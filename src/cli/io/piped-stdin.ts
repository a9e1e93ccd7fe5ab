// Passes this process's stdin on to one command of a session's shell.
import { once } from 'node:events';
import { fstatSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import type { TerminalHandle } from '../../client/session-handle.js';
import { codeOf } from '../../protocol/errors.js';
import { waitAtMost } from '../../system/timers.js';
import type { Context } from '../commands/shared/context.js';
import { writeWithBackpressure } from './write-with-backpressure.js';

/** What a parent wrote before this process had started is read well within this time. */
const FIRST_READ_MS = 20;

const LOOK_MS = 5000;

/** A command that has waited this long for its first input may have been given the pipe by chance. */
const SILENCE_MS = 5000;

/** A shell that replaces itself would keep the pipe, and end with it. */
const REPLACES_SHELL = /(?:^|[;&|\n])\s*exec\s/;

/**
 * A pipe or a file is input. Node gives every child a socket, used or not, and the command should
 * then keep its terminal, so a socket is input only if it already holds some.
 */
export async function hasPipedStdin(command: string): Promise<boolean> {
  const stat = fstatSync(0);
  const isPipeOrFile = stat.isFIFO() || stat.isFile();
  if (!isPipeOrFile && !stat.isSocket()) return false;
  if (isPipeOrFile && !REPLACES_SHELL.test(command)) return true;
  await waitAtMost(FIRST_READ_MS, once(process.stdin, 'readable'));
  // On a busy machine the time can be up before the event loop has looked at stdin at all.
  await setImmediate();
  return process.stdin.readableLength > 0;
}

/** Says so if there is input that the command will not get. A pipe or a file is left unread, for whoever shares it. */
export function reportUnusedStdin(context: Context, why: string): void {
  const report = (): void => context.notify(`The command does not get this stdin: ${why}`);
  const stat = fstatSync(0);
  if (stat.isFIFO() || stat.isFile()) report();
  else if (stat.isSocket()) process.stdin.once('data', report);
}

export class PipedStdin {
  /** Rejects if the input could not be passed on. It never resolves. */
  readonly failure: Promise<never>;
  #state: 'silent' | 'flowing' | 'over' = 'silent';

  constructor(
    private readonly session: TerminalHandle,
    private readonly commandId: string,
    private readonly how: { eager: boolean; onSilence(): void },
  ) {
    this.failure = new Promise((_, reject) => this.#relay().catch(reject));
  }

  /** For a command that is left running. Returns true if that cuts its input short. */
  async close(): Promise<boolean> {
    const state = this.#state;
    if (state !== 'over') await this.#send({ eof: true });
    return state === 'flowing';
  }

  async #relay(): Promise<void> {
    // A command that reads nothing leaves the input to the caller's loop or script.
    if (!this.how.eager) await this.#whileOpen(() => this.#untilReading());
    if (this.#isOver) return;
    const silence = setTimeout(this.how.onSilence, SILENCE_MS).unref();
    for await (const chunk of process.stdin) {
      clearTimeout(silence);
      if (this.#isOver) return;
      this.#state = 'flowing';
      await writeWithBackpressure(this.session, chunk, (data) => this.#send({ data }));
    }
    clearTimeout(silence);
    await this.#send({ eof: true });
  }

  get #isOver(): boolean {
    return this.#state === 'over';
  }

  async #untilReading(): Promise<void> {
    const params = { commandId: this.commandId, waitMs: LOOK_MS };
    while (!this.#isOver && !(await this.session.call('terminal.stdin', params)).reading);
  }

  #send(input: { data: Uint8Array } | { eof: true }): Promise<void> {
    return this.#whileOpen(async () => {
      await this.session.call('terminal.stdin', { commandId: this.commandId, ...input });
      if ('eof' in input) this.#state = 'over';
    });
  }

  async #whileOpen(work: () => Promise<void>): Promise<void> {
    if (this.#isOver) return;
    try {
      await work();
    } catch (error) {
      // A command need not read all of its input.
      if (codeOf(error) !== 'not_found' && codeOf(error) !== 'invalid_lifecycle') throw error;
      this.#state = 'over';
    }
  }
}
