// The SDK, the CLI and the official MCP client, each through a gateway.
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { describe, expect, it, onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import { COMMANDS } from '../../../src/cli/command-table.js';
import { GatewayConnection } from '../../../src/client/gateway-connection.js';
import { launchBrowser } from '../../support/browser.js';
import { holdfast, ownScratch, sharedStack } from '../../support/fixtures.js';
import { ownNode } from '../../support/fleet.js';
import { makeToken, ownGateway, sharedGateway } from '../../support/gateway.js';
import { describeWith } from '../../support/needs.js';
import { CLI, ROOT } from '../../support/scratch.js';
import { agentsSetting, script, shell, asked, form } from '../../support/agents.js';
import { expectSameBytes, failsWith, numbers, outputOf, seen } from '../../support/sessions.js';
import { commitAll, git, writeFiles } from '../../support/workspaces.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });
const gateway = sharedGateway(stack);

describe('the SDK', () => {
  it('neither loses nor duplicates data while its gateway is killed repeatedly', async () => {
    const front = await ownGateway(stack);
    const client = await stack.connect({ nats: undefined, url: front.url, token: gateway.token });
    const session = await client.start({ argv: ['cat'], pty: false });
    const output = outputOf(session);
    for (let line = 1; line <= 600; line++) {
      const written = session.write(`${line}\n`);
      if (line % 200 === 100) {
        await front.kill();
        await front.start(stack, { HOLDFAST_GATEWAY_PORT: new URL(front.url).port });
      }
      await written;
    }
    await session.write({ eof: true });
    expectSameBytes(await output, numbers(600));
  });

  it('receives a large output intact, and ends an aborted wait', async () => {
    const client = await stack.connect({ nats: undefined, url: gateway.url, token: gateway.token });
    expectSameBytes(
      await outputOf(await client.start({ command: 'seq 2000000', pty: false })),
      numbers(2_000_000),
    );
    const waiting = (await client.start({ argv: ['cat'] })).wait(
      { kind: 'exit' },
      { signal: AbortSignal.timeout(20) },
    );
    await expect(waiting).rejects.toMatchObject({ name: 'TimeoutError' });
  });

  it('reports why it cannot connect', async () => {
    await failsWith(
      stack.connect({ nats: undefined, url: gateway.url, token: 'hf_wrong' }),
      'unauthenticated',
      'wrong',
    );
    await failsWith(
      stack.connect({ nats: undefined, url: gateway.url }),
      'unauthenticated',
      'HOLDFAST_TOKEN',
    );
    await expect(stack.connect({ url: 'localhost', token: 'x' })).rejects.toThrow(
      'url must be an address',
    );
  });
});

describe('the CLI', () => {
  /** These commands run services on the local machine, so they have no `--url`. */
  const LOCAL = ['up', 'down', 'supervisor', 'gateway', 'nats'];

  it('runs every command with --url, and starts no local service', async () => {
    const scratch = ownScratch();
    const login = [
      '--url',
      gateway.url,
      '--token',
      await makeToken(stack, { owner: 'far', role: 'admin' }),
    ];
    const used = [...LOCAL];
    async function cli(name, args, stdout, status = 0) {
      used.push(name);
      const result = await holdfast(scratch, [...name.split(' '), ...login, ...args], {
        input: 'piped',
      });
      expect(result, name).toMatchObject({ status, stdout: expect.stringContaining(stdout) });
    }
    await cli('run', ['--', 'sh', '-c', 'cat; exit 3'], 'piped', 3);
    await cli('start', ['--name', 's', '--shell', 'sh'], 'term_');
    await cli('exec', ['s', 'echo $((6 * 7)); false'], '42', 1);
    await cli('monitor', ['s', '--match', '81'], 'mon');
    await cli('send', ['s', 'echo $((9 * 9))', '--match', '81'], '81');
    await Promise.all([
      cli('ls', [], 'running'),
      cli('inbox', ['--json'], '"items"'),
      cli('completion', ['bash'], 'complete'),
      cli('notify ls', ['--json'], '"entries":[]'),
      cli('notify test', [], '', 1),
      cli('logs', ['s'], '42'),
      cli('events', ['s'], 'command_finished'),
      cli('screen', ['s'], '81'),
      cli('search', ['s', '81'], '81'),
      cli('record', ['s'], '"version":2'),
      cli('inspect', ['s'], 'false'),
      cli('call', ['session.get', '{"sessionId":"s"}'], '"far"'),
      cli('token', ['list'], 'admin'),
      cli('open', ['--print'], `${gateway.url}/#code=hf_`),
      cli('status', [], 'as far'),
      cli('doctor', [], 'accepts the token'),
    ]);
    await cli('lease', ['s', 'acquire'], '');
    await cli('signal', ['s', 'interrupt'], '');

    used.push('attach', 'dashboard', 'mcp');
    const dashboard = await stack.client.start({
      argv: [process.execPath, CLI, 'dashboard', ...login],
      env: { HOME: scratch.user },
    });
    await seen(dashboard, '81');
    await dashboard.close();
    const window = await stack.client.start({
      argv: [process.execPath, CLI, 'attach', ...login, 's'],
      env: { HOME: scratch.user },
    });
    await seen(window, '81');
    await window.write('exit 4\r');
    await cli('wait', ['s'], '', 4);
    const mcp = new Client({ name: 'test', version: '1' });
    await mcp.connect(
      new StdioClientTransport({
        command: process.execPath,
        args: [CLI, 'mcp', ...login],
        env: scratch.env,
      }),
    );
    onTestFinished(() => mcp.close());
    expect(
      (await mcp.callTool({ name: 'exec', arguments: { command: '(exit 6)' } })).structuredContent
        .exitCode,
    ).toBe(6);

    await cli('agent run', ['scripted', '--name', 'a'], 'piped');
    await cli(
      'agent prompt',
      ['a', '-d', script(shell('x'), shell('y'), { gate: 'never' })],
      'turn_',
    );
    await cli('agent approve', ['a'], 'Allowed');
    await Promise.all([
      cli('agent actions', [], 'command: y'),
      cli('agent catalog', [], 'scripted'),
      cli('agent queue', ['a'], 'MESSAGE'),
    ]);
    await cli('agent deny', ['a'], 'Denied');
    await cli('agent cancel', ['a'], '');
    await Promise.all([
      cli('agent attach', ['a'], 'piped', 130),
      cli('agent export', ['a'], '## Agent'),
      cli('agent set', ['a', '--effort', 'high'], 'high'),
      cli('agent commands', ['a'], 'steps'),
      cli('agent trust', ['a'], 'is trusted'),
      cli('agent output', ['a', 'item_4'], 'done'),
    ]);
    await cli('agent login', ['a'], '');
    await cli(
      'agent command',
      ['a', '-d', 'steps', script(form({ name: { type: 'string' } }))],
      'turn_',
    );
    await asked(await (await stack.connect({ owner: 'far' })).agent('a'));
    await cli('agent answer', ['a', 'name=Ada'], 'Ada');

    const repository = mkdtempSync(stack.scratch.path('repo-'));
    git(repository, 'init', '-q');
    commitAll(repository, { 'sub/file': '' });
    writeFiles(scratch.user, {
      'kit/holdfast-extension.json': '{"name":"kit","settings":{"tone":{}}}',
    });
    await cli('workspace add', [repository, '--name', 'w'], 'ws_');
    await Promise.all([
      cli('workspace create', ['part', '--from', 'w', '--folder', 'sub'], 'ws_'),
      cli('workspace upload', ['w', '-', 'new'], 'new'),
      cli('extension publish', ['w', 'kit'], 'kit@1'),
      cli(
        'agent run',
        ['scripted', '--name', 'b', '--workspace', 'w', '--setup', 'echo set | tee made'],
        'piped',
      ),
    ]);
    await Promise.all([
      cli('workspace ls', [], 'part'),
      cli('workspace files', ['w'], 'new\nsub/'),
      cli('workspace cat', ['w', 'new'], 'piped'),
      cli('extension ls', ['w'], 'kit@1'),
      cli('extension settings', ['w', 'kit', '--set', 'tone=high'], 'high'),
      cli('agent extensions', ['b', '--use', 'kit'], 'in effect'),
      cli('agent mcp', ['b'], 'SERVER'),
      cli('agent skills', ['b'], 'SKILL'),
      cli('task ls', ['b'], 'completed'),
      cli('task output', ['b', 'setup'], 'set'),
      cli('worktree ls', [], 'holdfast/b-'),
      cli('worktree diff', ['b'], '+set'),
      cli('worktree path', ['b'], 'worktrees'),
      cli('worktree cleanup', ['b', '--dry-run'], 'is running in the worktree', 1),
    ]);
    await Promise.all([
      cli('task cancel', ['b', 'setup'], ''),
      cli('extension rm', ['w', 'kit'], ''),
      cli('workspace rm', ['part'], ''),
      cli('workspace repair', ['w'], 'needs no repair'),
      cli('worktree trust', ['w', '--dry-run'], ''),
    ]);

    await Promise.all([
      cli('worktree turns', ['b'], 'piped'),
      cli('worktree comment', ['b', 'made:1', 'Why?'], 'made:1'),
      cli('agent compare', ['b'], '', 1),
    ]);
    await cli('agent revert', ['b'], '');
    git(repository, 'config', 'user.name', 'Far');
    git(repository, 'config', 'user.email', 'far@example.com');
    await cli('worktree commit', ['b'], 'Committed');
    await cli('worktree update', ['b'], 'already has');
    await cli('worktree merge', ['b'], 'Merged into');
    await cli('worktree push', ['b'], '', 1);

    const other = await ownNode(stack.nats, 'spare');
    await cli('node drain', ['spare', '--wait'], 'spare is draining, with 0 sessions');
    await cli('node ls', [], 'draining');
    await cli('node resume', ['spare'], 'spare is up');
    await other.killSupervisor('SIGTERM');
    await cli('node forget', ['spare'], 'spare is forgotten');

    await cli('rename', ['s', 't'], '');
    await cli('close', ['t'], '');
    await cli('prune', ['--dry-run', '--json'], '"dryRun":true');
    await cli('rm', ['t'], '');
    expect([...new Set(used)].sort()).toEqual(
      COMMANDS.map(({ usage }) => usage.replace(/ [<[].*/, '')).sort(),
    );
    expect(existsSync(scratch.home)).toBe(false);
  });
});

describe('/mcp', () => {
  async function agent(front, token, sessionId) {
    const client = new Client({ name: 'test', version: '1' });
    const requestInit = { headers: { authorization: `Bearer ${token}` } };
    await client.connect(
      new StreamableHTTPClientTransport(new URL(`${front.url}/mcp?project=/usr`), {
        requestInit,
        sessionId,
      }),
    );
    onTestFinished(() => client.close());
    return (name, given) => client.callTool({ name, arguments: given });
  }

  it('reaches the same shell through any gateway', async () => {
    const [one, two] = await Promise.all(
      [gateway, await ownGateway(stack)].map((front) => agent(front, gateway.token, 'test.one')),
    );
    expect((await one('exec', { command: 'x=7; pwd' })).structuredContent).toMatchObject({
      exitCode: 0,
      output: '/usr\n',
    });
    expect((await two('exec', { command: 'echo $x' })).structuredContent.output).toBe('7\n');
  });

  it('limits a viewer to reading, and another owner to its own sessions', async () => {
    const viewer = await agent(gateway, await makeToken(stack, { role: 'viewer' }));
    expect(await viewer('exec', { command: 'true' })).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining('viewer') }],
    });
    expect((await viewer('screen', { session: 'main' })).content[0].text).toContain('/usr');
    const stranger = await agent(gateway, await makeToken(stack, { owner: 'other' }));
    expect((await stranger('screen', { session: 'main' })).isError).toBe(true);
  });
});

describeWith(['chromium'], 'the SDK in a browser', () => {
  it('drives a shell from a listed origin, and is rejected from any other', async () => {
    const site = createServer(({ url }, response) =>
      url === '/sdk.js'
        ? response
            .setHeader('content-type', 'text/javascript')
            .end(readFileSync(`${ROOT}dist/browser.js`))
        : response
            .setHeader('content-type', 'text/html')
            .end(
              '<script type="module">import * as sdk from "/sdk.js"; window.sdk = sdk;</script>',
            ),
    );
    await once(site.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void site.close());
    const origin = `http://127.0.0.1:${site.address().port}`;
    const front = await ownGateway(stack, { HOLDFAST_GATEWAY_ORIGINS: origin });
    const browser = await launchBrowser();
    onTestFinished(() => browser.close());
    const page = await browser.newPage();
    await page.goto(origin);
    const drive = async (login) => {
      const client = await globalThis.sdk.connect(login);
      const shell = await client.start({ shell: 'bash', profile: 'clean' });
      const { output, exitCode } = await shell.exec('echo é😀; false');
      const session = await client.start({ argv: ['cat'], pty: false });
      void session.write('é');
      void session.write(new Uint8Array([0, 255]));
      void session.write({ eof: true });
      const bytes = [];
      for await (const { data } of session.output()) bytes.push(...data);
      const error = await client.session('nobody').catch((thrown) => thrown);
      return {
        output,
        exitCode,
        bytes,
        code: error instanceof globalThis.sdk.HoldfastError && error.code,
      };
    };
    expect(await page.evaluate(drive, { url: front.url, token: gateway.token })).toEqual({
      ...{ output: 'é😀\n', exitCode: 1 },
      ...{ bytes: [195, 169, 0, 255], code: 'session_not_found' },
    });
    await expect(page.evaluate(drive, { url: gateway.url, token: gateway.token })).rejects.toThrow(
      "can't be reached",
    );
  });
});

describe('configuration errors', () => {
  it('reports a wrong gateway URL, and a token without a URL', async () => {
    const stderrOf = async (...args) =>
      (await holdfast(stack.scratch, ['ls', '--token', gateway.token, ...args])).stderr;
    expect(await stderrOf()).toContain('Add --url');
    expect(await stderrOf('--url', gateway.url.replace('http', 'https'))).toContain('Try http://');
    expect(await stderrOf('--url', `${gateway.url}/v1`)).toContain('no route after it');
  });

  it('doctor finds wrong gateway and sandbox settings', async () => {
    const doctor = async (env) => {
      const { status, stdout, stderr } = await holdfast(ownScratch(), ['doctor'], { env });
      expect(status).toBe(1);
      return stdout + stderr;
    };
    expect(await doctor({ HOLDFAST_GATEWAY_PORT: new URL(gateway.url).port })).toContain(
      "can't listen",
    );
    expect(await doctor({ HOLDFAST_GATEWAY_CERT: CLI, HOLDFAST_GATEWAY_KEY: CLI })).toMatch(
      /gateway.cert is .* not a certificate/,
    );
    expect(await doctor({ HOLDFAST_SANDBOX_REQUIRED: 'ofline' })).toContain('names ofline');
  });
});

it("sends an empty chunk at the end of stderr, so that the feed's reader does not wait for a timeout", async () => {
  const login = { token: gateway.token, openSocket: (url) => new WebSocket(url) };
  const connection = await GatewayConnection.open(gateway.url, login);
  const { id } = await stack.sh('true', { pty: false });
  const feed = connection.follow(id, { stream: 'stderr', cursor: 0 });
  expect(await feed.next(Infinity)).toMatchObject({ stream: 'stderr', data: new Uint8Array() });
  await connection.close();
});
