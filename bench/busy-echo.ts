// Benchmark: tail latency of echo while four other sessions flood output.
import { setTimeout as sleep } from 'node:timers/promises';
import { bareRelay } from './bare.js';
import { ECHOER, echoing } from './echo.js';
import { compare, percentile, printRatio, sample, timeOf } from './figures.js';
import { CONTROL, SIZE, Tmux } from './tmux.js';

const KEYS = 300;
const FLOODS = ['a', 'b', 'c', 'd'];
const FLOOD = ['yes', 'the quick brown fox '.repeat(4).slice(0, 79)];

/** Keys are spaced out, or most would land in the same lull as the previous key. */
const PACE_MS = 5;

async function slowest(key) {
  await sleep(500);
  return percentile(await sample(KEYS, () => sleep(PACE_MS).then(key)), 0.99);
}

export async function busyEcho({ client, natsUrl, scratch }) {
  const { key, end } = await echoing(client);
  const relay = await bareRelay(natsUrl, ECHOER);
  const tmux = new Tmux(scratch);
  const inHoldfast = async (press) => {
    const floods = await Promise.all(FLOODS.map(() => client.start({ argv: FLOOD, ...SIZE })));
    return slowest(press).finally(() => Promise.all(floods.map((each) => each.delete())));
  };
  const inTmux = async (tmuxKey) => {
    for (const name of FLOODS) await tmux.start(name, ...FLOOD);
    const result = await slowest(() => timeOf(tmuxKey));
    for (const name of FLOODS) await tmux.call('kill-session', '-t', `=${name}`);
    return result;
  };
  try {
    for (const name of ['person', 'script'])
      await (await tmux.start(name, ECHOER)).shows(name, 'ready');
    const [person, script] = [await tmux.attach('person'), await tmux.control('script')];
    const title = `Key to echo beside four floods that nobody reads, the 99th percentile of ${KEYS}`;
    const results = await compare(
      { title, digits: 2, rounds: 7, warmUps: 1 },
      {
        Holdfast: () => inHoldfast(key),
        'bare relay': () => inHoldfast(relay.key),
        'tmux, an attached client': () =>
          inTmux(() => Promise.all([person.output.next('k'), person.type('k')])),
        [CONTROL]: () =>
          inTmux(() => Promise.all([script.output.next('k'), script.command('send-keys k')])),
      },
    );
    printRatio(results, 'bare relay', 'tmux, an attached client');
  } finally {
    await Promise.all([end(), relay.end(), tmux.stop()]);
  }
}
