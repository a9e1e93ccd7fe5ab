// Benchmark: whether a session is slower after 1 GB of output than after 100 MB.
import { compare, medianTime, timeOf } from './figures.js';
import { timeRecovery, withTwoNodes } from './recovery.js';
import { SIZE } from './tmux.js';

const READS = 200;

async function printed(stack, bytes) {
  // The terminal adds a byte to each line of 80.
  const lines = Math.round(bytes / 81);
  const session = await stack.client.start({
    command: `yes '${'the quick brown fox '.repeat(4).slice(0, 79)}' | head -n ${lines}; exec cat`,
    ...{ profile: 'clean', cwd: stack.scratch.user, ...SIZE },
    ...{ until: { kind: 'quiet', durationMs: 2000 }, timeoutMs: Infinity },
  });
  if (session.facts.cursor !== lines * 81) throw new Error('The flood had not finished');
  return { stack, session };
}

const WORK = {
  'The screen, unchanged': ({ session }) => medianTime(READS, () => timeOf(() => session.screen())),
  'The last 100 lines': ({ session }) =>
    medianTime(READS, () => timeOf(() => session.read({ tailLines: 100 }))),
  'Recovery after SIGKILL': ({ stack, session }) => timeRecovery(stack, [session]),
  async 'The first screen after that'({ stack, session }) {
    await timeRecovery(stack, [session]);
    return timeOf(() => session.screen());
  },
};

async function firstScreen(stack, bytes) {
  const { session } = await printed(stack, bytes);
  return timeOf(() => session.screen()).finally(() => session.delete());
}

export function history() {
  return withTwoNodes(async (first, second) => {
    await compare(
      { title: 'The first screen of a session', digits: 2, rounds: 3, warmUps: 1 },
      {
        'after 1 GB': () => firstScreen(first, 1e9),
        'after 100 MB': () => firstScreen(second, 1e8),
      },
    );
    const [large, small] = [await printed(first, 1e9), await printed(second, 1e8)];
    for (const [title, measure] of Object.entries(WORK))
      await compare(
        { title, digits: 2, rounds: 7, warmUps: 1 },
        { 'after 1 GB': () => measure(large), 'after 100 MB': () => measure(small) },
      );
  });
}
