// Switches between sessions while attached, in a real terminal.
import { describe, expect, it } from 'vitest';
import { inboxOf, newUser, selected } from '../../support/dashboard.js';
import { sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import { collect, eventOf, seen, textOf } from '../../support/sessions.js';
import { KEYS } from '../../support/user-window.js';

const stack = sharedStack({ settings: { NODE: 'desk' } });

const LAST = `${KEYS.dashboard}l`;
const goTo = (name) => `${KEYS.dashboard}/${name}\r`;

const hintGone = ({ lines }) => !lines.some((line) => line.includes('detaches'));

describeWith(['vim'], 'switching between vim and a shell', () => {
  it("shows each as it was, and leaks neither's modes", async () => {
    const user = await newUser(stack);
    const editor = await user.shell('editor');
    await editor.exec(
      `vim -u NONE -N -n -c 'set mouse=a ttymouse=sgr title titlestring=editing' notes`,
    );
    const plain = await user.sh('plain', 'echo ready; exec sh -i', { env: { PS1: 'plain> ' } });
    const window = user.window({ rows: 30, cols: 100 });
    await window.run(
      'holdfast attach editor',
      'In editor on desk | Ctrl-\\ detaches, Ctrl-Space opens the dashboard',
    );
    await window.press('ifirst line', /^first line$/m, hintGone);
    const inVim = {
      screen: 'alternate',
      mouseTrackingMode: 'drag',
      bracketedPasteMode: true,
      applicationCursorKeysMode: true,
      title: 'editing',
    };
    expect(window.modes).toMatchObject(inVim);

    await window.press(KEYS.dashboard, selected('editor'), '│ first line');
    expect(window.modes).toMatchObject({
      mouseTrackingMode: 'none',
      applicationCursorKeysMode: false,
      title: 'Holdfast',
    });
    await window.press('/plain\rstty size\r', /^30 100$/m);
    expect(window.modes).toEqual({ ...window.modesBefore, title: 'plain on desk' });
    await expect.poll(async () => (await editor.refresh()).rows).toBe(24);

    await window.press(`${LAST}, continued`, /^first line, continued$/m);
    expect(window.modes).toMatchObject(inVim);
    await window.press(KEYS.escape, ({ text }) => !text.includes('INSERT'));
    await window.press(`:wq\r`, 'editor>', () => window.modes.screen === 'normal');
    await window.press(`${LAST}cat notes\r`, '30 100', /^first line, continued$/m);
    await window.press(KEYS.detach);
    expect(await window.ending()).toBe('0 restored');
    expect(await plain.refresh()).toMatchObject({ rows: 24, lease: null });
  });
});

describe('the keys while attached', () => {
  it('sends every key to the session that it was typed for', async () => {
    const user = await newUser(stack);
    const [a, b] = [await user.recorder('aa'), await user.recorder('bb')];
    const window = user.window();
    await window.run('holdfast attach aa', 'ready');
    const rounds = Array.from({ length: 10 }, (_, round) => round);
    window.type(
      `start.${goTo('bb')}${rounds.map((n) => `b${n}.${LAST}a${n}.${LAST}`).join('')}end.`,
    );
    await seen(b, `${rounds.map((n) => `b${n}.`).join('')}end.`);
    await seen(a, `start.${rounds.map((n) => `a${n}.`).join('')}`);
    await window.shows('end.');
    expect(await textOf(a)).toMatch(/^ready\s+start\.(a\d\.){10}$/);
    expect(await textOf(b)).toMatch(/^ready\s+(b\d\.){10}end\.$/);
  });

  it('knows its keys in every encoding, sends them when doubled, and ignores them in a paste', async () => {
    const user = await newUser(stack);
    await user.recorder('keys');
    const window = user.window({ cols: 120 });
    await window.run('holdfast attach keys', 'ready');
    await window.press(
      `\x1b[200~1${KEYS.dashboard}2${KEYS.detach}3\x1b[201~`,
      '^[[200~1^@2^\\3^[[201~',
    );
    await window.press(`<${KEYS.dashboard}${KEYS.dashboard}>`, '<^@>');
    for (const [index, key] of ['\x1b[32;5u\x1b[32;5:3u', '\x1b[27;5;32~'].entries()) {
      await window.press(key, selected('keys'));
      // A paste is no command, and Enter is known in the kitty protocol too.
      await window.press(`\x1b[200~q\x1b[201~\x1b[13u${index}`, `>${'01'.slice(0, index + 1)}`);
    }
    await window.press('\x1b[92;133u');
    expect(await window.ending()).toBe('0 restored');
  });

  it('goes to each session that needs you in turn, with the keys from the settings', async () => {
    const user = await newUser(stack);
    await user.sh('home', 'echo ready; sleep 999');
    for (const name of ['one', 'two'])
      await eventOf(
        await user.sh(name, `printf '${name}? '; read x; echo "${name} got $x"; sleep 999`),
        'needs_input',
      );
    const env = {
      HOLDFAST_DASHBOARD_KEY: 'ctrl+g',
      HOLDFAST_NEXT_SESSION_KEY: 'alt+n',
      HOLDFAST_LAST_SESSION_KEY: 'f9',
    };
    const window = user.window({ env });
    await window.run('holdfast attach home', 'Ctrl-G opens the dashboard');
    await window.press('\x1bn', 'one?');
    await window.press('\x07nyes\r', 'two got yes');
    await window.press('\x1b[20~no\r', 'one got no');
    await expect.poll(() => inboxOf(user.client)).toEqual([]);
    await window.press('\x1bn', 'Nothing needs you.');
    await window.press(KEYS.detach);
    await window.run('HOLDFAST_NEXT_SESSION_KEY=F9 holdfast attach home', 'are both F9');
  });
});

describe('the window while attached', () => {
  it('gets each line of scrollback once, across switches and commands', async () => {
    const user = await newUser(stack);
    const [log] = [await user.shell('log'), await user.shell('other')];
    const print = (from, to) => log.exec(`seq -f line%g ${from} ${to}`);
    const lines = () => window.history.filter((line) => /^line\d+$/.test(line));
    const upTo = (count) => Array.from({ length: count }, (_, index) => `line${index + 1}`);
    await print(1, 100);
    const window = user.window({ rows: 20, cols: 90 });
    await window.run('holdfast attach log', 'line100', 'detaches');
    expect(window.modes).toMatchObject({ screen: 'normal', mouseTrackingMode: 'none' });
    // Output that comes while the hint is showing leaves no trace of it.
    await print(101, 130);
    await window.shows('line130', hintGone);
    expect(lines()).toEqual(upTo(130));
    expect(window.history.filter((line) => line.includes('detaches'))).toHaveLength(1);
    expect(window.history).toContain('outer$ holdfast attach log');

    await window.press(KEYS.dashboard, selected('log'));
    await window.press(KEYS.escape, 'In log on desk');
    await window.press(goTo('other'), 'other>', 'In other on desk');
    await expect.poll(async () => (await log.refresh()).rows).toBe(24);
    await print(131, 200);
    await window.press(LAST, 'line200', 'In log on desk');
    await window.press('\r', hintGone);
    expect(lines()).toEqual(upTo(200));

    await window.press(KEYS.detach);
    expect(await window.ending()).toBe('0 restored');
    await print(201, 260);
    await window.run('holdfast attach log', 'line260');
    await window.press('\r', hintGone);
    expect(lines()).toEqual(upTo(260));
    await window.press(KEYS.detach);
    await window.run('holdfast attach log --scrollback', 'line260', 'In log on desk');
    // Those texts were on the screen already, or come before the scrollback does.
    await expect.poll(() => lines().filter((line) => line === 'line1')).toHaveLength(2);
  });

  it("is cleared of a session's modes while suspended, and when a signal ends the command", async () => {
    const user = await newUser(stack);
    const modes = String.raw`\033[22;0t\033]2;theirs\007\033[?1049h\033[?1003h\033[?25l\033[?2004h\033[>1u\033[>4;2m\033[?45h\033[4h`;
    await user.sh('wild', `echo ready; read x; printf '${modes}full'; sleep 999`);
    const window = user.window();
    await window.run('holdfast attach wild', 'ready');
    await window.press('\r', 'full', hintGone);
    const wild = window.modes;
    expect(wild).toMatchObject({
      title: 'theirs',
      cursorHidden: true,
      reverseWraparoundMode: true,
    });
    process.kill(window.pid, 'SIGTSTP');
    expect(await window.ending()).toBe('148 restored');
    await window.press('fg\r', 'full', hintGone);
    expect(window.modes).toEqual(wild);
    process.kill(window.pid, 'SIGTERM');
    expect(await window.ending()).toBe('143 restored');
    for (const sequence of ['\x1b[>1u', '\x1b[>4;2m']) expect(window.raw).not.toContain(sequence);
  });
});

describe('attach --create', () => {
  it('starts one session for all who ask at once, and only for that exact name', async () => {
    const user = await newUser(stack);
    await user.sh('build-2', 'sleep 999');
    await eventOf(await user.sh('build', 'exit 1'), 'exited');
    const windows = [user.window(), user.window(), user.window()];
    const command = `holdfast attach build --create -- sh -c 'echo "pid $$."; sleep 999'`;
    await Promise.all(windows.map((window) => window.run(command, /pid \d+\./)));
    const sessions = await collect(user.client.list({ lifecycle: 'running' }));
    expect(sessions.map(({ name }) => name)).toEqual(['build', 'build-2']);
    for (const { text } of windows) expect(text).toContain(`pid ${sessions[0].pid}.`);
  });

  it('starts a shell in the current directory, and marks what the user sees there', async () => {
    const user = await newUser(stack);
    const window = user.window();
    await window.run('holdfast attach fresh -c', 'In fresh on desk');
    await window.press('echo "in $PWD."; exit 5\r', `in ${stack.scratch.user}.`);
    expect(await window.ending()).toBe('5 restored');
    expect(await inboxOf(user.client)).toEqual([]);
    await window.run('holdfast attach "a b" --create', 'holdfast: ');
    expect(await window.ending()).toBe('125 restored');
  });
});
