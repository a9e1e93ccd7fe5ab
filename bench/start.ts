// Starting a session, on services that are up.
import { compare, medianTime, timeOf } from './figures.js';
import { CALLS, CONTROL, SIZE, Tmux, timeInShell } from './tmux.js';

const STARTS = 50;

/** With an argument, tmux too runs it without a shell. */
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
  const tidying = (server, time) =>
    time.finally(() => server.call('kill-session', '-a', '-t', 'first'));
  try {
    for (const each of [tmux, alone]) await each.start('first', ...PROGRAM);
    const control = await tmux.control('first');
    await compare(
      { title: `Start a session, the median of ${STARTS}`, warmUps: 5 },
      {
        Holdfast: inHoldfast,
        [CALLS]: () => tidying(alone, timeInShell(STARTS, `${alone.line} ${command}`)),
        [CONTROL]: () =>
          tidying(
            tmux,
            medianTime(STARTS, () => timeOf(() => control.command(command))),
          ),
      },
    );
  } finally {
    await Promise.all([tmux.stop(), alone.stop()]);
  }
}
