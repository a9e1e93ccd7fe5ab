import { describe, expect, it } from 'vitest';
import { holdfast, sharedStack } from '../../support/fixtures.js';
import { eventually } from '../../support/processes.js';
import { LAST_FRAME, pulling } from '../../support/redrawing.js';
import { CLI } from '../../support/scratch.js';
import { EXIT, onScreen, reached } from '../../support/sessions.js';
import { IN_TURNS, printInTurns } from '../../support/two-streams.js';

const stack = sharedStack();

const remote = () => ['--nats', stack.nats.url, '--owner', 'me'];

function onPipe(...args) {
  const running = holdfast(stack.scratch, [...remote(), ...args]);
  let printed = '';
  running.child.stdout.on('data', (bytes) => (printed += bytes));
  const shows = (text) => eventually(JSON.stringify(text), () => printed.endsWith(text));
  return Object.assign(running, { shows });
}

async function onTerminal(...args) {
  const argv = [process.execPath, CLI, ...remote(), ...args];
  const terminal = await stack.client.start({ argv, cols: 30 });
  const shows = (text) => reached(terminal, onScreen(text));
  const lastScreen = async () => {
    await terminal.wait(EXIT);
    return (await terminal.screen()).text.trimEnd();
  };
  return { shows, lastScreen };
}

describe('logs -f', () => {
  it('shows an unfinished line, without repeating it when continued or garbling it when redrawn', async () => {
    const long = 'fetching a name that is wider than the window';
    const session = await stack.sh(
      `stty -echo; printf 'one\\nPassword: '; read x; printf 'ok\\n${long}'; read x; printf '\\r\\033[KAgain: '; read x; echo yes`,
    );
    const [pipe, terminal] = [
      onPipe('logs', '-f', session.id),
      await onTerminal('logs', '-f', session.id),
    ];
    for (const text of ['Password: ', 'window', 'Again: ']) {
      await Promise.all([pipe.shows(text), terminal.shows(text.trim())]);
      await session.write('\n');
    }
    expect((await pipe).stdout).toBe(`one\nPassword: ok\n${long}\nAgain: yes\n`);
    expect(await terminal.lastScreen()).toBe('one\nPassword: ok\nAgain: yes');
  });

  it("shows a busy program's unfinished lines on stdout and stderr", async () => {
    const session = await stack.sh(`printf 'Compiling...'; printf 'Name: ' >&2; exec sleep 600`, {
      pty: false,
    });
    const terminal = await onTerminal('logs', '-f', '--text', session.id);
    const pipe = onPipe('logs', '-f', '--text', session.id);
    await Promise.all([
      pipe.shows('Compiling...'),
      terminal.shows('Compiling...'),
      terminal.shows('Name:'),
    ]);
    await session.close();
    expect(await pipe).toMatchObject({ stdout: 'Compiling...', stderr: 'Name: ' });
    expect((await terminal.lastScreen()).match(/Compiling|Name/g).sort()).toEqual([
      'Compiling',
      'Name',
    ]);
  });

  it('prints only the last frame of a progress display, and its warning', async () => {
    const session = await stack.sh(
      `stty -echo; echo ready; read x; printf '\\033[?25l'; ${pulling(400)}`,
    );
    const [pipe, terminal] = [
      onPipe('logs', '-f', session.id),
      await onTerminal('logs', '-f', session.id),
    ];
    await Promise.all([pipe.shows('ready\n'), terminal.shows('ready')]);
    await session.write('\n');
    expect((await pipe).stdout).toBe(`ready\n${LAST_FRAME}`);
    expect(await terminal.lastScreen()).toBe(`ready\n${LAST_FRAME}`.trimEnd());
    expect((await onPipe('logs', session.id)).stdout).toBe(`ready\n${LAST_FRAME}`);
    expect((await onPipe('logs', '-n', '4', session.id)).stdout).toBe(LAST_FRAME);
  });

  it('redraws a display on a terminal while it runs', async () => {
    const draw = `printf '\\033[2A'; for x in a b; do printf '\\033[2K%s %s\\n' $x $(cat step); done`;
    const script = `stty -echo; printf '\\033[?25l\\n\\n'; echo 1 >step; until [ $(cat step)x = 3x ]; do ${draw}; sleep 0.02; done; ${draw}`;
    const session = await stack.sh(script);
    const terminal = await onTerminal('logs', '-f', session.id);
    for (const step of [1, 2]) {
      await terminal.shows(`b ${step}`);
      await stack.sh(`echo ${step + 1} >next; mv next step`, { until: EXIT });
    }
    expect(await terminal.lastScreen()).toBe('a 3\nb 3');
  });
});

describe('stdout and stderr', () => {
  it('keep their order in logs, with --follow and --tail too', async () => {
    const session = await stack.sh(IN_TURNS, { pty: false });
    await printInTurns(session, 'o1', 'e2', 'o3');
    const [pipe, terminal] = [
      onPipe('logs', '-f', '--stream', 'both', session.id),
      await onTerminal('logs', '-f', session.id),
    ];
    await pipe.shows('o3\n');
    await printInTurns(session, 'e4', 'o5', 'e6');
    await session.write({ eof: true });
    expect((await pipe).stdout).toBe('o1\ne2\no3\ne4\no5\ne6\n');
    expect(await terminal.lastScreen()).toBe('o1\ne2\no3\ne4\no5\ne6');
    expect(await (await onTerminal('logs', '--text', '-n', '3', session.id)).lastScreen()).toBe(
      'e4\no5\ne6',
    );
    expect(await onPipe('logs', '-n', '2', session.id)).toMatchObject({
      stdout: 'o3\no5\n',
      stderr: 'e4\ne6\n',
    });
  });

  it('keep their order in run, however far behind it falls', async () => {
    const argv = [process.execPath, CLI, ...remote(), 'run', '-n', 'turns', '-c', IN_TURNS];
    const relay = await stack.client.start({
      argv: ['sh', '-c', 'exec "$@" 2>&1', '-', ...argv],
      pty: false,
    });
    await relay.write({ text: 'o0\n', until: { kind: 'match', pattern: 'o0' } });
    const session = await stack.client.session('turns');
    await relay.signal('stop');
    await printInTurns(session, 'e1', 'o2', 'e3', 'o4');
    await relay.signal('continue');
    await relay.write({ eof: true, until: EXIT });
    expect((await relay.read()).text).toBe('o0\ne1\no2\ne3\no4\n');
  });
});
