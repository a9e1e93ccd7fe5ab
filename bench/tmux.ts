// A private tmux server for the benchmarks, driven by CLI calls, control mode or an attached client.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { eventually, isRunning } from '../test/support/processes.js';
import { median } from './figures.js';
import { onTerminal } from './terminal.js';

const run = promisify(execFile);

/** The contenders' names. */
export const CALLS = 'tmux, by calls';
export const CONTROL = 'tmux, control mode';

export const SIZE = { rows: 24, cols: 80 };

export const tmuxVersion = () => execFileSync('tmux', ['-V'], { encoding: 'utf8' }).trim();

/** Returns the median time of `lines`, looped in bash, which spawns processes faster than Node. */
export async function timeInShell(count, lines, { after = ':', env } = {}) {
  const script = `for ((i = 0; i < ${count}; i++)); do
    from=$EPOCHREALTIME; { ${lines}; } >/dev/null; echo "$from $EPOCHREALTIME"; ${after}
  done`;
  const { stdout } = await run('bash', ['-ec', script], { env: { ...process.env, ...env } });
  const pairs = stdout.trim().split('\n');
  return median(pairs.map((line) => line.split(' ')).map(([from, to]) => (to - from) * 1000));
}

/** Lets a measurement wait for text in a client's output. */
class OutputWatcher {
  #waiting;

  /** Resolves with the next output that contains `wanted`. */
  next(wanted) {
    return new Promise((resolve) => (this.#waiting = { wanted, resolve, tail: '' }));
  }

  take(text) {
    const waiting = this.#waiting;
    if (!waiting) return;
    const seen = waiting.tail + text;
    waiting.tail = seen.slice(-64);
    if (!seen.includes(waiting.wanted)) return;
    this.#waiting = undefined;
    waiting.resolve(seen);
  }
}

class ControlClient {
  output = new OutputWatcher();
  #answers = [];
  #block;

  constructor(args) {
    this.child = spawn('tmux', args, { stdio: ['pipe', 'pipe', 'inherit'] });
    createInterface({ input: this.child.stdout }).on('line', (line) => this.#take(line));
    /** The initial attach command gets a reply too. */
    this.attached = this.#answer();
  }

  command(line) {
    this.child.stdin.write(`${line}\n`);
    return this.#answer();
  }

  #answer() {
    return new Promise((resolve, reject) => this.#answers.push({ resolve, reject }));
  }

  #take(line) {
    if (line.startsWith('%output ')) return this.output.take(line.slice(line.indexOf(' ', 8) + 1));
    if (line.startsWith('%begin ')) return void (this.#block = []);
    if (!/^%(?:end|error) /.test(line)) return void this.#block?.push(line);
    const [text, { resolve, reject }] = [this.#block.join('\n'), this.#answers.shift()];
    this.#block = undefined;
    if (line.startsWith('%end')) resolve(text);
    else reject(new Error(`tmux: ${text}`));
  }
}

let servers = 0;

export class Tmux {
  #clientsEnded = [];

  constructor(scratch) {
    this.socket = scratch.path(`tmux-${++servers}`);
    this.args = ['-S', this.socket, '-f', '/dev/null'];
    /** The command prefix for use in shell scripts. */
    this.line = `tmux -S '${this.socket}'`;
  }

  async call(...args) {
    return (await run('tmux', [...this.args, ...args])).stdout;
  }

  async start(name, ...command) {
    const size = ['-x', String(SIZE.cols), '-y', String(SIZE.rows)];
    const made = ['-P', '-F', '#{pid}', '-s', name];
    this.pid = Number(await this.call('new-session', '-d', ...size, ...made, ...command));
    return this;
  }

  shows(name, text) {
    return eventually(`tmux to show ${text}`, async () =>
      (await this.call('capture-pane', '-p', '-t', name)).includes(text),
    );
  }

  async control(name) {
    const client = new ControlClient([...this.args, '-C', 'attach', '-t', name]);
    this.#clientsEnded.push(once(client.child, 'exit'));
    await client.attached;
    return client;
  }

  /** Attaches a client on a PTY, as an interactive user would. */
  async attach(name) {
    await this.call('set-option', '-g', 'status', 'off');
    const output = new OutputWatcher();
    const drawn = output.next('ready');
    const client = onTerminal('tmux', [...this.args, 'attach', '-t', name], SIZE, (bytes) =>
      output.take(bytes.toString('latin1')),
    );
    this.#clientsEnded.push(client.ended);
    await drawn;
    return { output, type: client.type };
  }

  async stop() {
    if (!this.pid) return;
    await this.call('kill-server');
    await Promise.all(this.#clientsEnded);
    await eventually('tmux to end', () => !isRunning(this.pid));
  }
}
