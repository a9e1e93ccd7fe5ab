// Reads one line from stdin, unseen if that is a terminal.
import { createInterface } from 'node:readline';
import { Writable } from 'node:stream';
import { exitCodeForSignal } from '../../system/signals.js';
import { UsageError } from '../commands/shared/command.js';

export async function readSecret(): Promise<string> {
  const terminal = process.stdin.isTTY === true;
  const nowhere = new Writable({ write: (_chunk, _encoding, done) => done() });
  const lines = createInterface({ input: process.stdin, output: nowhere, terminal });
  lines.on('SIGINT', () => {
    lines.close();
    process.stderr.write('\n');
    process.exit(exitCodeForSignal('SIGINT'));
  });
  if (terminal) process.stderr.write('Secret: ');
  try {
    for await (const line of lines) return line;
    throw new UsageError('No secret came on stdin.');
  } finally {
    lines.close();
    if (terminal) process.stderr.write('\n');
  }
}
