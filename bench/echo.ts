// Key to echo: from the SDK's write until its output iterator has the echo.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { openConnection } from '../src/bus/connection.js';
import { endProcess } from '../test/support/nats-server.js';
import { compare, medianTime, timeOf } from './figures.js';
import { CALLS, CONTROL, SIZE, Tmux, timeInShell } from './tmux.js';

export const KEYS = 1000;

/** The program itself echoes, as a shell's line editor does. */
export const ECHOER = 'stty raw -echo; echo ready; exec cat';

/** `key` gives the time of one echo. */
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

/** `request` gives the time of one request to another process. */
export async function bareRequests(natsUrl) {
  const responder = fork(new URL('./responder.ts', import.meta.url), {
    env: { ...process.env, NATS_URL: natsUrl },
  });
  const [nats] = await Promise.all([openConnection(natsUrl, {}), once(responder, 'message')]);
  const request = () => timeOf(() => nats.request('bench.echo', 'k'));
  return { request, end: () => Promise.all([nats.close(), endProcess(responder)]) };
}

export async function echo({ client, natsUrl, scratch }) {
  const { key, end } = await echoing(client);
  const bare = await bareRequests(natsUrl);
  const [tmux, alone] = [new Tmux(scratch), new Tmux(scratch)];
  try {
    for (const each of [tmux, alone])
      await (await each.start('echo', ECHOER)).shows('echo', 'ready');
    const control = await tmux.control('echo');
    const controlKey = () =>
      timeOf(() => Promise.all([control.output.next('k'), control.command('send-keys k')]));
    await compare(
      { title: `Key to echo, the median of ${KEYS}`, warmUps: 3 },
      {
        Holdfast: () => medianTime(KEYS, key),
        'bare NATS request': () => medianTime(KEYS, bare.request),
        [CALLS]: () =>
          timeInShell(KEYS / 10, `${alone.line} send-keys k; ${alone.line} capture-pane -p`),
        [CONTROL]: () => medianTime(KEYS, controlKey),
      },
    );
  } finally {
    await Promise.all([bare.end(), end(), tmux.stop(), alone.stop()]);
  }
}
