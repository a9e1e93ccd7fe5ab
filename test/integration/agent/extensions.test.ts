// An agent's skills and MCP servers.
import { once } from 'node:events';
import { readdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { describe, expect, it, onTestFinished } from 'vitest';
import {
  agentsSetting,
  ended,
  mcp,
  MCP_SERVER,
  newAgent,
  nextEvent,
  open,
  received,
  script,
  SCRIPTED,
  serversSetting,
  settledOperation,
  turn,
} from '../../support/agents.js';
import { ownStack, runProgram, sharedStack } from '../../support/fixtures.js';
import { eventually } from '../../support/processes.js';
import { failsWith } from '../../support/sessions.js';

const node = (args, env) => ({ command: process.execPath, args, env });
const AGENTS = agentsSetting({ plain: node([SCRIPTED]) });
const stack = sharedStack({
  settings: {
    AGENTS,
    MCP_SERVERS: serversSetting({
      moody: node([MCP_SERVER], { BROKEN_WHILE: 'sulk', VOICE: 'secret-voice' }),
      slow: node([MCP_SERVER], { HANGS_WHILE: 'hang' }),
      absent: { command: 'no-such-server' },
      leaky: { command: 'sh', args: ['-c', 'echo "bad key $KEY" >&2'], env: { KEY: 'key-123456' } },
      chatty: { command: 'yes' },
    }),
  },
});
const shout = (server = 'loud') => mcp(server, 'shout', { text: 'hi' });
const serversOf = async (agent) => (await agent.call('agent.mcp', {})).servers;
const checked = (agent) =>
  eventually('the servers', async () => {
    const servers = await serversOf(agent);
    return servers.every(({ status }) => status !== 'connecting') && servers;
  });

async function change(agent, action, serverId) {
  const { revision } = await agent.call('agent.mcp', {});
  return agent.call('agent.manageMcp', { action, serverId, expectedRevision: revision });
}

const manage = async (agent, ...what) => settledOperation(agent, await change(agent, ...what));

describe('skills', () => {
  const skill = {
    name: 'greeting',
    description: 'How to greet:\n---\nhooks: "x"',
    body: 'Say ahoy.',
  };

  it("reach each of the agent's processes as text, and stay out of its directory", async () => {
    const agent = await newAgent(stack, { skills: [skill] });
    const file =
      '---\nname: "greeting"\ndescription: "How to greet: --- hooks: \\"x\\""\n---\nSay ahoy.';
    expect((await turn(agent, script({ skills: true }, { exit: 1 }), 'failed')).text).toBe(file);
    expect((await turn(agent, script({ skills: true }))).text).toBe(file);
    expect(readdirSync(agent.facts.cwd)).toEqual(['received']);
    await agent.close();
    expect(await agent.call('agent.skills', {})).toEqual({
      skills: [{ name: 'greeting', description: skill.description }],
    });
  });

  it('are rejected with an invalid name, and for an agent that does not support skills', async () => {
    for (const skills of [[{ ...skill, name: '../x' }], [skill, skill]])
      await failsWith(newAgent(stack, { skills }), 'invalid_request', 'skills');
    await failsWith(
      newAgent(stack, { agentId: 'plain', skills: [skill] }),
      'unsupported',
      'skillsVariable',
    );
    expect((await stack.client.call('agent.catalog')).agents.map(({ skills }) => skills)).toEqual([
      true,
      false,
    ]);
  });
});

describe('an MCP server', () => {
  it('is added, disabled, enabled and removed between turns, with the history intact', async () => {
    const agent = await newAgent(stack);
    await turn(agent, 'first words');
    const says = async () => (await turn(agent, script(shout(), { recall: true }))).text;
    for (const [action, works] of [
      ['add', true],
      ['disable', false],
      ['enable', true],
      ['restart', true],
      ['remove', false],
    ]) {
      expect(await manage(agent, action, 'loud')).toMatchObject({
        type: 'manage_mcp',
        status: 'completed',
      });
      expect((await serversOf(agent)).map(({ status }) => status)).toEqual(
        action === 'remove' ? [] : [works ? 'connected' : 'disabled'],
      );
      expect(await says()).toBe(`${works ? 'HI (plain)' : 'no server loud'}\nfirst words;`);
    }
    expect([
      received(agent, 'session/new').length,
      received(agent, 'session/resume').length,
    ]).toEqual([1, 5]);
  });

  it('that is added mid-turn applies to the follow-up, and one added during startup to that turn', async () => {
    const agent = await newAgent(stack, {
      quirks: 'slow',
      text: script(shout(), { gate: 'go' }, shout('moody')),
    });
    await eventually('the opening', () => received(agent, 'session/new').length > 0);
    await manage(agent, 'add', 'loud');
    open(agent, 'open');
    await nextEvent(agent, 'assistant_delta');
    await manage(agent, 'add', 'moody');
    await agent.call('agent.queue', { action: 'submit', text: script(shout('moody')) });
    await stack.restartSupervisor();
    open(agent, 'go');
    expect((await ended(agent, agent.turnId, 'completed')).text).toBe(
      'HI (plain)\nno server moody\n',
    );
    expect((await ended(agent, undefined, 'completed')).text).toBe('HI (secret-voice)\n');
    expect(
      (
        await runProgram('grep', [
          '-rl',
          'name.VOICE',
          stack.directoryOf(agent),
          '--include=journal*',
        ])
      ).stdout,
    ).toBe('');
  });

  it('that is broken shows as failed, with the reason, until a restart succeeds', async () => {
    const agent = await newAgent(stack, {
      mcpServers: ['loud', 'broken', 'absent', 'chatty', 'leaky'],
    });
    const failed = (error) => ({
      status: 'failed',
      tools: [],
      error: expect.stringMatching(error),
    });
    expect(await checked(agent)).toMatchObject([
      {
        serverId: 'loud',
        status: 'connected',
        description: 'It shouts.',
        tools: [{ name: 'shout', description: 'Shouts, plain.' }],
      },
      failed(/code 3.*the database is on fire/s),
      failed(/"no-such-server" is not on the supervisor's PATH/),
      failed(/printed/),
      failed(/bad key \[secret\]$/),
    ]);
    open(agent, 'sulk');
    expect(await manage(agent, 'add', 'moody')).toMatchObject({
      status: 'failed',
      failureCode: 'mcp_failed',
      message: expect.stringContaining('on fire'),
    });
    await change(agent, 'restart', 'moody');
    expect((await turn(agent, script(shout('moody')))).text).toBe('no server moody\n');
    rmSync(`${agent.facts.cwd}/sulk`);
    expect((await turn(agent, script(shout('moody'), shout()))).text).toBe(
      'no server moody\nHI (plain)\n',
    );
    expect((await manage(agent, 'restart', 'moody')).status).toBe('completed');
    expect((await turn(agent, script(shout('moody')))).text).toBe('HI (secret-voice)\n');
  });

  it('is checked again after a crash, and leaves no process', async () => {
    const agent = await newAgent(stack);
    const running = async () =>
      (
        await runProgram('sh', [
          '-c',
          `ls -l /proc/*/cwd 2>/dev/null | grep -c ' ${agent.facts.cwd}$'`,
        ])
      ).stdout !== '0\n';
    open(agent, 'hang');
    const added = await change(agent, 'add', 'slow');
    await eventually('the server', running);
    await stack.killSupervisor();
    await eventually('its end', async () => !(await running()));
    await stack.startSupervisor();
    expect(await serversOf(agent)).toMatchObject([{ status: 'connecting' }]);
    rmSync(`${agent.facts.cwd}/hang`);
    expect((await settledOperation(agent, added)).status).toBe('completed');

    open(agent, 'hang');
    const restarted = await change(agent, 'restart', 'slow');
    await eventually('the server', running);
    await agent.close();
    expect((await settledOperation(agent, restarted)).failureCode).toBe('session_closed');
    await eventually('its end', async () => !(await running()));
  });

  it('must be defined by the operator, and changes are idempotent and check the revision', async () => {
    await failsWith(newAgent(stack, { mcpServers: ['nobody'] }), 'not_found', 'loud');
    await failsWith(newAgent(stack, { mcpServers: [{ command: 'true' }] }), 'invalid_request');
    const agent = await newAgent(stack, { mcpServers: ['loud'] });
    for (const [action, serverId, code] of [
      ['add', 'nobody', 'not_found'],
      ['add', 'constructor', 'not_found'],
      ['add', 'loud', 'name_taken'],
      ['enable', 'moody', 'not_found'],
      ['remove', 'holdfast', 'invalid_request'],
    ])
      await failsWith(change(agent, action, serverId), code);
    const params = { action: 'disable', serverId: 'loud', expectedRevision: 0 };
    const { operationId } = await agent.call('agent.manageMcp', { ...params, idempotencyKey: 'k' });
    expect(await agent.call('agent.manageMcp', { ...params, idempotencyKey: 'k' })).toMatchObject({
      operationId,
      revision: 1,
      replayed: true,
    });
    await failsWith(agent.call('agent.manageMcp', params), 'revision_conflict');
    await failsWith(change(agent, 'restart', 'loud'), 'invalid_lifecycle', 'disabled');
  });

  it("can't be changed once an agent that can't resume has a history", async () => {
    const agent = await newAgent(stack, { quirks: 'bare' });
    await turn(agent, 'remember this');
    expect(await agent.call('agent.mcp', {})).toMatchObject({ supported: false });
    await failsWith(change(agent, 'add', 'loud'), 'unsupported', 'lose its history');
  });

  it('may have a url, and fails if it does not answer in time', async () => {
    const http = createServer(async (request, response) => {
      if (request.headers.authorization !== 'Bearer right')
        return response.writeHead(401).end('wrong key');
      const server = new McpServer({ name: 'far', version: '1' });
      server.registerTool('wave', {}, () => ({ content: [] }));
      const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
      await server.connect(transport);
      await transport.handleRequest(request, response);
    });
    await once(http.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void http.close().closeAllConnections());
    const far = (key) => ({
      url: `http://127.0.0.1:${http.address().port}/mcp`,
      headers: { Authorization: `Bearer ${key}` },
    });
    const MCP_SERVERS = JSON.stringify({
      right: far('right'),
      wrong: far('wrong'),
      mute: { command: 'sleep', args: ['600'] },
    });
    const own = await ownStack({ settings: { AGENTS, MCP_SERVERS, AGENT_MCP_TIMEOUT: '4s' } });
    const agent = await newAgent(own, { mcpServers: ['right', 'wrong', 'mute'] });
    expect(await checked(agent)).toMatchObject([
      { tools: [{ name: 'wave' }] },
      { error: expect.stringContaining('wrong key') },
      { error: expect.stringContaining('within 4 s') },
    ]);
    await turn(agent, 'go');
    expect(received(agent, 'session/new')[0].params.mcpServers.slice(1)).toEqual([
      {
        type: 'http',
        name: 'right',
        url: far().url,
        headers: [{ name: 'Authorization', value: 'Bearer right' }],
      },
    ]);
  });
});
