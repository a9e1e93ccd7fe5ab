// A user's terminal window: a shell on a real terminal, drawn by an emulator that shares no code with
// the program under test.
import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import unicode from '@xterm/addon-unicode11';
import headless from '@xterm/headless';
import { spawn } from 'node-pty';
import { readStat } from '../../src/system/process-identity.js';
import { eventually } from './processes.js';
import { CLI } from './scratch.js';

const TIMEOUT_MS = 30_000;

export const KEYS = {
  ...{ detach: '\x1c', dashboard: '\0', escape: '\x1b', interrupt: '\x03', suspend: '\x1a' },
  ...{ up: '\x1b[A', down: '\x1b[B', pageUp: '\x1b[5~', clearLine: '\x15' },
};

export class UserWindow {
  /** Everything that was written to the terminal. */
  raw = '';
  title = '';
  #drawn = new EventEmitter();
  #commands = 0;

  /** In the shell, `holdfast` runs the built program. */
  constructor(scratch, { rows = 24, cols = 80, env } = {}) {
    const bin = scratch.path('bin');
    mkdirSync(bin, { recursive: true });
    const launcher = `#!/bin/sh\necho $$ > "$PID_FILE"\nexec '${process.execPath}' '${CLI}' "$@"\n`;
    if (!existsSync(`${bin}/holdfast`)) writeFileSync(`${bin}/holdfast`, launcher, { mode: 0o755 });
    this.pidFile = scratch.path(`pid-${randomUUID()}`);
    const windowOptions = { pushTitle: true, popTitle: true };
    this.terminal = new headless.Terminal({
      rows,
      cols,
      scrollback: 5000,
      allowProposedApi: true,
      windowOptions,
    });
    this.terminal.loadAddon(new unicode.Unicode11Addon());
    this.terminal.unicode.activeVersion = '11';
    this.terminal.onTitleChange((title) => (this.title = title));
    // Unlike bash, dash does not repair the terminal's modes after a job.
    this.pty = spawn('dash', ['-i'], {
      ...{ rows, cols, name: 'xterm-256color', cwd: scratch.user },
      env: {
        ...scratch.env,
        PATH: `${bin}:${scratch.env.PATH}`,
        PS1: 'outer$ ',
        PID_FILE: this.pidFile,
        ...env,
      },
    });
    this.exited = new Promise((resolve) => this.pty.onExit(resolve));
    this.pty.onData((data) => {
      this.raw += data;
      this.terminal.write(data, () => this.#drawn.emit('drawn'));
    });
    this.terminal.onData((reply) => this.pty.write(reply));
  }

  /** The process of the latest `holdfast` command. */
  get pid() {
    return Number(readFileSync(this.pidFile, 'utf8'));
  }

  #lines(buffer, from, to) {
    return Array.from({ length: to - from }, (_, at) =>
      buffer
        .getLine(from + at)
        .translateToString(true, 0, this.terminal.cols)
        .trimEnd(),
    );
  }

  get lines() {
    const { active } = this.terminal.buffer;
    return this.#lines(active, active.baseY, active.baseY + this.terminal.rows);
  }

  get text() {
    return this.lines.join('\n');
  }

  /** The scrollback and the normal screen. */
  get history() {
    const { normal } = this.terminal.buffer;
    return this.#lines(normal, 0, normal.length);
  }

  get modes() {
    const { modes, buffer, _core } = this.terminal;
    return {
      ...modes,
      screen: buffer.active.type,
      cursorHidden: _core.coreService.isCursorHidden,
      title: this.title,
    };
  }

  /** The cell at which `text` begins. */
  cellOf(text) {
    const row = this.lines.findLastIndex((line) => line.includes(text));
    const { active } = this.terminal.buffer;
    return active.getLine(active.baseY + row).getCell(this.lines[row].indexOf(text));
  }

  type(keys) {
    this.pty.write(keys);
  }

  resize(rows, cols) {
    this.terminal.resize(cols, rows);
    this.pty.resize(cols, rows);
  }

  /** Waits until the screen has every text and pattern, and every function is true. */
  async shows(...wanted) {
    const holds = (each) =>
      typeof each === 'function'
        ? each(this)
        : typeof each === 'string'
          ? this.text.includes(each)
          : each.test(this.text);
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    while (!wanted.every(holds)) {
      await once(this.#drawn, 'drawn', { signal }).catch(() => {
        throw new Error(
          `The window never showed ${wanted.filter((each) => !holds(each))}:\n${this.text}`,
        );
      });
    }
  }

  async press(keys, ...wanted) {
    this.type(keys);
    await this.shows(...wanted);
  }

  /** Runs a command at the shell's prompt, and notes the terminal's state before it. */
  async run(command, ...wanted) {
    const number = ++this.#commands;
    await this.shows(/outer\$\n*$/);
    await this.press(
      `before=$(stty -g); printf '\\033]2;mine\\007'; echo run-$((${number}))\r`,
      `run-${number}\nouter$`,
    );
    this.modesBefore = this.modes;
    await this.press(`${command}\r`, ...wanted);
  }

  /** Waits for the prompt. Returns the exit code, and whether the terminal is as it was. */
  async ending() {
    const number = ++this.#commands;
    await this.shows(/outer\$\n*$/, () => this.modes.screen === 'normal');
    const result = new RegExp(`end-${number} (\\d+) (\\w+)\\nouter`);
    const check = `[ "$before" = "$(stty -g)" ] && echo restored || echo changed`;
    await this.press(`echo end-$((${number})) $? $(${check})\r`, result);
    const [, code, stty] = result.exec(this.text);
    const same = JSON.stringify(this.modes) === JSON.stringify(this.modesBefore);
    return `${code} ${same ? stty : `changed: ${JSON.stringify(this.modes)}`}`;
  }

  /** Closes the window, which hangs up on its programs. */
  async close() {
    const pid = existsSync(this.pidFile) && this.pid;
    this.pty.destroy();
    await this.exited;
    if (pid)
      await eventually('holdfast to exit', () => readStat(pid, { fresh: true })?.zombie !== false);
    this.terminal.dispose();
  }
}
