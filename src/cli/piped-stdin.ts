// Passes this process's stdin on to one command of a session's shell.
import { once } from 'node:events';
import { fstatSync } from 'node:fs';
import type { TerminalHandle } from '../client/session-handle.js';
import { codeOf } from '../protocol/errors.js';
import { within } from '../system/timers.js';
import type { Context } from './context.js';
import { feedInput } from './feed-input.js';

/** What a parent wrote before this process had started is read well within this time. */
const FIRST_READ_MS = 20;

/**
 * A pipe or a file is input. Node gives every child a socket, used or not, and the command should
 * then keep its terminal, so a socket is input only if it already holds some.
 */
export async function hasPipedStdin(): Promise<boolean> {
  const stat = fstatSync(0);
  if (!stat.isSocket()) return stat.isFIFO() || stat.isFile();
  await within(FIRST_READ_MS, once(process.stdin, 'readable'));
  return process.stdin.readableLength > 0;
}

/** Says so if input comes that the command will not get. */
export function reportUnusedStdin(context: Context, why: string): void {
  if (process.stdin.isTTY) return;
  process.stdin.once('data', () => {
    process.stdin.pause();
    context.say(`The command does not get this input: ${why}`);
  });
}

export class PipedStdin {
  /** Rejects if the input could not be passed on. It never resolves. */
  readonly failure: Promise<never>;
  #state: 'silent' | 'flowing' | 'over' = 'silent';

  constructor(
    private readonly session: TerminalHandle,
    private readonly commandId: string,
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
    for await (const chunk of process.stdin) {
      if (this.#state === 'over') return;
      this.#state = 'flowing';
      await feedInput(this.session, chunk, (data) => this.#send({ data }));
    }
    await this.#send({ eof: true });
  }

  async #send(input: { data: Uint8Array } | { eof: true }): Promise<void> {
    if (this.#state === 'over') return;
    try {
      await this.session.call('terminal.stdin', { commandId: this.commandId, ...input });
      if ('eof' in input) this.#state = 'over';
    } catch (error) {
      // A command need not read all of its input.
      if (codeOf(error) !== 'not_found' && codeOf(error) !== 'invalid_lifecycle') throw error;
      this.#state = 'over';
    }
  }
}
