// Where the CLI writes: results to stdout, and messages for the user to stderr.
import { toJson } from '../../protocol/codec.js';
import { printable } from './printable.js';

export interface Output {
  /** Whether `--json` was given. */
  readonly json: boolean;
  /** Prints a message for the user on stderr. */
  readonly notify: (message: string) => void;
  /** Resolves once the data is flushed. Rejects with EPIPE if the reader has exited. */
  write(data: string | Uint8Array, stream?: NodeJS.WriteStream): Promise<void>;
  /** Prints a result on stdout: `value` with `--json`, and otherwise `text`, if there is any. */
  print(value: unknown, text?: string): Promise<void>;
}

export type Notices = Pick<Output, 'notify'>;

export class StandardOutput implements Output {
  /** Takes the notices while something fills the screen. */
  divertNotices?: (message: string) => void;

  constructor(readonly json: boolean) {}

  readonly notify = (message: string): void => {
    if (this.divertNotices) return this.divertNotices(message);
    // In raw mode a line feed does not return the cursor to the first column.
    const end = process.stdin.isTTY && process.stdin.isRaw ? '\r\n' : '\n';
    process.stderr.write(`holdfast: ${message.split('\n').map(printable).join(end)}${end}`);
  };

  write(data: string | Uint8Array, stream: NodeJS.WriteStream = process.stdout): Promise<void> {
    return new Promise((resolve, reject) => {
      stream.write(data, (error) => (error ? reject(error) : resolve()));
    });
  }

  async print(value: unknown, text?: string): Promise<void> {
    const line = this.json ? toJson(value) : text;
    if (line) await this.write(`${line}\n`);
  }
}
