// Benchmark: the total run time of `holdfast ls`, compared with an empty Node process.
import { CLI } from '../test/support/scratch.js';
import { compare } from './figures.js';
import { CALLS, Tmux, timeInShell } from './tmux.js';

const SESSIONS = 10;
const RUNS = 20;

export async function ls({ client, scratch }) {
  const tmux = new Tmux(scratch);
  // The two cleared variables would add the same time to both contenders and flatter the ratio.
  const env = { NODE: process.execPath, CLI, NODE_OPTIONS: '', NODE_EXTRA_CA_CERTS: '' };
  try {
    for (let index = 0; index < SESSIONS; index++)
      await Promise.all([client.start({ argv: ['cat'] }), tmux.start(`s${index}`, 'cat')]);
    await compare(
      {
        title: `List ${SESSIONS} sessions, the median of ${RUNS}`,
        digits: 1,
        rounds: 7,
        warmUps: 1,
      },
      {
        'holdfast ls': () => timeInShell(RUNS, '"$NODE" "$CLI" ls', { env }),
        'node -e 0': () => timeInShell(RUNS, '"$NODE" -e 0', { env }),
        [CALLS]: () => timeInShell(RUNS, `${tmux.line} ls`),
      },
    );
  } finally {
    await tmux.stop();
  }
}
