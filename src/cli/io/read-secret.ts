// Reads one line from stdin, without echo if stdin is a terminal.
import { createInterface } from 'node:readline';
import { Writable } from 'node:stream';
import { exitCodeForSignal } from '../../system/signals.js';
import { UsageError } from './usage-error.js';

export async function readSecret(): Promise<string> {
  const terminal = process.stdin.isTTY === true;
  const discard = new Writable({ write: (_chunk, _encoding, done) => done() });
  const lines = createInterface({ input: process.stdin, output: discard, terminal });
  lines.on('SIGINT', () => {
    lines.close();
    process.stderr.write('\n');
    process.exit(exitCodeForSignal('SIGINT'));
  });
  if (terminal) process.stderr.write('Secret: ');
  try {
    for await (const line of lines) return line;
    throw new UsageError('Expected a secret on stdin, but stdin was empty.');
  } finally {
    lines.close();
    if (terminal) process.stderr.write('\n');
  }
}
