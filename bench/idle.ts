// Benchmark: the memory and CPU cost of 2,000 idle sessions.
import { setTimeout as sleep } from 'node:timers/promises';
import { cpuTimeOf, memoryOf } from '../test/support/processes.js';
import { printResults } from './figures.js';
import { manyTimes } from './services.js';
import { SIZE, Tmux } from './tmux.js';

const SESSIONS = 2000;
const ROUNDS = 5;
const ROUND_MS = 10_000;

/** Time for the garbage from starting the sessions to be collected. */
const SETTLE_MS = 45_000;

const sum = (pids, of) => pids.reduce((total, pid) => total + of(pid), 0);

function printMemory(services, when) {
  const sizes = Object.entries(services.pids).map(
    ([name, pids]) => `${name} ${(sum(pids, memoryOf) / 1e6).toFixed(0)}`,
  );
  console.log(`  Holdfast's MB ${when}: ${sizes.join(', ')}`);
}

export async function idle(services) {
  const tmux = new Tmux(services.scratch);
  try {
    console.log('');
    printMemory(services, 'with no session');
    const bash = ['bash', '--noprofile', '--norc'];
    await tmux.start('first', ...bash);
    await manyTimes(SESSIONS - 1, (index) => tmux.start(`s${index}`, ...bash));
    const shell = { shell: 'bash', profile: 'clean', ...SIZE, until: { kind: 'prompt' } };
    await manyTimes(SESSIONS, () => services.client.start(shell));
    await sleep(SETTLE_MS);
    const contenders = Object.entries({
      Holdfast: Object.values(services.pids).flat(),
      tmux: [tmux.pid],
    });
    const [memory, load] = [0, 1].map(() => ({ Holdfast: [], tmux: [] }));
    for (let round = 0; round < ROUNDS; round++) {
      const before = contenders.map(([, pids]) => sum(pids, cpuTimeOf));
      await sleep(ROUND_MS);
      for (const [index, [name, pids]] of contenders.entries()) {
        load[name].push(((sum(pids, cpuTimeOf) - before[index]) * 1000) / ROUND_MS);
        memory[name].push(sum(pids, memoryOf) / SESSIONS / 1000);
      }
    }
    printMemory(services, `with ${SESSIONS}`);
    printResults(
      `${SESSIONS} idle shells: all memory (PSS) for each (${ROUNDS} rounds)`,
      'kB',
      0,
      memory,
    );
    printResults('Their share of a core', '%', 1, load);
  } finally {
    await tmux.stop();
  }
}
