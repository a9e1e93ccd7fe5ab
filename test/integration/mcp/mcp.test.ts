// The MCP tools end to end, over stdio.
import { mkdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { LocalServices } from '../../../src/local/local-services.js';
import { freePort } from '../../../src/local/private-nats.js';
import { holdfast, ownScratch } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import { mcpClient } from '../../support/mcp-client.js';
import { kill } from '../../support/processes.js';
import { ROOT } from '../../support/scratch.js';
import { agentsSetting, script, shell } from '../../support/scripted.js';
import { match, numbers } from '../../support/sessions.js';
import { sharedProjects } from './projects.js';

const { cli, newProject } = sharedProjects({
  http: false,
  settings: { AGENTS: agentsSetting() },
});

describeWith(
  ['git', 'python3', 'vim'],
  'an agent with only the MCP tools, and no service started',
  () => {
    it('completes a realistic workflow, and keeps its shell after the server and the services are killed', async () => {
      const scratch = ownScratch();
      const { call, pid } = await mcpClient(scratch);
      expect(new LocalServices({ home: scratch.home }).status().natsUrl).toBeUndefined();

      const made = await call('exec', {
        command:
          'mkdir app && cd app && git init -q && kept=42 && git rev-parse --is-inside-work-tree',
      });
      expect(made).toMatchObject({
        started: true,
        exitCode: 0,
        output: 'true\n',
        cwd: `${scratch.user}/app`,
      });
      expect(made.text).toMatch(/^\[started the shell "main"\]\ntrue\n\[exit code 0 /);

      const test =
        "cat > test_sum.py <<'END'\nimport unittest\nclass Sum(unittest.TestCase):\n    def test(self): self.assertEqual(1 + 1, 3)\nEND\npython3 -B -m unittest";
      expect(await call('exec', { command: test })).toMatchObject({
        started: false,
        exitCode: 1,
        output: expect.stringContaining('2 != 3'),
      });

      const port = await freePort();
      await call('start', {
        session: 'web',
        command: `read x; exec python3 -m http.server --bind 127.0.0.1 ${port}`,
        cwd: 'app',
      });
      await call('monitor', { session: 'web', condition: { kind: 'tcp_ready', port } });
      expect(await call('wait', { session: 'web', timeoutMs: 300 })).toMatchObject({
        timedOut: true,
      });
      const woken = call('wait', { sessions: ['web'] });
      await call('send', { session: 'web', enter: true, timeoutMs: 0 });
      expect(await woken).toMatchObject({
        timedOut: false,
        sessions: [{ session: 'web', events: [{ reason: 'matched' }] }],
      });
      expect(await (await fetch(`http://127.0.0.1:${port}/`)).text()).toContain('test_sum.py');

      expect(await call('exec', { command: 'vim -u NONE -N test_sum.py' })).toMatchObject({
        status: 'needs_input',
        screen: expect.stringContaining('1 + 1, 3'),
      });
      expect((await call('send', { text: ':%s/3/2/' })).screen).toContain('1 + 1, 2');
      await call('send', { text: 'Go# fixed', keys: ['escape'] });
      expect((await call('screen')).screen).toContain('\n# fixed\n');
      expect(await call('send', { text: ':wq' })).toMatchObject({
        state: 'prompt',
        finished: { exitCode: 0 },
      });
      expect(await call('exec', { command: 'python3 -B -m unittest' })).toMatchObject({
        exitCode: 0,
      });

      const login = `python3 -c 'import getpass; name = input("Name? "); print(name, len(getpass.getpass()))'`;
      expect(await call('exec', { command: login })).toMatchObject({
        status: 'needs_input',
        output: 'Name? ',
      });
      expect(await call('send', { text: 'robot' })).toMatchObject({
        state: 'needs_input',
        secret: true,
        output: 'robot\nPassword: ',
      });
      const answered = await call('send', { text: 'hunter2', secret: true });
      expect(answered).toMatchObject({
        output: expect.stringContaining('robot 7\n'),
        finished: { exitCode: 0 },
      });

      await call('exec', { command: 'python3 -q' });
      await call('send', { text: 'x = 6' });
      expect(await call('send', { text: 'x * 7' })).toMatchObject({
        output: 'x * 7\n42\n>>> ',
        state: 'needs_input',
      });
      await call('send', { keys: ['ctrl+d'] });

      const hung = await call('exec', {
        command: 'echo working; sleep 600',
        until: [match('working\n')],
      });
      expect([hung.status, hung.text]).toEqual([
        'running',
        expect.stringContaining('still running'),
      ]);
      expect(await call('exec', { timeoutMs: 100 })).toMatchObject({
        status: 'running',
        output: '',
      });
      expect(await call('signal')).toMatchObject({ state: 'prompt', finished: { exitCode: 130 } });

      await kill(pid);
      for (const service of (await holdfast(scratch, ['status', '--pids'])).stdout
        .trim()
        .split(/\s+/))
        await kill(Number(service));
      const next = await mcpClient(scratch);
      expect(await next.call('exec', { command: 'echo "$kept in ${PWD##*/}"' })).toMatchObject({
        started: false,
        output: '42 in app\n',
      });
      expect((await next.call('list')).sessions).toMatchObject([
        { session: 'web' },
        { session: 'main', state: 'prompt' },
      ]);
      await next.call('close', { session: 'web' });
      await expect(fetch(`http://127.0.0.1:${port}/`)).rejects.toThrow();
    });
  },
);

describe('the MCP tools', () => {
  it('are annotated and documented, respect maxBytes, and never repeat output', async () => {
    const { connect, gate, touch } = newProject('stdio');
    const { call, attempt, tools } = await connect();
    const page = readFileSync(`${ROOT}docs/mcp.md`, 'utf8');
    expect(tools.map(({ name }) => name).join(' ')).toBe(
      'exec start read screen send wait search monitor signal list close agent_start agent_prompt agent_wait agent_cancel',
    );
    for (const { name, annotations, outputSchema } of tools) {
      expect([
        page.includes(`\`${name}\``),
        typeof annotations.readOnlyHint,
        outputSchema.type,
      ]).toEqual([true, 'boolean', 'object']);
    }

    const long = await call('exec', { command: 'seq 100000', maxBytes: 1000 });
    expect([long.output.length <= 1000, long.text]).toEqual([
      true,
      expect.stringContaining(`read with cursor ${long.omitted.start}`),
    ]);
    const { matches } = await call('search', { pattern: '^5000[01]$', regex: true });
    expect((await call('read', { cursor: matches[0].cursor, maxBytes: 256 })).output).toMatch(
      /^50000\n50001\n/,
    );

    await call('start', {
      session: 'job',
      command: 'read x; seq 3000; printf half; read x; echo " line"; exit 4',
    });
    const first = await call('send', { session: 'job', enter: true, maxBytes: 1000 });
    expect(first.output).toMatch(/^\n1\n2\n[^]*left out[^]*\n3000\nhalf$/);
    expect((await call('read', { session: 'job' })).text).toContain('[no new output]');
    expect(await call('send', { session: 'job', enter: true })).toMatchObject({
      output: '\n line\n',
      state: 'ended',
      exitCode: 4,
    });
    let all = '';
    for (let read = { cursor: 0, more: true }; read.more; all += read.output)
      read = await call('read', { session: 'job', cursor: read.cursor, maxBytes: 4000 });
    expect(all).toBe(`\n${numbers(3000)}half\n line\n`);

    await call('exec', {
      command: `(${gate('go')}; echo from 'the background'; ${touch('said')}) & disown`,
    });
    await call('exec', { session: 'other', command: `${touch('go')}; ${gate('said')}; sleep 0.5` });
    expect(await call('exec', { command: 'echo now' })).toMatchObject({
      earlier: expect.stringContaining('from the background'),
      output: 'now\n',
    });

    expect(await attempt('read', { session: 'nope' })).toMatchObject({
      isError: true,
      text: expect.stringContaining('no session "nope"'),
    });
    expect(await attempt('exec', { comand: 'true' })).toMatchObject({
      isError: true,
      text: expect.stringContaining('comand'),
    });
    expect(await call('exec', { command: 'exec false' })).toMatchObject({
      exitCode: 1,
      text: expect.stringContaining('the shell ended'),
    });
    expect((await call('exec', { command: 'true' })).text).toContain('its variables are gone');
  });

  it('report output that preceded a full-screen program, and the exit code of a command left running', async () => {
    const { connect, gate, touch } = newProject('stdio');
    const { call } = await connect();
    const full = await call('exec', {
      command: `echo before; printf '\\033[?1049h\\033[Hfull'; read x; printf '\\033[?1049l'`,
    });
    expect(full).toMatchObject({ output: 'before\n', screen: 'full' });
    await call('send', { enter: true });
    await call('exec', { command: `${gate('go')}; (exit 2)`, until: [{ kind: 'started' }] });
    await call('exec', { session: 'other', command: `${touch('go')}; sleep 1` });
    expect((await call('exec', { command: 'true' })).earlier).toContain(
      'finished with exit code 2',
    );
  });

  it("keep same-named shells of two projects apart, and use the client's root as the project", async () => {
    // Local services, since only then does a session start in the project's directory.
    const scratch = ownScratch();
    const [one, two] = ['one', 'two'].map((name) => scratch.path(name));
    for (const directory of [one, two]) mkdirSync(directory);
    const clients = [
      await mcpClient(scratch, { cwd: one }),
      await mcpClient(scratch, { cwd: one, root: two }),
      await mcpClient(scratch, { cwd: two }),
    ];
    const outputs = [];
    for (const { call } of clients)
      outputs.push(
        (await call('exec', { session: 'work', command: 'echo $((++runs)) $PWD' })).output,
      );
    expect(outputs).toEqual([`1 ${one}\n`, `1 ${two}\n`, `2 ${two}\n`]);
    expect([
      (await clients[0].call('list')).sessions.length,
      (await clients[0].call('list', { all: true })).sessions.length,
    ]).toEqual([1, 2]);
  });

  it('end a wait on several sessions when one finishes its command, and send progress meanwhile', async () => {
    const { connect, gate, open } = newProject('stdio');
    const { call } = await connect();
    await call('exec', {
      session: 'slow',
      command: 'sleep 600',
      timeoutMs: 2000,
      until: [{ kind: 'started' }],
    });
    await call('exec', {
      session: 'quick',
      command: `${gate('go')}; echo done; false`,
      until: [{ kind: 'started' }],
    });
    const onprogress = () => open('go');
    const { sessions } = await call(
      'wait',
      { sessions: ['slow', 'quick'], timeoutMs: 3_600_000 },
      { onprogress },
    );
    expect(sessions).toMatchObject([
      { session: 'quick', output: expect.stringContaining('done\n'), finished: { exitCode: 1 } },
    ]);
  });
});

it('delegates to another agent, and leaves its approvals to a person', async () => {
  const { call, attempt } = await newProject('stdio').connect();
  const session = 'helper';
  const started = await call('agent_start', {
    session,
    prompt: script({ say: 'first' }, shell('make'), { say: 'second' }),
  });
  expect(started).toMatchObject({
    phase: 'waiting_runtime',
    approvals: [{ toolName: 'shell' }],
    text: expect.stringMatching(/^first\n.*make.*\n.*a person must answer/),
  });
  expect((await attempt('agent_prompt', { session, prompt: 'x' })).text).toContain('agent_wait');
  const waiting = call('agent_wait', { session });
  await cli('agent approve', started.sessionId);
  expect((await waiting).text).toBe('second\n[helper: completed]');
  expect(
    await call('agent_prompt', { session, prompt: script({ gate: 'never' }), timeoutMs: 10 }),
  ).toMatchObject({ timedOut: true });
  expect((await call('agent_cancel', { session })).phase).toBe('cancelled');
  expect((await attempt('exec', { session, command: 'true' })).text).toContain('is an agent');
  await call('close', { session });
  expect((await call('list')).text).toBe('helper: "scripted"; an agent, closed');
});
