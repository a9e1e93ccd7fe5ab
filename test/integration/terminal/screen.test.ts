import { execFileSync } from 'node:child_process';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { emulate, everyFormat, throughCheckpoint } from '../../support/emulation.js';
import { ownStack, sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import { eventually } from '../../support/processes.js';
import { EXIT, failsWith, INPUT, match, onScreen, reached, seen } from '../../support/sessions.js';

const stack = sharedStack();

const SIZE = { rows: 24, cols: 80 };
const QUIET = { kind: 'quiet', durationMs: 300 };

const WIDE = Array.from(
  { length: 60 },
  (_, line) => `${line}\t漢字 한글 🙂 e\u0301 ｆｕｌｌ ${'界x'.repeat(line)}\n`,
).join('');

/** What tmux shows once the bytes have been printed in a pane of the same size. */
function tmuxScreen(name, bytes) {
  const [socket, file] = [
    stack.scratch.path(`${name}.socket`),
    stack.scratch.path(`${name}.bytes`),
  ];
  const tmux = (...args) =>
    String(
      execFileSync('tmux', ['-u', '-S', socket, '-f', '/dev/null', ...args], {
        env: stack.scratch.env,
      }),
    );
  writeFileSync(file, Buffer.concat([bytes, Buffer.from('\x1b]2;printed\x07')]));
  tmux(
    'new-session',
    '-d',
    '-x',
    '80',
    '-y',
    '24',
    `stty raw -echo; cat '${file}'; exec sleep 600`,
  );
  onTestFinished(() => tmux('kill-server'));
  return eventually(
    'tmux',
    () => tmux('display', '-p', '#T') === 'printed\n' && tmux('capture-pane', '-p').slice(0, -1),
  );
}

async function bytesOf(session, end) {
  return Buffer.from((await session.read({ format: 'raw', maxBytes: end })).data);
}

/** Each program's command, the keys to type, and some text that its screen must then show. */
const PROGRAMS = {
  vim: [
    "vim -u NONE -N -n -c 'syntax on | set number' wide.txt",
    ['\x06', '3jdd', 'Onew 漢 line\x1b', ':vsplit\r', '5\x05'],
    'new 漢 line',
  ],
  less: ['less wide.txt', [' ', 'kkk', '/한글\r', 'jj'], '漢字'],
  top: ['top -d 600', ['M', '1', 'c'], 'COMMAND'],
  wide: ['cat wide.txt; printf "\\033[3;5H漢\\033[5;79H字字"; read x', [], '字'],
};

describeWith(['tmux', 'vim', 'less', 'top'], 'the screen', () => {
  const STYLED = { format: 'cells', scrollback: 100 };
  /** What each program's screen showed before the restart, which the tests share. */
  const before = {};

  beforeAll(async () => {
    writeFileSync(`${stack.scratch.user}/wide.txt`, WIDE);
    for (const [name, [command, keys]] of Object.entries(PROGRAMS)) {
      const session = await stack.sh(command, { until: INPUT });
      for (const typed of keys) {
        await session.write({ text: typed, until: INPUT });
        // Each read advances the emulator, as it would for an agent.
        await session.screen();
      }
      await reached(session, QUIET);
      const screen = await session.screen();
      const { cursor } = session.facts;
      const bytes = await bytesOf(session, screen.offset);
      before[name] = { session, screen, cursor, bytes, styled: await session.screen(STYLED) };
    }
    await stack.restartSupervisor();
  });

  it.each(Object.keys(PROGRAMS))(
    "of %s matches tmux's, also after a restart and from a checkpoint at any byte",
    async (name) => {
      const { session, screen, cursor, bytes, styled } = before[name];
      expect(screen).toMatchObject({
        exact: true,
        offset: cursor,
        text: expect.stringContaining(PROGRAMS[name][2]),
      });
      expect(screen.text).toBe(await tmuxScreen(name, bytes));
      expect(await session.screen(STYLED)).toEqual(styled);

      const straight = await everyFormat(emulate(SIZE, bytes));
      const stride = Math.ceil(bytes.length / 150);
      for (let cut = 0; cut < bytes.length; cut += 1 + (cut % (2 * stride))) {
        expect(await everyFormat(throughCheckpoint(SIZE, bytes, cut))).toEqual(straight);
      }
    },
  );
});

describe('terminal.screen', () => {
  it('returns the cursor, modes, title and scrollback, and stops short of an unfinished sequence', async () => {
    const session = await stack.sh(
      `seq 30; printf '\\033]2;títle\\007\\033[?1;2004h\\033[?25l\\033[4 qready\\033[3'; read x`,
      { until: INPUT, rows: 5, cols: 20 },
    );
    const screen = await session.screen({ scrollback: 2 });
    expect(screen).toMatchObject({
      ...{ rows: 5, cols: 20, title: 'títle', exact: true, scrollback: 2 },
      text: '25\n26\n27\n28\n29\n30\nready',
      cursor: { row: 4, col: 5, visible: false, shape: 'underline' },
      modes: {
        applicationCursor: true,
        bracketedPaste: true,
        alternateScreen: false,
        mouse: 'none',
      },
      offset: session.facts.cursor - 3,
    });
    expect((await session.screen({ scrollback: 5000 })).scrollback).toBe(26);
  });

  it('applies each resize at its place in the output, no matter when the emulator is built', async () => {
    const script = 'while read x; do printf "%s\\033[999Cx\\n" "$x is a long line"; done';
    const [watched, unwatched] = [
      await stack.sh(script, { until: INPUT }),
      await stack.sh(script, { until: INPUT }),
    ];
    for (const session of [watched, unwatched]) {
      for (const [index, cols] of [10, 40, 12, 30].entries()) {
        await session.resize({ cols: cols + 1 });
        await session.resize({ cols, rows: 10 + index });
        await session.write({ text: `${index}\n`, until: match('x\n') });
        if (session === watched) await session.screen();
      }
    }
    const expected = await watched.screen({ scrollback: 50 });
    expect(expected).toMatchObject({
      rows: 13,
      cols: 30,
      text: expect.stringMatching(/\n3 is a long line {13}x\n/),
    });
    await stack.restartSupervisor();
    await unwatched.write({ eof: true, until: EXIT });
    expect(await unwatched.screen({ scrollback: 50 })).toEqual(expected);
  });

  it('stays exact through a checkpoint when earlier output is evicted, and ignores a damaged checkpoint', async () => {
    const small = await ownStack({ settings: { LIMITS_SESSION_OUTPUT: '64KiB' } });
    const session = await small.sh(
      `printf 'header\\033[2;24r\\033[24H'; while read x; do seq 4000; echo "end $x"; done`,
    );
    for (let round = 0; round < 6; round++)
      await session.write({ text: `${round}\n`, until: onScreen(`end ${round}`) });
    await reached(session, INPUT);
    const screen = await session.screen();
    expect([session.facts.retainedFrom > 0, screen.exact, screen.text.split('\n')[0]]).toEqual([
      true,
      true,
      'header',
    ]);
    await small.restartSupervisor();
    expect(await session.screen()).toEqual(screen);
    await small.killSupervisor();
    writeFileSync(`${small.directoryOf(session)}/screen`, 'damaged');
    await small.startSupervisor();
    expect(await session.screen()).toMatchObject({
      exact: false,
      text: expect.stringContaining('4000\nend 5'),
    });
  });

  it('restarts near the end of a flood, keeps its modes, and is not exact until it is cleared', async () => {
    const session = await stack.sh(
      `printf '\\033]2;kept\\007\\033[?1049;1003;2004h'; seq 1000000; echo ready; read x; printf '\\033[H\\033[2Jclear'; read x`,
    );
    const flooded = await session.screen();
    expect(flooded).toMatchObject({
      ...{ exact: false, title: 'kept', text: expect.stringContaining('999999\n1000000\nready') },
      modes: { alternateScreen: true, mouse: 'any', bracketedPaste: true },
    });
    await stack.killSupervisor();
    rmSync(`${stack.directoryOf(session)}/screen`, { force: true });
    await stack.startSupervisor();
    expect(await session.screen()).toEqual(flooded);
    await session.write({ enter: true, until: onScreen('clear') });
    expect((await session.screen()).exact).toBe(true);
  });

  it('is checkpointed and freed once its session has ended, and is the same afterwards', async () => {
    const session = await stack.sh('echo last words', { until: EXIT });
    const screen = await session.screen();
    await eventually('the checkpoint', () => existsSync(`${stack.directoryOf(session)}/screen`));
    expect(await session.screen()).toEqual(screen);
  });

  it('leaves out scrollback to fit a reply, and fails if the screen itself does not fit', async () => {
    const colours = `for i in $(seq 1100); do printf '${'\\033[31mx\\033[32my'.repeat(100)}\\n'; done`;
    const session = await stack.sh(colours, { cols: 200, until: EXIT });
    const { scrollback, cells } = await session.screen({ format: 'cells', scrollback: 1000 });
    expect([scrollback > 50 && scrollback < 1000, cells.length]).toEqual([true, scrollback + 24]);
    const tall = await stack.sh(colours, { cols: 200, rows: 1000, until: EXIT });
    await failsWith(
      tall.call('terminal.screen', { format: 'cells' }),
      'payload_too_large',
      'in pages',
    );
  });

  it('is unavailable with pipes, as are waits and monitors on it', async () => {
    const session = await stack.sh('cat', { pty: false });
    await failsWith(session.screen(), 'screen_unavailable');
    await failsWith(session.wait(onScreen('x')), 'screen_unavailable');
    await failsWith(
      stack.sh('cat', {
        pty: false,
        monitors: [{ condition: { kind: 'screen_matches', pattern: 'x' } }],
      }),
      'screen_unavailable',
    );
  });
});

describe('a wait for the screen', () => {
  it('sees text that cursor moves have assembled, and not text that was erased', async () => {
    const session = await stack.sh(
      `printf 'GONE\\r\\033[K\\033[5Cworld\\n'; echo ready; read x; printf '\\033[Hhello'; exit 3`,
    );
    expect(await session.wait(onScreen('GONE'), { timeoutMs: 0 })).toMatchObject({
      kind: 'timeout',
    });
    const until = [onScreen('GONE'), { kind: 'screen', pattern: '^hel+o\\w+$', regex: true }];
    expect((await session.write({ enter: true, until })).outcome).toMatchObject({
      kind: 'condition_met',
      index: 1,
      match: 'helloworld',
    });
    expect(await session.wait(onScreen('GONE'))).toEqual({ kind: 'exited', exitCode: 3 });
  });
});

describeWith(['python3'], "a program's queries", () => {
  /** A program that prints the queries when it gets a key, and then reports all its input up to a full stop. */
  const asker = (queries, delay = 0) =>
    stack.client.start({
      until: match('ready'),
      argv: [
        'python3',
        '-c',
        `import os, sys, time, tty
tty.setraw(0); os.write(1, b'ready'); os.read(0, 1); time.sleep(${delay}); os.write(1, sys.argv[1].encode() + b'asked'); got = b''
while not got.endswith(b'.'): got += os.read(0, 999); os.write(1, b'<%d>' % len(got))
print('got', got[:-1].hex(), 'end')`,
        queries,
      ],
    });

  async function answersTo(session) {
    await session.write('.');
    return String(Buffer.from((await seen(session, /got \w* end/)).match.split(' ')[1], 'hex'));
  }

  it('are answered in order, each for its own place in the output', async () => {
    const pairs = [
      ['\x1b[2;3H\x1b[6n', '\x1b[2;3R'],
      ['\x1b[c', '\x1b[?1;2c'],
      ['漢\x1b[?6n', '\x1b[?2;5R'],
      ['\x1b]11;?\x07', '\x1b]11;rgb:0000/0000/0000\x1b\\'],
      ['\x1b]4;196;?\x1b\\', '\x1b]4;196;rgb:ffff/0000/0000\x1b\\'],
      [
        '\x1b[?2004$p\x1b[?2004h\x1b[?2004$p\x1b[?9999$p',
        '\x1b[?2004;2$y\x1b[?2004;1$y\x1b[?9999;0$y',
      ],
      ['\x1b[?u\x1b]52;c;?\x07\x1b[21t', ''],
      ['\x1b[18t', '\x1b[8;24;80t'],
      ['\x1b[>q', '\x1bP>|Holdfast\x1b\\'],
      ['\x1b[999;999H\x1b[6n', '\x1b[24;80R'],
    ];
    const session = await asker(pairs.map(([query]) => query).join(''));
    const expected = pairs.map(([, answer]) => answer).join('');
    await session.write({ text: 'x', until: match(`<${expected.length}>`) });
    await stack.restartSupervisor();
    expect(await answersTo(session)).toBe(expected);
  });

  it('are not answered late, after an outage or a stall', async () => {
    const printed = (session) =>
      eventually('the query', () =>
        execFileSync('cat', [`${stack.directoryOf(session)}/stdout.0`]).includes('asked'),
      );
    const [duringOutage, duringStall] = [
      await asker('\x1b[6n\x1b[c', 0.5),
      await asker('\x1b[6n\x1b[c', 0.5),
    ];
    await duringOutage.write('x');
    await stack.killSupervisor();
    await printed(duringOutage);
    await stack.startSupervisor();
    await duringStall.write('x');
    stack.supervisor.kill('SIGSTOP');
    await printed(duringStall);
    // The time itself is what makes an answer late.
    await new Promise((resolve) => setTimeout(resolve, 2200));
    stack.supervisor.kill('SIGCONT');
    for (const session of [duringOutage, duringStall]) {
      await reached(session, onScreen('asked'));
      expect(await answersTo(session)).toBe('');
    }
  });
});
