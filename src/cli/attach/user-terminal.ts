// The user's own terminal while Holdfast has it: raw mode and the keyboard. Restores the terminal
// however the process ends, and while it is suspended.
import { spawnSync } from 'node:child_process';
import { EventEmitter } from 'node:events';
import { writeSync } from 'node:fs';
import { exitCodeForSignal } from '../../system/signals.js';
import { Keyboard } from './keyboard.js';

/** `hangup`: the terminal is gone. `resume`: the process was suspended, and must draw again. */
export class UserTerminal extends EventEmitter<{ hangup: []; resume: [] }> {
  readonly keyboard = new Keyboard(process.stdin);
  /** The session whose screen fills the window, below any alternate screen. */
  showing?: string;
  #undo?: () => string;

  get size(): { rows: number; cols: number } {
    // A terminal that was never given a size reports 0.
    return { rows: process.stdout.rows || 24, cols: process.stdout.columns || 80 };
  }

  open(): void {
    this.#enterRawMode();
    process.on('exit', this.close);
    process.stdin.on('end', this.#onHangUp).on('error', this.#onHangUp);
    this.keyboard.start();
  }

  readonly close = (): void => {
    process.off('exit', this.close).off('SIGTSTP', this.#onStop).off('SIGCONT', this.#resume);
    this.keyboard.stop();
    this.#restore();
  };

  /** For commands that do not forward these signals. A default action would skip `close`. */
  handleSignals(): void {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGQUIT', 'SIGHUP'])
      process.on(signal, () => process.exit(exitCodeForSignal(signal)));
    process.on('SIGTSTP', this.#onStop).on('SIGCONT', this.#resume);
  }

  write(data: string | Uint8Array): void {
    if (data.length > 0) process.stdout.write(data);
  }

  /** Call before changing any of the terminal's modes. `undo` returns what changes them back. */
  claim(undo: () => string): void {
    this.release();
    this.#undo = undo;
  }

  release(): void {
    const undo = this.#undo;
    this.#undo = undefined;
    try {
      // This may be the last thing that the process does, so it can't be left in a buffer.
      const bytes = Buffer.from(undo?.() ?? '');
      for (let at = 0; at < bytes.length;) at += writeSync(1, bytes, at);
    } catch {
      // The terminal is gone.
    }
  }

  /** Stops like any job, and returns once continued. Ctrl-Z stops the whole process group, 0. */
  suspend(pid = 0): void {
    this.#restore();
    process.off('SIGTSTP', this.#onStop).off('SIGCONT', this.#resume);
    process.kill(pid, 'SIGTSTP');
    this.#resume();
    process.on('SIGTSTP', this.#onStop).on('SIGCONT', this.#resume);
  }

  readonly #onStop = (): void => this.suspend(process.pid);

  readonly #onHangUp = (): void => void this.emit('hangup');

  readonly #resume = (): void => {
    // After SIGSTOP nothing was restored, and the shell has since set its own modes.
    this.#restore();
    this.#enterRawMode();
    this.showing = undefined;
    // The window may have been resized, which only the foreground job is told.
    process.emit('SIGWINCH', 'SIGWINCH');
    this.emit('resume');
  };

  #enterRawMode(): void {
    process.stdin.setRawMode(true);
    // Node's raw mode still turns a line feed into two characters, which breaks full-screen programs.
    spawnSync('stty', ['-opost'], { stdio: ['inherit', 'ignore', 'ignore'] });
  }

  #restore(): void {
    this.release();
    try {
      process.stdin.setRawMode(false);
    } catch {
      // The terminal is gone.
    }
  }
}
