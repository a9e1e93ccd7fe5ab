// Benchmark: starting a session when the services are already running.
import { compare, medianTime, timeOf } from './figures.js';
import { CALLS, CONTROL, SIZE, Tmux, timeInShell } from './tmux.js';

const STARTS = 50;

/** The command has an argument, so tmux also runs it without a shell. */
const PROGRAM = ['sleep', '600'];

export async function start({ client, scratch }) {
  const [tmux, alone] = [new Tmux(scratch), new Tmux(scratch)];
  const command = `new-session -d -x ${SIZE.cols} -y ${SIZE.rows} ${PROGRAM.join(' ')}`;
  const inHoldfast = async () => {
    const sessions = [];
    const one = async () => sessions.push(await client.start({ argv: PROGRAM, ...SIZE }));
    const time = await medianTime(STARTS, () => timeOf(one));
    await Promise.all(sessions.map((session) => session.delete()));
    return time;
  };
  const withCleanup = (server, time) =>
    time.finally(() => server.call('kill-session', '-a', '-t', 'first'));
  try {
    for (const each of [tmux, alone]) await each.start('first', ...PROGRAM);
    const control = await tmux.control('first');
    await compare(
      { title: `Start a session, the median of ${STARTS}`, warmUps: 5 },
      {
        Holdfast: inHoldfast,
        [CALLS]: () => withCleanup(alone, timeInShell(STARTS, `${alone.line} ${command}`)),
        [CONTROL]: () =>
          withCleanup(
            tmux,
            medianTime(STARTS, () => timeOf(() => control.command(command))),
          ),
      },
    );
  } finally {
    await Promise.all([tmux.stop(), alone.stop()]);
  }
}
