// Drives the dashboard in a real terminal, as a user would.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { manySessions } from '../../support/crowds.js';
import { inboxOf, namesIn, newUser, selected } from '../../support/dashboard.js';
import { holdfast, sharedStack } from '../../support/fixtures.js';
import { makeToken, ownGateway, revoke } from '../../support/gateway.js';
import { agentsSetting, form, script, shell } from '../../support/scripted.js';
import { collect, eventOf, seen, textOf } from '../../support/sessions.js';
import { KEYS } from '../../support/user-window.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting(), NODE: 'desk' } });

const gone = (text) => (window) => !window.text.includes(text);
const running = async ({ client }) => collect(client.list({ lifecycle: 'running' }));

/** Waits until the dashboard has asked for the nodes `max` more times, which it does every few seconds. */
const polls = ({ owner }, max) =>
  collect(stack.raw.subscribe(`holdfast.cmd.${owner}.*.node.list`, { max }));

function ran(name) {
  const path = stack.scratch.path('user', name, 'ran');
  return existsSync(path) ? readFileSync(path, 'utf8') : '';
}

function directory(name) {
  const path = stack.scratch.path('user', name);
  mkdirSync(path);
  return path;
}

describe('the dashboard', () => {
  it('is what holdfast alone opens on a terminal, helps when empty, and starts a shell', async () => {
    const { stderr, stdout } = await holdfast(stack.scratch, []);
    expect(stdout + stderr).toContain('Usage: holdfast');
    expect((await holdfast(stack.scratch, ['dashboard'])).stderr).toContain('needs a terminal');

    const user = await newUser(stack);
    const window = user.window({ env: { CI: 'true', DEV: 'true' } });
    await window.run('holdfast', 'No sessions yet', 'Press c and Enter to start a shell');
    await window.press('c\tbad name\r', 'New terminal', /Invalid.*name/);
    await window.press(
      `${KEYS.clearLine}first\t${directory('project')}\recho $((6 * 7)) $PWD\r`,
      /42 .*project/,
    );
    expect(await running(user)).toMatchObject([{ name: 'first', rows: 24, cols: 80 }]);
    // A second session starts where the user was, and its end leads back to the dashboard.
    await window.press(`${KEYS.dashboard}cecho in $PWD; read x\r`, /in .*project/);
    await window.press('\r', 'has ended.', '2 sessions', '? help');
    await window.press('?', 'While attached', /Ctrl-Space +Open the dashboard/);
    await window.press('qq');
    expect(await window.ending()).toBe('0 restored');
  });

  it('lists what needs you first, previews in colour, and keeps the selection on its session', async () => {
    const user = await newUser(stack);
    const old = await user.sh(
      'old',
      `echo ready; until [ -e ask ]; do sleep 0.1; done; printf 'Sure? '; read x; sleep 999`,
    );
    const work = await user.shell('work');
    await work.exec(`cd ${directory('src')}`);
    await user.sh('pipes', 'echo ready; echo to stderr >&2; sleep 999', { pty: false });
    const window = user.window({ cols: 110 });
    await window.run('holdfast', selected('pipes'), 'to stderr');
    expect(namesIn(window)).toEqual(['pipes', 'work', 'old']);
    await window.press('j', selected('work'), /work +at a prompt +bash +\S*\/src +desk/);
    await work.write(`printf '\\033[31mcrim%s\\033[0m\\n' son\rsleep 777\r`);
    await window.shows('crimson', /work +running +.*sleep 777/);
    expect(window.cellOf('crimson').getFgColor()).toBe(1);
    expect(await work.refresh()).toMatchObject({ rows: 24, cols: 80 });

    writeFileSync(stack.scratch.path('user/ask'), '');
    await window.shows('1 needs you', /● old +needs input/);
    expect(namesIn(window)).toEqual(['old', 'pipes', 'work']);
    expect(window.text).toMatch(selected('work'));
    await old.delete();
    await window.shows(gone(' old '), selected('work'));

    await window.press('/777', '1 of 2 sessions');
    await window.press('x', 'Nothing matches');
    await window.press(`${KEYS.clearLine}PIP\r`, 'to stderr', 'PgUp scroll');
    await window.press(KEYS.escape, selected('pipes'));

    // While it polls, it writes nothing unless the screen changes, as an idle time may.
    await window.shows('│ to stderr', '? help');
    await polls(user, 1);
    const [text, written] = [window.text, window.raw.length];
    await polls(user, 1);
    expect(window.raw.length > written).toBe(window.text !== text);
  });

  it('restarts, renames, closes and deletes, each only when confirmed', async () => {
    const user = await newUser(stack);
    const cwd = directory('web');
    const argv = ['sh', '-c', `echo "it's $$ in $PWD, $1."; sleep 999`, '-', 'a  $b'];
    const first = await user.client.start({ name: 'web', argv, cwd, labels: { team: 'a' } });
    const window = user.window();
    await window.run('holdfast', selected('web'), ', a  $b.');
    // A confirmation that was typed ahead does not count.
    await window.press('xy', 'Close web?', 'y close');
    await window.press('n', gone('Close web?'));
    await window.press('r', 'Restart web?', 'y restart');
    expect((await first.refresh()).lifecycle).toBe('running');
    await window.press('y', 'Restarted web.', /^›. web +running/m);
    const second = await user.client.session('web');
    const { name, labels, command, node } = first.facts;
    expect(second.facts).toMatchObject({ name, labels, command, node, cwd, lifecycle: 'running' });
    expect((await first.refresh()).lifecycle).toBe('closed');
    await window.shows(`it's ${second.facts.pid} in`, ', a  $b.');

    await window.press(`,${KEYS.clearLine}site\r`, selected('site'));
    await window.press('x', 'y close');
    await window.press('y', /^›. site +closed/m);
    await window.press('x', 'Delete site?', 'y delete');
    await window.press('y', 'Deleted site.', selected('web'));
    expect(await collect(user.client.list())).toHaveLength(1);
  });

  it("keeps programs' titles, commands, directories and output as text, and honours NO_COLOR", async () => {
    const user = await newUser(stack);
    const attack = '\x1b]2;owned\x07\x1b[41m\x9b2J\u202e';
    const output = `printf '\\033]2;owned\\007\\033]52;c;eA==\\007\\033[?1000h\\033[32mgreen \\033[8msecret\\033[0m 日本語\\n'`;
    const cwd = directory(`d${attack}`);
    await user.sh(undefined, `: '${attack}'; ${output}; echo ready; sleep 999`, {
      title: `t${attack}`,
      cwd,
    });
    const window = user.window({ cols: 200, env: { NO_COLOR: '1' } });
    await window.run('holdfast', 'green', '日本語', 't\\x1b]2;owned\\x07', 'd\\x1b]2;owned');
    expect(window.text).not.toMatch(/green secret/);
    await window.press('r', 'y restart');
    await window.press('n\r', 'Ctrl-\\ detaches');
    const shown = window.raw.slice(0, window.raw.lastIndexOf('\x1b[?1049l'));
    for (const sequence of ['\x1b]2;owned', '\x1b]52', '\x1b[?1000h', '\x9b', '\u202e', '\x1b[3J'])
      expect(shown).not.toContain(sequence);
    // eslint-disable-next-line no-control-regex -- it matches colours
    expect(shown).not.toMatch(/\x1b\[(?:[\d;]*;)?(?:[349][0-8]|10[0-7])[;m]/);
  });
});

describe('answering in the dashboard', () => {
  it('shows all of an approval, and allows only what was read', async () => {
    const user = await newUser(stack);
    const long = `${'echo padding\n'.repeat(30)}echo the-end`;
    const steps = script(
      { say: 'I will clean up.' },
      shell('echo first'),
      shell('echo second'),
      shell(long),
      shell('echo last'),
      { say: 'All done.' },
    );
    const agent = await user.agent('fix', steps, { cwd: directory('fix') });
    const window = user.window();
    await window.run(
      'holdfast',
      /● fix +asks to use shell/,
      'I will clean up.',
      '● shell: echo first',
    );
    await window.press('ay', 'command: echo first', 'y allow');
    expect(ran('fix')).toBe('');

    // Someone else answers, and another request takes its place under the cursor.
    const [first] = (await agent.call('agent.actions', {})).actions;
    await agent.respond(first.actionId, 'deny');
    await window.shows('answered elsewhere', 'command: echo first');
    await window.press(`y${KEYS.interrupt}`, '● shell: echo second');
    expect(ran('fix')).toBe('');

    // The rules change while the request is open.
    await window.press('a', 'command: echo second', 'y allow');
    const { approvalRevision } = await agent.refresh();
    await agent.call('agent.setApproval', {
      approvalMode: 'auto-edit',
      expectedRevision: approvalRevision,
    });
    await window.shows('has changed since you opened it');
    await window.press(`y${KEYS.interrupt}`, gone('has changed'));
    expect(ran('fix')).toBe('');

    await window.press('a', 'command: echo second', 'y allow');
    await window.press('y', '● shell: echo padding');
    await window.press('a', 'read to the end');
    await window.press('yG', 'echo the-end', 'y allow');
    expect(ran('fix')).not.toContain('the-end');
    await window.press('y', '● shell: echo last');
    await window.press('a', 'y allow');
    await window.press('mnot that\r', 'All done.');
    expect(ran('fix')).toMatch(/second[^]*the-end/);
    expect(ran('fix')).not.toMatch(/first|last/);
    const { events } = await agent.call('session.events', {});
    expect(events.findLast(({ type }) => type === 'action_updated').data).toMatchObject({
      ...{ optionId: 'deny', message: 'not that', decidedBy: { kind: 'human' } },
    });
  });

  it('starts an agent, talks to it, answers its question, and restarts it with its rules', async () => {
    const user = await newUser(stack);
    const window = user.window();
    await window.run('holdfast', 'No sessions yet');
    await window.press(
      'Cscripted\thello there\tpal\r',
      '> hello there',
      /│ hello there/,
      'Enter send',
    );
    const question = script(
      form({ size: { type: 'string', title: 'Size', enum: ['small', 'large'] } }, ['size']),
    );
    await window.press(`\x1b[200~${question}\x1b[201~\r`, 'Tab answer');
    await window.press('queued one\r', '1 queued');
    await window.press('\t', '2. large', 'Enter send');
    await window.press('7\r', 'not one of the choices');
    await window.press('2\r', '"size":"large"', /│ queued one/, 'Enter send');
    await window.press(
      `${script({ say: 'waiting' }, { gate: 'never' })}\r`,
      '│ waiting',
      'cancel the turn',
    );
    await window.press(KEYS.interrupt, 'The turn was cancelled.');

    const permissionRules = { deny: ['Bash(rm:*)'] };
    const old = await user.client.agent('pal');
    await old.call('agent.setApproval', {
      approvalMode: 'auto-edit',
      permissionRules,
      expectedRevision: old.facts.approvalRevision,
    });
    await window.press(KEYS.escape, selected('pal'));
    await window.press('r', 'y restart');
    await window.press('y', 'Restarted pal.', 'No prompt yet.');
    expect(await user.client.call('agent.approval', { sessionId: 'pal' })).toMatchObject({
      approvalMode: 'auto-edit',
      permissionRules,
    });
  });

  it('answers programs, hides a password, and drops an answer whose question has changed', async () => {
    const user = await newUser(stack);
    const program = `printf 'Name? '; read a; printf 'Delete all? '; read b; stty -echo; printf 'Password: '; read c; stty echo; echo "got $a $b \${#c}."`;
    const session = await user.sh('setup', program);
    const window = user.window();
    await window.run('holdfast', /● setup +needs input/);
    await window.press('ayes', 'Answer setup', '> yes');
    await session.write('Ada\r');
    await eventOf(session, 'needs_input', 2);
    await window.press('\r', /question|waiting|asking/i, gone('Answer setup'));
    await session.call('terminal.lease', { action: 'acquire' });
    await window.press('ano\r', 'needs a password');
    await window.press('ahunter2', 'Password (hidden)');
    await window.press('\r', 'got Ada no 7.', /✓ setup/);
    expect(window.raw + (await textOf(session))).not.toContain('hunter');
  });

  it('marks a result as seen when the user opens it, dismisses it, or has looked and moved on', async () => {
    const user = await newUser(stack);
    for (const name of ['kept', 'dismissed', 'opened', 'looked'])
      await eventOf(await user.sh(name, `seq 100; echo ${name} failed; exit 3`), 'exited');
    const window = user.window();
    await window.run('holdfast', '4 need you', 'looked failed');
    await polls(user, 2);
    expect(await inboxOf(user.client)).toHaveLength(4);
    await window.press('j\r', 'opened failed', 'PgUp scroll');
    await window.press('g', /│ 1 +│/);
    await window.press('q/dismissed\td', '1 needs you');
    expect(await inboxOf(user.client)).toEqual(['kept failure']);
  });
});

describe("the dashboard's terminal", () => {
  it('follows the size of the window, down to a tiny one', async () => {
    const user = await newUser(stack);
    await user.sh('alpha', 'echo ready; sleep 999');
    const window = user.window({ rows: 30, cols: 120 });
    await window.run('holdfast', '│ ready');
    for (const [rows, cols] of [
      [24, 80],
      [14, 50],
      [40, 160],
    ]) {
      window.resize(rows, cols);
      await window.shows(
        ({ lines }) => lines[rows - 2] === `╰${'─'.repeat(cols - 2)}╯`,
        selected('alpha'),
        '│ ready',
        /help$/,
      );
    }
    window.resize(5, 24);
    await window.shows(({ lines }) => lines[4].endsWith('help'), selected('alpha'), gone('│'));
    window.resize(2, 5);
    await window.press('x', 'Esc');
    window.resize(24, 80);
    await window.shows('Close alpha?');
  });

  it('is restored however the dashboard ends, and while it is suspended', async () => {
    const user = await newUser(stack);
    const window = user.window();
    const crash = stack.scratch.path('crash.cjs');
    writeFileSync(crash, `process.on('SIGUSR2', () => { throw new Error('out of the blue'); });`);
    const endings = [
      [() => window.type(KEYS.interrupt), 0],
      [() => window.type(KEYS.detach), 0],
      [() => process.kill(window.pid, 'SIGTERM'), 143],
      [() => process.kill(window.pid, 'SIGHUP'), 129],
      [() => process.kill(window.pid, 'SIGUSR2'), 1],
    ];
    for (const [end, code] of endings) {
      await window.run(`NODE_OPTIONS='-r ${crash}' holdfast`, 'No sessions yet');
      expect(window.modes).toMatchObject({ screen: 'alternate', title: 'Holdfast' });
      end();
      expect(await window.ending()).toBe(`${code} restored`);
    }
    expect(window.history.join('\n')).toMatch(/run-1\n[^]*Error: out of the blue/);

    await window.run(`holdfast --owner ${user.owner}`, 'No sessions yet');
    for (const suspend of [
      () => window.type(KEYS.suspend),
      () => process.kill(window.pid, 'SIGTSTP'),
    ]) {
      suspend();
      expect(await window.ending()).toBe('148 restored');
      window.resize(20, window.terminal.cols - 10);
      await window.press(
        'fg\r',
        'No sessions yet',
        ({ lines, terminal }) => lines[18] === `╰${'─'.repeat(terminal.cols - 2)}╯`,
      );
    }
    await window.press('q');
    expect(await window.ending()).toBe('0 restored');
  });
});

describe('the dashboard through a gateway', () => {
  it('attaches, shows an outage, and recovers', async () => {
    const user = await newUser(stack);
    const gateway = await ownGateway(stack);
    const session = await user.shell('far');
    const token = await makeToken(stack, { owner: user.owner, as: 'human' });
    const window = user.window({ env: { HOLDFAST_URL: gateway.url, HOLDFAST_TOKEN: token } });
    await window.run('holdfast', selected('far'), 'far>');
    await window.press('\recho $((6 * 7))\r', /^42$/m);
    await window.press(KEYS.dashboard, '│ 42');

    await gateway.kill();
    await window.shows('Reconnecting', selected('far'));
    await user.sh('meanwhile', 'sleep 999');
    await session.exec('echo $((7 * 7))');
    await gateway.start(stack, { HOLDFAST_GATEWAY_PORT: new URL(gateway.url).port });
    await window.shows(gone('Reconnecting'), 'meanwhile', '│ 49');

    await revoke(stack, token);
    expect(await window.ending()).toBe('1 restored');
    expect(window.text).toMatch(/holdfast: .*token/);
  });

  it("only watches with a viewer's token", async () => {
    const user = await newUser(stack);
    const gateway = await ownGateway(stack);
    const session = await user.shell('far');
    const agent = await user.agent('fix', script(shell('echo first')), {
      cwd: directory('viewed'),
    });
    const token = await makeToken(stack, { owner: user.owner, role: 'viewer' });
    const window = user.window({
      rows: 30,
      env: { HOLDFAST_URL: gateway.url, HOLDFAST_TOKEN: token },
    });
    await window.run('holdfast', 'read-only', 'a read', '● shell: echo first');
    await window.press('a', 'command: echo first');
    await window.press('yqx', 'You can only watch here.');
    await window.press('j\rtyped\r', 'Watching far on desk');
    await session.exec('echo $((6 * 7))');
    await window.shows(/^42$/m);
    await window.press(KEYS.detach);
    expect(await window.ending()).toBe('0 restored');
    expect(await textOf(session)).not.toContain('typed');
    expect((await agent.refresh()).openActions).toBe(1);
  });
});

describe('the dashboard in trouble', () => {
  it('outlasts the supervisor, and delivers the keys that were typed while it was down', async () => {
    const user = await newUser(stack);
    const session = await user.shell('work');
    const window = user.window();
    await window.run('holdfast attach work', 'work>');
    await window.press(KEYS.dashboard, selected('work'));
    await stack.killSupervisor();
    await window.shows('Reconnecting', selected('work'));
    await window.press('\recho $((6 * 7))\r', () => window.modes.screen === 'normal');
    await window.press(KEYS.dashboard, selected('work'));
    await stack.startSupervisor();
    await window.shows(gone('Reconnecting'), '│ 42');
    await seen(session, '42\n');
  });

  it('scrolls and searches 2,000 sessions', { timeout: 400_000 }, async () => {
    const user = await newUser(stack);
    await user.shell('needle');
    await manySessions(user.client, 1999);
    const window = user.window();
    await window.run('holdfast', '2,000 sessions', selected('needle'));
    await window.press('G', 'row 2,000', selected('job \\d'));
    await window.press('k'.repeat(1000), 'row 1,000');
    await window.press('/job 1234', '1 of 2,000 sessions', selected('job 1234'));
    await eventOf(await user.sh('failing', 'exit 1'), 'exited');
    await window.press(KEYS.escape, '2,001 sessions', '1 needs you', selected('job 1234'));
    await window.press('/needle\recho $((6 * 7))\r', /^42$/m);
  });
});
