// A command's round trip: from the call until its status and output are in hand.
import { inRounds, medianTime, printRatio, printResults } from './figures.js';
import { tmuxOn } from './tmux.js';

const ROUNDS = 7;
const CALLS = 200;

async function timeOf(work) {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

export async function exec({ client, scratch }) {
  const shell = await client.start({ shell: 'bash', profile: 'clean' });
  const run = async () => {
    if ((await shell.exec('true')).exitCode !== 0) throw new Error('The command failed');
  };
  const tmux = tmuxOn(scratch.path('tmux-exec'));
  await tmux('new-session', '-d', '-x', '80', '-y', '24', 'bash --noprofile --norc');
  // This is the least that a script can do. It neither waits for the command nor learns its status.
  const sendAndCapture = async () => {
    await tmux('send-keys', 'true', 'Enter');
    await tmux('capture-pane', '-p');
  };
  try {
    const contenders = {
      Holdfast: () => medianTime(CALLS, () => timeOf(run)),
      tmux: () => medianTime(CALLS, () => timeOf(sendAndCapture)),
    };
    await inRounds(2, contenders);
    const results = await inRounds(ROUNDS, contenders);
    printResults(`Exec of true, the median of ${CALLS} (${ROUNDS} rounds)`, 'ms', 2, results);
    printRatio(results, 'tmux', 'Holdfast');
  } finally {
    await Promise.all([tmux('kill-server'), shell.delete()]);
  }
}
