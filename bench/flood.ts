// Benchmark: throughput of `cat` on a text file in a terminal, until the reader has the last byte.
import { appendFileSync, rmSync, statSync } from 'node:fs';
import { eventually } from '../test/support/processes.js';
import { compare } from './figures.js';
import { onTerminal } from './terminal.js';
import { SIZE, Tmux } from './tmux.js';

const LINES = 800_000;

/** The terminal turns each line feed into two bytes. */
const BYTES = LINES * 81;

const rate = (startedAt) => BYTES / 1000 / (performance.now() - startedAt);

function expectAll(who, bytes) {
  if (bytes !== BYTES) throw new Error(`${who} got ${bytes} of ${BYTES} bytes`);
}

/** Reads the PTY and discards the bytes, which measures the kernel's limit. */
async function bareReader(file) {
  const startedAt = performance.now();
  let [bytes, result] = [0];
  const reader = onTerminal('sh', ['-c', `cat '${file}'; read end`], SIZE, ({ length }) => {
    if (result || (bytes += length) < BYTES) return;
    result = rate(startedAt);
    reader.type('\n');
  });
  await reader.ended;
  return result;
}

export async function floodRate(client, file) {
  const session = await client.start({
    command: `stty -echo; echo; read go; cat '${file}'`,
    profile: 'clean',
    ...SIZE,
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

/** No terminal is attached, so tmux draws nothing. The subscriber is a control mode client. */
async function tmuxPipePane(scratch, file, { subscriber }) {
  const [tmux, copy] = [new Tmux(scratch), scratch.path('tmux.out')];
  const done = `${tmux.line} wait-for -S done`;
  try {
    await tmux.start('flood', `stty -echo; echo ready; read go; cat '${file}'; ${done}; read end`);
    await tmux.shows('flood', 'ready');
    await tmux.call('pipe-pane', `cat >'${copy}'`);
    const lastLine = subscriber && (await tmux.control('flood')).output.next(`${LINES - 1} `);
    const startedAt = performance.now();
    await Promise.all([tmux.call('send-keys', 'Enter', ';', 'wait-for', 'done'), lastLine]);
    // The last few kilobytes may still be in flight, which counts in tmux's favour.
    const result = rate(startedAt);
    await eventually('all of the output', () => statSync(copy).size >= BYTES);
    expectAll('tmux', statSync(copy).size);
    return result;
  } finally {
    await tmux.stop();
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
  const title = `Flood of ${(BYTES / 1e6).toFixed(0)} MB, to the disk and a subscriber`;
  await compare(
    { title, unit: 'MB/s', digits: 1, warmUps: 1 },
    {
      Holdfast: () => floodRate(client, file),
      'bare PTY reader': () => bareReader(file),
      'tmux, pipe-pane': () => tmuxPipePane(scratch, file, { subscriber: false }),
      'the same, and control mode': () => tmuxPipePane(scratch, file, { subscriber: true }),
    },
  );
}
