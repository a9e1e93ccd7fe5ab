// Reads a terminal's line discipline: whether it is in line (canonical) mode, and whether it
// echoes.
//
// Neither Node nor node-pty can read it, so `stty` does. A small long-lived shell starts `stty`,
// because forking the supervisor itself would block the thread for milliseconds each time.
import { spawn, type ChildProcessByStdio } from 'node:child_process';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { waitAtMost } from '../../system/timers.js';

export interface LineDiscipline {
  lineMode: boolean;
  echo: boolean;
  /** The keys with which line mode interrupts, erases the line, and prints the line again. */
  interrupt?: string;
  kill?: string;
  reprint?: string;
}

const DEVICE_FLAG = process.platform === 'linux' ? '-F' : '-f';
const SCRIPT = `while read -r device; do stty ${DEVICE_FLAG} "$device" -a; echo; echo END; done`;

const REPLY_TIMEOUT_MS = 2000;

/** The helper shell is ended after this long without a request. */
const IDLE_MS = 5000;

/** Decodes a key such as `kill = ^U;` in `stty`'s output. */
function parseKey(settings: string, name: string): string | undefined {
  const [, control, key] = new RegExp(`\\b(?:${name}) = (\\^)?(.);`).exec(settings) ?? [];
  return control && key ? String.fromCharCode(key.charCodeAt(0) ^ 0x40) : key;
}

function parse(settings: string): LineDiscipline | undefined {
  const words = settings.split(/\s+/);
  const lineMode = words.includes('icanon');
  const isValid = lineMode || words.includes('-icanon');
  const reprint = words.includes('iexten') ? parseKey(settings, 'rprnt|reprint') : undefined;
  const [kill, interrupt] = [parseKey(settings, 'kill'), parseKey(settings, 'intr')];
  return isValid ? { lineMode, echo: words.includes('echo'), kill, reprint, interrupt } : undefined;
}

class SttyShell {
  ended = false;
  readonly #shell: ChildProcessByStdio<Writable, Readable, null>;
  readonly #waiting: ((settings: string) => void)[] = [];
  readonly #idle = setTimeout(() => this.#end(), IDLE_MS);

  constructor() {
    const env = { PATH: `${process.env.PATH}:/usr/bin:/bin`, LC_ALL: 'C' };
    this.#shell = spawn('/bin/sh', ['-c', SCRIPT], { env, stdio: ['pipe', 'pipe', 'ignore'] });
    this.#shell.on('error', () => this.#end()).on('exit', () => this.#end());
    this.#shell.stdin.on('error', () => this.#end());
    let settings = '';
    createInterface(this.#shell.stdout).on('line', (line) => {
      if (line !== 'END') return void (settings += ` ${line}`);
      this.#waiting.shift()?.(settings);
      settings = '';
    });
  }

  readSettings(device: string): Promise<string> {
    this.#idle.refresh();
    this.#shell.stdin.write(`${device}\n`);
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  #end(): void {
    this.ended = true;
    clearTimeout(this.#idle);
    this.#shell.stdin?.destroy();
    for (const resolve of this.#waiting.splice(0)) resolve('');
  }
}

let shell: SttyShell | undefined;

/** Returns `undefined` if the terminal is gone, or `stty` can't be run. */
export async function readLineDiscipline(device: string): Promise<LineDiscipline | undefined> {
  try {
    if (!shell || shell.ended) shell = new SttyShell();
  } catch {
    // Processes or descriptors have run out.
    return undefined;
  }
  return parse((await waitAtMost(REPLY_TIMEOUT_MS, shell.readSettings(device))) ?? '');
}
