// Benchmark: the time from a program printing a pattern until a wait for it returns.
import { echoing } from './echo.js';
import { compare, medianTime } from './figures.js';
import { CALLS, CONTROL, SIZE, Tmux } from './tmux.js';

const WAITS = 500;

/** On each signal, prints the monotonic clock and then the pattern. */
const PRINTER = [
  process.execPath,
  '-e',
  `process.on('SIGUSR2', () => fs.writeSync(1, process.hrtime.bigint() + ' DONE\\n'));
  console.log('ready');
  setInterval(() => {}, 1e6);`,
];

const lastClock = (text) => BigInt([...text.matchAll(/(\d+) DONE/g)].at(-1)?.[1] ?? 0);

async function printerIn(tmux) {
  await (await tmux.start('printer', ...PRINTER)).shows('printer', 'ready');
  const pid = Number(await tmux.call('display-message', '-p', '#{pane_pid}'));
  return () => process.kill(pid, 'SIGUSR2');
}

export async function wait({ client, scratch }) {
  const until = (pattern) => ({ kind: 'match', pattern });
  const session = await client.start({ argv: PRINTER, ...SIZE, until: until('ready\n') });
  const { key, end } = await echoing(client);
  const [tmux, alone] = [new Tmux(scratch), new Tmux(scratch)];
  const since = (printedAt, now = process.hrtime.bigint()) => Number(now - printedAt) / 1e6;
  const inHoldfast = async () => {
    const { cursor } = await session.refresh();
    const waiting = session.wait(until('DONE\n'), { from: cursor });
    // A session handles calls in order, so the wait is registered once this returns.
    await session.refresh();
    process.kill(session.facts.pid, 'SIGUSR2');
    await waiting;
    const now = process.hrtime.bigint();
    return since(lastClock((await session.read({ cursor })).text), now);
  };
  try {
    const [print, printAlone] = [await printerIn(tmux), await printerIn(alone)];
    const control = await tmux.control('printer');
    const inControl = async () => {
      const matched = control.output.next('DONE');
      print();
      return since(lastClock(await matched));
    };
    // Busy-polls, starting right after the signal.
    const byCalls = async () => {
      const askedAt = process.hrtime.bigint();
      printAlone();
      for (;;) {
        const printedAt = lastClock(await alone.call('capture-pane', '-p'));
        if (printedAt > askedAt) return since(printedAt);
      }
    };
    await compare(
      { title: `From a pattern to the wait's return, the median of ${WAITS}` },
      {
        Holdfast: () => medianTime(WAITS, inHoldfast),
        'key to echo': () => medianTime(WAITS, key),
        [`${CALLS} from Node`]: () => medianTime(WAITS / 10, byCalls),
        [CONTROL]: () => medianTime(WAITS, inControl),
      },
    );
  } finally {
    await Promise.all([session.delete(), end(), tmux.stop(), alone.stop()]);
  }
}
