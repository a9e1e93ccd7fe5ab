// Forwards this process's stdin to one command in a session's shell.
import { once } from 'node:events';
import { fstatSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import type { TerminalHandle } from '../../client/session-handle.js';
import { codeOf } from '../../protocol/errors.js';
import { waitAtMost } from '../../system/timers.js';
import type { Notices } from './output.js';
import { writeWithBackpressure } from './write-with-backpressure.js';

/** Input that the parent wrote before this process started is readable well within this time. */
const FIRST_READ_MS = 20;

const POLL_MS = 5000;

/** If no input arrives for this long, stdin may be a pipe only by accident, so print a hint. */
const SILENCE_MS = 5000;

/** After `exec`, the shell's replacement would inherit the pipe and exit when it closes. */
const REPLACES_SHELL = /(?:^|[;&|\n])\s*exec\s/;

/**
 * A pipe or a file always counts as input. A socket counts only if it already has data, because
 * Node gives every child a socket whether or not it writes to it.
 */
export async function hasPipedStdin(command: string): Promise<boolean> {
  const stat = fstatSync(0);
  const isPipeOrFile = stat.isFIFO() || stat.isFile();
  if (!isPipeOrFile && !stat.isSocket()) return false;
  if (isPipeOrFile && !REPLACES_SHELL.test(command)) return true;
  await waitAtMost(FIRST_READ_MS, once(process.stdin, 'readable'));
  // On a busy machine the timer can fire before the event loop has polled stdin at all.
  await setImmediate();
  return process.stdin.readableLength > 0;
}

/**
 * Warns about input that the command will not get. Leaves a pipe or a file unread for other
 * readers.
 */
export function reportUnusedStdin(output: Notices, reason: string): void {
  const report = (): void => output.notify(`Stdin is not passed to the command: ${reason}`);
  const stat = fstatSync(0);
  if (stat.isFIFO() || stat.isFile()) report();
  else if (stat.isSocket()) process.stdin.once('data', report);
}

export class PipedStdin {
  /** Rejects if forwarding fails. Never resolves. */
  readonly failure: Promise<never>;
  #state: 'idle' | 'flowing' | 'closed' = 'idle';

  constructor(
    private readonly session: TerminalHandle,
    private readonly commandId: string,
    private readonly options: { eager: boolean; onSilence(): void },
  ) {
    this.failure = new Promise((_, reject) => this.#relay().catch(reject));
  }

  /**
   * Closes the stdin of a command that is left running. Returns true if that truncates the input.
   */
  async close(): Promise<boolean> {
    const state = this.#state;
    if (state !== 'closed') await this.#send({ eof: true });
    return state === 'flowing';
  }

  async #relay(): Promise<void> {
    // Wait until the command reads, so that one that never does leaves stdin to the calling script.
    if (!this.options.eager) await this.#whileOpen(() => this.#untilReading());
    if (this.#isClosed) return;
    const silence = setTimeout(this.options.onSilence, SILENCE_MS).unref();
    for await (const chunk of process.stdin) {
      clearTimeout(silence);
      if (this.#isClosed) return;
      this.#state = 'flowing';
      await writeWithBackpressure(this.session, chunk, (data) => this.#send({ data }));
    }
    clearTimeout(silence);
    await this.#send({ eof: true });
  }

  get #isClosed(): boolean {
    return this.#state === 'closed';
  }

  async #untilReading(): Promise<void> {
    const params = { commandId: this.commandId, waitMs: POLL_MS };
    // Long-poll until the command reads its stdin.
    while (!this.#isClosed && !(await this.session.call('terminal.stdin', params)).reading);
  }

  #send(input: { data: Uint8Array } | { eof: true }): Promise<void> {
    return this.#whileOpen(async () => {
      await this.session.call('terminal.stdin', { commandId: this.commandId, ...input });
      if ('eof' in input) this.#state = 'closed';
    });
  }

  async #whileOpen(work: () => Promise<void>): Promise<void> {
    if (this.#isClosed) return;
    try {
      await work();
    } catch (error) {
      // The command has exited without reading all of its input, which is not an error.
      if (codeOf(error) !== 'not_found' && codeOf(error) !== 'invalid_lifecycle') throw error;
      this.#state = 'closed';
    }
  }
}
