// Flood throughput: `cat` of a text file in a terminal, until the reader has the last byte.
import { execFile } from 'node:child_process';
import { appendFileSync, rmSync, statSync } from 'node:fs';
import { promisify } from 'node:util';
import { spawnWithPty } from '../src/keeper/pty.js';
import { findProgram } from '../src/system/find-program.js';
import { eventually } from '../test/support/processes.js';
import { inRounds, printRatio, printResults } from './figures.js';
import { tmuxOn } from './tmux.js';

const LINES = 800_000;
const ROUNDS = 11;

/** The terminal turns each line feed into two bytes. */
const BYTES = LINES * 81;

const rate = (startedAt) => BYTES / 1000 / (performance.now() - startedAt);

function expectAll(who, bytes) {
  if (bytes !== BYTES) throw new Error(`${who} got ${bytes} of ${BYTES} bytes`);
}

/** Reads the terminal and throws the bytes away: what the kernel allows. */
function bareReader(file) {
  return new Promise((resolve) => {
    const startedAt = performance.now();
    const program = {
      file: 'cat',
      args: [file],
      env: { PATH: process.env.PATH },
      cwd: '/',
      rows: 24,
      cols: 80,
    };
    const child = spawnWithPty(program, () => {});
    let bytes = 0;
    const callback = (length) => {
      if ((bytes += length) < BYTES) return true;
      resolve(rate(startedAt));
      socket.destroy();
      child.dispose();
    };
    const socket = child.sources.stdout.watch({ buffer: Buffer.alloc(1 << 16), callback }).resume();
  });
}

export async function floodRate(client, file) {
  const session = await client.start({
    command: `stty -echo; echo; read go; cat '${file}'`,
    profile: 'clean',
    until: { kind: 'match', pattern: '\n' },
  });
  const startedAt = performance.now();
  const written = session.write('\n');
  let bytes = 0;
  for await (const { data } of session.output({ cursor: session.facts.cursor }))
    bytes += data.length;
  const result = rate(startedAt);
  expectAll('Holdfast', bytes);
  await written;
  await session.delete();
  return result;
}

/** No client is attached, so tmux draws nothing. */
async function tmuxPipePane(scratch, file) {
  const [socket, copy] = [scratch.path('tmux'), scratch.path('tmux.out')];
  const tmux = tmuxOn(socket);
  const signal = (channel) => `tmux -S '${socket}' wait-for -S ${channel}`;
  await tmux(
    'new-session',
    '-d',
    '-x',
    '80',
    '-y',
    '24',
    `stty -echo; ${signal('ready')}; read go; cat '${file}'; ${signal('done')}; read end`,
  );
  try {
    await tmux('wait-for', 'ready', ';', 'pipe-pane', `cat >'${copy}'`);
    const startedAt = performance.now();
    await tmux('send-keys', 'Enter', ';', 'wait-for', 'done');
    // The last few kilobytes may still be on their way, which counts in tmux's favour.
    const result = rate(startedAt);
    await eventually('all of the output', () => statSync(copy).size >= BYTES);
    expectAll('tmux', statSync(copy).size);
    return result;
  } finally {
    await tmux('kill-server');
    rmSync(copy, { force: true });
  }
}

export function floodFile(scratch) {
  const file = scratch.path('flood.txt');
  rmSync(file, { force: true });
  const line = (number) =>
    `${String(number).padStart(8, '0')} ${'the quick brown fox '.repeat(4).slice(0, 70)}\n`;
  for (let first = 0; first < LINES; first += 1000) {
    appendFileSync(file, Array.from({ length: 1000 }, (_, index) => line(first + index)).join(''));
  }
  return file;
}

export async function flood({ scratch, client }) {
  const file = floodFile(scratch);
  const hasTmux = findProgram('tmux', process.env.PATH);
  const tmux = hasTmux && `${(await promisify(execFile)('tmux', ['-V'])).stdout.trim()}, pipe-pane`;
  const contenders = {
    Holdfast: () => floodRate(client, file),
    'bare PTY reader': () => bareReader(file),
    ...(tmux && { [tmux]: () => tmuxPipePane(scratch, file) }),
  };
  await contenders.Holdfast();
  const results = await inRounds(ROUNDS, contenders);
  printResults(
    `Flood of ${(BYTES / 1e6).toFixed(0)} MB, to the disk and a subscriber (${ROUNDS} rounds)`,
    'MB/s',
    1,
    results,
  );
  printRatio(results, 'Holdfast', 'bare PTY reader');
  if (tmux) printRatio(results, 'Holdfast', tmux);
  else console.log('  tmux is not installed, so it was not measured.');
}
