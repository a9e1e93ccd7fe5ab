// A command's round trip: from the call until its status and output are in hand.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { inRounds, median, medianTime, printRatio, printResults } from './figures.js';
import { tmuxOn } from './tmux.js';

const ROUNDS = 7;
const CALLS = 200;

export async function exec({ client, scratch }) {
  const shell = await client.start({ shell: 'bash', profile: 'clean' });
  const run = async () => {
    const startedAt = performance.now();
    if ((await shell.exec('true')).exitCode !== 0) throw new Error('The command failed');
    return performance.now() - startedAt;
  };
  const socket = scratch.path('tmux-exec');
  const tmux = tmuxOn(socket);
  await tmux('new-session', '-d', '-x', '80', '-y', '24', 'bash --noprofile --norc');
  // The least that a script can do: it neither waits for the command nor learns its status.
  // A shell makes the calls, since Node is slower to start a process.
  const script = `for i in $(seq ${CALLS}); do
    from=$EPOCHREALTIME; tmux -S "$1" send-keys true Enter; tmux -S "$1" capture-pane -p >/dev/null
    echo "$from $EPOCHREALTIME"
  done`;
  const sendAndCapture = async () => {
    const { stdout } = await promisify(execFile)('bash', ['-ec', script, '-', socket]);
    const pairs = stdout
      .trim()
      .split('\n')
      .map((line) => line.split(' '));
    return median(pairs.map(([from, to]) => (to - from) * 1000));
  };
  try {
    const contenders = {
      Holdfast: () => medianTime(CALLS, run),
      tmux: sendAndCapture,
    };
    await inRounds(2, contenders);
    const results = await inRounds(ROUNDS, contenders);
    printResults(`Exec of true, the median of ${CALLS} (${ROUNDS} rounds)`, 'ms', 2, results);
    printRatio(results, 'tmux', 'Holdfast');
  } finally {
    await Promise.all([tmux('kill-server'), shell.delete()]);
  }
}
