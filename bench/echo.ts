// Benchmark: echo latency, from the SDK's write until its output iterator yields the echo.
import { bareRelay, bareRequests } from './bare.js';
import { compare, medianTime, printRatio, timeOf } from './figures.js';
import { CALLS, CONTROL, SIZE, Tmux, timeInShell } from './tmux.js';

export const KEYS = 1000;

/** The program itself echoes, as a shell's line editor does. */
export const ECHOER = 'stty raw -echo; echo ready; exec cat';

/** `key` returns the latency of one echo. */
export async function echoing(client) {
  const session = await client.start({
    command: ECHOER,
    profile: 'clean',
    ...SIZE,
    until: { kind: 'match', pattern: 'ready\n' },
  });
  const output = session.output({ cursor: session.facts.cursor });
  const key = async () => {
    const echoed = output.next();
    const startedAt = performance.now();
    const written = session.write('k');
    const { value } = await echoed;
    const time = performance.now() - startedAt;
    if (Buffer.from(value.data).toString() !== 'k') throw new Error('The echo is not the key');
    await written;
    return time;
  };
  const end = async () => {
    await output.return();
    await session.delete();
  };
  return { key, end };
}

export async function echo({ client, natsUrl, scratch }) {
  const { key, end } = await echoing(client);
  const [bare, relay] = [await bareRequests(natsUrl), await bareRelay(natsUrl, ECHOER)];
  const [tmux, alone] = [new Tmux(scratch), new Tmux(scratch)];
  try {
    for (const each of [tmux, alone])
      await (await each.start('echo', ECHOER)).shows('echo', 'ready');
    const control = await tmux.control('echo');
    const controlKey = () =>
      timeOf(() => Promise.all([control.output.next('k'), control.command('send-keys k')]));
    const results = await compare(
      { title: `Key to echo, the median of ${KEYS}`, warmUps: 3 },
      {
        Holdfast: () => medianTime(KEYS, key),
        'bare NATS request': () => medianTime(KEYS, bare.request),
        'bare relay': () => medianTime(KEYS, relay.key),
        [CALLS]: () =>
          timeInShell(KEYS / 10, `${alone.line} send-keys k; ${alone.line} capture-pane -p`),
        [CONTROL]: () => medianTime(KEYS, controlKey),
      },
    );
    printRatio(results, 'bare relay', 'bare NATS request');
  } finally {
    await Promise.all([bare.end(), relay.end(), end(), tmux.stop(), alone.stop()]);
  }
}
