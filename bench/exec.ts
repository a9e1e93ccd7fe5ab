// Benchmark: a command's round trip, from the call until its exit code and output are returned.
import { compare, medianTime, timeOf } from './figures.js';
import { CALLS, CONTROL, SIZE, Tmux, timeInShell } from './tmux.js';

const COMMANDS = 200;
const BASH = "PS1='ready>' bash --noprofile --norc";

export async function exec({ client, scratch }) {
  const shell = await client.start({ shell: 'bash', profile: 'clean', ...SIZE });
  const inHoldfast = async () => {
    if ((await shell.exec('true')).exitCode !== 0) throw new Error('The command failed');
  };
  const [tmux, alone] = [new Tmux(scratch), new Tmux(scratch)];
  try {
    for (const each of [tmux, alone])
      await (await each.start('bash', BASH)).shows('bash', 'ready>');
    const control = await tmux.control('bash');
    const inControl = async () => {
      await Promise.all([control.output.next('ready>'), control.command('send-keys true Enter')]);
      await control.command('capture-pane -p');
    };
    await compare(
      { title: `Exec of true, the median of ${COMMANDS}`, warmUps: 5 },
      {
        Holdfast: () => medianTime(COMMANDS, () => timeOf(inHoldfast)),
        // A lower bound for a script: it neither waits for the command nor reads the exit code.
        [CALLS]: () =>
          timeInShell(
            COMMANDS,
            `${alone.line} send-keys true Enter; ${alone.line} capture-pane -p`,
          ),
        [CONTROL]: () => medianTime(COMMANDS, () => timeOf(inControl)),
      },
    );
  } finally {
    await Promise.all([tmux.stop(), alone.stop(), shell.delete()]);
  }
}
