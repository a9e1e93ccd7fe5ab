// Benchmark: reading a full screen that has changed since the last read.
import { ECHOER } from './echo.js';
import { compare, medianTime, timeOf } from './figures.js';
import { CALLS, CONTROL, SIZE, Tmux, timeInShell } from './tmux.js';

const READS = 200;
const FULL = `yes 'the quick brown fox jumps over the lazy dog, and then it does so once again' | head -n 50; ${ECHOER}`;

export async function screen({ client, scratch }) {
  const until = (pattern) => ({ kind: 'match', pattern });
  const session = await client.start({
    command: FULL,
    profile: 'clean',
    ...SIZE,
    until: until('ready\n'),
  });
  const [tmux, alone] = [new Tmux(scratch), new Tmux(scratch)];
  try {
    for (const each of [tmux, alone]) await (await each.start('full', FULL)).shows('full', 'ready');
    const control = await tmux.control('full');
    const inHoldfast = async () => {
      await session.write({ text: 'k', until: until('k') });
      return timeOf(() => session.screen());
    };
    const inControl = async () => {
      await Promise.all([control.output.next('k'), control.command('send-keys k')]);
      return timeOf(() => control.command('capture-pane -p'));
    };
    await compare(
      { title: `Read the screen, the median of ${READS}`, warmUps: 5 },
      {
        Holdfast: () => medianTime(READS, inHoldfast),
        [CALLS]: () =>
          timeInShell(READS, `${alone.line} capture-pane -p`, {
            after: `${alone.line} send-keys k`,
          }),
        [CONTROL]: () => medianTime(READS, inControl),
      },
    );
  } finally {
    await Promise.all([session.delete(), tmux.stop(), alone.stop()]);
  }
}
