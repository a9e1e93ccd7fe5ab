// One node with many entries, each of which has its own path on one receiver.
import { spawn } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { freePort } from '../../../src/local/private-nats.js';
import { findProgram } from '../../../src/system/find-program.js';
import { agentsSetting, asked, form, newAgent, ran, script, shell } from '../../support/agents.js';
import { holdfast } from '../../support/fixtures.js';
import { Gateway, makeToken } from '../../support/gateway.js';
import { endProcess } from '../../support/nats-server.js';
import { describeWith } from '../../support/needs.js';
import { eventually } from '../../support/processes.js';
import { Receiver, SECRET } from '../../support/receiver.js';
import { eventOf } from '../../support/sessions.js';
import { Stack } from '../../support/stack.js';

const HUMAN = { kind: 'human', id: 'sam' };
const NTFY_TOKEN = `tk_${'hunter2'.padEnd(29, '0')}`;
/** The bcrypt hash of a password that no test uses. */
const NTFY_USER = `sam:$2a$10$${'a'.repeat(53)}:admin`;

const [receiver, gateway] = [new Receiver(), new Gateway()];
let stack, ntfyUrl, ntfyServer;

async function startNtfy() {
  writeFileSync(stack.scratch.path('ntfy.yml'), '');
  const flags = {
    config: stack.scratch.path('ntfy.yml'),
    'listen-http': new URL(ntfyUrl).host,
    'auth-file': stack.scratch.path('ntfy.db'),
    'auth-default-access': 'read-only',
    'auth-users': NTFY_USER,
    'auth-tokens': `sam:${NTFY_TOKEN}`,
    'visitor-request-limit-burst': 10_000,
  };
  const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
  ntfyServer = spawn('ntfy', ['serve', ...args], { stdio: 'ignore' });
  await eventually('ntfy', () => fetch(`${ntfyUrl}/v1/health`).catch(() => {}));
}

beforeAll(async () => {
  await receiver.start();
  receiver.reply = ({ path, json }) => {
    if (path === '/hunter2-hangs') return json.data.kind === 'test' ? 401 : undefined;
    return path === '/picky' && json.data.session?.name === 'poison' ? 400 : 204;
  };
  ntfyUrl = `http://127.0.0.1:${await freePort()}`;
  stack = new Stack({ settings: { SUPERVISOR_SHARDS: 1, AGENTS: agentsSetting() } });
  const everything = { details: true, buttons: true };
  const record = 'printf "%s\\n" "$1" "$2" >>commands.log';
  stack.scratch.env.HOLDFAST_NOTIFY = JSON.stringify([
    receiver.entry('hunter2-hangs', { name: 'hangs' }),
    receiver.entry('plain', { afterTyping: '1h' }),
    receiver.entry('rich', everything),
    receiver.entry('default', { delay: undefined, labels: { test: 'delay' } }),
    receiver.entry('chosen', { events: ['failure'], labels: { team: 'a' } }),
    receiver.entry('picky', { labels: { test: 'poison' } }),
    receiver.entry('yours', { owner: 'you', ...everything }),
    { owner: 'me', name: 'log', command: ['sh', '-c', record, 'sh'], delay: '0s' },
    {
      ...{ owner: 'me', name: 'phone', ntfy: `${ntfyUrl}/hunter2`, token: NTFY_TOKEN },
      ...{ labels: { test: 'ntfy' }, delay: '0s', ...everything },
    },
  ]);
  if (findProgram('ntfy', process.env.PATH)) await startNtfy();
  await stack.start();
  await gateway.start(stack);
});

afterAll(async () => {
  await Promise.all([gateway.stop(), receiver.stop(), endProcess(ntfyServer)]);
  await stack.stop();
  expect(stack.log).not.toMatch(/"level":"error"|a child ended|Warning/);
  expect(stack.log + gateway.log).not.toMatch(/hunter2|whsec_|hfa_/);
});

/** Notifications keep their order, so once this one has come, no earlier one is still to come. */
async function flush(name, params) {
  await receiver.next(name, await stack.sh('exit 1', params));
}

async function askedToRun(command, params) {
  const agent = await newAgent(stack, params);
  const turnId = await agent.prompt(script(shell(command)));
  return { agent, action: await asked(agent, turnId) };
}

const press = async ({ url, body }, headers) =>
  (await fetch(url, { method: 'POST', body, headers })).status;

describe('a notification', () => {
  it('is sent for an approval, a question, a finished turn, input and a failure, while another receiver hangs', async () => {
    const agent = await newAgent(stack, { name: 'helper' });
    await agent.prompt(script(shell('make'), form({ colour: { type: 'string' } })));
    const [asking, failing] = [await stack.sh('read -r name'), await stack.sh('exit 3')];
    for (const kind of ['approval', 'question']) {
      const { actionId } = await receiver.next('plain', agent, kind);
      await agent.call('agent.respond', { actionId, optionId: 'deny' });
    }
    await receiver.next('plain', agent, 'finished');
    expect(receiver.about('plain', agent).map(({ title }) => title)).toEqual([
      'helper: Asks to use shell',
      'helper: Has a question',
      'helper: Done',
    ]);
    expect(await receiver.next('plain', asking)).toMatchObject({ kind: 'input' });
    expect(await receiver.next('plain', failing)).toMatchObject({ kind: 'failure', exitCode: 3 });
    expect(receiver.requests.some(({ path }) => path === '/hunter2-hangs')).toBe(true);
  });

  it('has a title and a link, and details only where the entry asks for them', async () => {
    const { agent } = await askedToRun('deploy private-input', { title: 'private-title' });
    const asking = await stack.sh('printf "private-output? "; read -r answer');
    const plain = [await receiver.next('plain', agent), await receiver.next('plain', asking)];
    expect(JSON.stringify(plain)).not.toMatch(/private|hf_|hfa_/);
    const [title, link] = [
      `${agent.id.slice(0, 14)}: Asks to use shell`,
      `${gateway.url}/#/sessions/${agent.id}`,
    ];
    expect(plain[0]).toMatchObject({ title, link });
    expect(await receiver.next('rich', agent)).toMatchObject({
      id: plain[0].id,
      title: 'private-title: Asks to use shell',
      detail: 'deploy private-input',
    });
    expect((await receiver.next('rich', asking)).detail).toBe('private-output?');
    await expect
      .poll(() => readFileSync(`${stack.scratch.user}/commands.log`, 'utf8'))
      .toContain(`${title}\n${link}\n`);
  });

  it('is not sent for an approval that is answered within a few seconds', async () => {
    const labels = { test: 'delay' };
    const { agent, action } = await askedToRun('make', { labels });
    await agent.call('agent.respond', { actionId: action.actionId, optionId: 'allow' });
    await receiver.next('default', agent, 'finished');
    expect(receiver.about('default', agent).map(({ kind }) => kind)).toEqual(['finished']);
  });

  it("is held back by a person's typing, but not by an agent's", async () => {
    const [typed, written] = [await stack.shell('sh'), await stack.shell('sh')];
    const text = 'exit 4\n';
    await typed.call('terminal.write', { text, caller: HUMAN });
    await eventOf(typed, 'exited');
    await written.call('terminal.write', { text });
    await receiver.next('plain', written, 'failure');
    expect(receiver.about('plain', typed)).toEqual([]);
    const { items } = await stack.client.call('inbox.list', { kinds: ['failure'] });
    expect(items.map(({ session }) => session.sessionId)).toContain(typed.id);
  });

  it('goes only to entries that choose its event and its labels', async () => {
    const others = [
      await stack.sh('exit 0', { labels: { team: 'a' } }),
      await stack.sh('exit 1', { labels: { team: 'b' } }),
    ];
    for (const session of others) await receiver.next('plain', session);
    await flush('chosen', { labels: { team: 'a' } });
    expect(receiver.accepted('chosen')).toMatchObject([
      { session: { labels: { team: 'a' } }, kind: 'failure' },
    ]);
  });

  it("never reaches another owner's receiver", async () => {
    const you = await stack.connect({ owner: 'you' });
    await flush('plain');
    const yours = await you.start({ argv: ['false'], cwd: stack.scratch.user });
    await receiver.next('yours', yours);
    await flush('plain');
    expect(receiver.accepted('yours')).toMatchObject([
      { owner: 'you', session: { sessionId: yours.id } },
    ]);
    const elsewhere = receiver.requests.filter(({ path }) => path !== '/yours');
    expect(JSON.stringify(elsewhere)).not.toContain(yours.id);
  });

  it('that the receiver rejects does not block the next', async () => {
    const labels = { test: 'poison' };
    await stack.sh('exit 1', { name: 'poison', labels });
    await eventually('a rejection', () => receiver.requests.some(({ status }) => status === 400));
    await flush('picky', { labels });
  });
});

describe('a button', () => {
  it('answers its own approval, once, and is good for nothing else', async () => {
    const [first, second] = [await askedToRun('first'), await askedToRun('second')];
    const [approve, deny] = (await receiver.next('rich', first.agent)).buttons;
    const { token } = JSON.parse(approve.body);
    expect((await gateway.post(token, 'session.list')).status).toBe(401);
    expect((await fetch(`${approve.url}?token=${token}`)).status).toBe(401);
    expect(
      (await gateway.fetch('/login', '', { method: 'POST', body: `{"code":"${token}"}` })).status,
    ).toBe(401);
    expect(await press({ ...approve, body: deny.body.replace('.deny.', '.allow.') })).toBe(401);
    expect(await press({ ...approve, body: '{}' })).toBe(400);
    expect((await first.agent.refresh()).openActions).toBe(1);

    expect(await press(approve)).toBe(200);
    await expect.poll(() => ran(first.agent)).toMatchObject([{ command: 'first' }]);
    expect([await press(approve), await press(deny)]).toEqual([409, 409]);
    expect((await second.agent.refresh()).openActions).toBe(1);

    const [, denySecond] = (await receiver.next('rich', second.agent)).buttons;
    expect(await press(denySecond)).toBe(200);
    expect(await eventOf(second.agent, 'action_updated', 2)).toMatchObject({
      optionId: 'deny',
      decidedBy: { kind: 'human', id: 'notification' },
    });
    expect(ran(second.agent)).toEqual([]);
  });
});

describeWith(['ntfy'], 'a real ntfy server', () => {
  it("shows the text as it is, with buttons that work from ntfy's web app", async () => {
    const [title, command] = ['=?UTF-8?B?aGk=?= \u{1f680}', 'echo "a, b; *c*" \\n {{.x}}'];
    const { agent } = await askedToRun(command, { title, labels: { test: 'ntfy' } });
    const message = await eventually('the message', async () => {
      const [line] = (await (await fetch(`${ntfyUrl}/hunter2/json?poll=1`)).text()).split('\n');
      return line && JSON.parse(line);
    });
    const link = `${gateway.url}/#/sessions/${agent.id}`;
    expect(message.title.replaceAll('\u200b', '')).toBe(`${title}: Asks to use shell`);
    expect(message).toMatchObject({
      ...{ message: `${command}\n${link}`, click: link, priority: 4 },
      sequence_id: (await receiver.next('plain', agent)).id,
      actions: ['Approve', 'Deny'].map((label) => ({ label, action: 'http', method: 'POST' })),
    });
    const [{ url, method, body }] = message.actions;
    const response = await fetch(url, { method, body, headers: { origin: ntfyUrl } });
    expect([response.status, response.headers.get('access-control-allow-origin')]).toEqual([
      200,
      '*',
    ]);
    await expect.poll(() => ran(agent)).toMatchObject([{ command }]);
  });
});

describe('the command line', () => {
  const run = (args, env) => holdfast(stack.scratch, [...args, '--nats', stack.nats.url], { env });

  it('tries every entry, and exits with 1 if one fails', async () => {
    const { status, stdout, stderr } = await run(['notify', 'test']);
    expect(status).toBe(1);
    expect(stdout).toMatch(/^hangs +me +webhook 127\S+ +\S+ +failed: the receiver replied 401/m);
    expect(stdout).toMatch(/^2 +me +webhook .* delivered$/m);
    expect(stdout).toMatch(/^log +me +command sh .* delivered$/m);
    expect(stderr).toContain(`Links lead to ${gateway.url}/`);
    expect(stdout + stderr).not.toMatch(/hunter2|whsec_/);
    expect(receiver.accepted('yours').at(-1)).toMatchObject({ kind: 'test', owner: 'you' });
    expect((await run(['notify', 'test', 'log'])).status).toBe(0);
  });

  it('says when the services have not loaded an entry', async () => {
    const HOLDFAST_NOTIFY = JSON.stringify([receiver.entry('new')]);
    const { status, stderr } = await run(['notify', 'test', 'log'], { HOLDFAST_NOTIFY });
    expect([status, stderr]).toEqual([1, expect.stringContaining('do not run the notify entry 1')]);
  });

  it('shows a failing entry in doctor, the list, the metrics and the log', async () => {
    await flush('plain');
    await expect.poll(() => stack.log).toMatch(/"entry":"hangs".*did not reply within 10 s/);
    const [doctor, list] = [await run(['doctor']), await run(['notify', 'ls'])];
    expect(doctor.stdout).toMatch(/^problem +notifications +Entry hangs .* did not reply/m);
    expect(list.stdout).toMatch(/^hangs .* failing: the receiver did not reply/m);
    expect(doctor.stdout + list.stdout).not.toMatch(/hunter2|whsec_/);
    const token = await makeToken(stack, { role: 'viewer' });
    await expect
      .poll(() => gateway.metric(token, 'supervisor_failing_notify_entries').catch(() => 0))
      .toBeGreaterThan(0);
    expect((await gateway.post(token, 'notify.list')).status).toBe(403);
    expect(JSON.stringify(await stack.client.call('notify.list'))).not.toContain(SECRET);
  });
});
