// The result of `tools/list`, and JSON-RPC batches.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { describe, expect, it, onTestFinished } from 'vitest';
import { condition } from '../../../src/protocol/conditions.js';
import { lifetime, monitorCondition, notify } from '../../../src/protocol/monitor.js';
import { holdfast } from '../../support/fixtures.js';
import { httpMcpClient } from '../../support/mcp-client.js';
import { CLI } from '../../support/scratch.js';
import { OWNER } from '../../support/stack.js';
import { sharedProjects, TRANSPORTS } from './projects.js';

const { stack, gateway, newProject } = sharedProjects();

const WAITING = 'timeoutMs maxBytes';

/** Arguments are public API: they may be added, but never removed or renamed. */
const ARGUMENTS = {
  exec: `command session cwd until stdin subshell nested ${WAITING}`,
  start: `session command shell cwd env sandbox rows cols until ${WAITING}`,
  read: 'session cursor tailLines maxBytes',
  screen: 'session scrollback',
  send: `session text enter keys paste answer secret force until ${WAITING}`,
  wait: `sessions session until ${WAITING}`,
  search: 'session pattern regex context limit from stderrFrom maxBytes',
  monitor: 'session action monitorId condition notify lifetime checkIntervalMs',
  signal: 'session signal maxBytes',
  list: 'all',
  close: 'session force',
  agent_start: `session agent prompt cwd model approvalMode planMode sandbox ${WAITING}`,
  agent_prompt: `session prompt ${WAITING}`,
  agent_wait: `session ${WAITING}`,
  agent_cancel: `session turnId ${WAITING}`,
};

const bytesOf = (value) => Buffer.byteLength(JSON.stringify(value));
const namesOf = (tools) => tools.map(({ name }) => name);

describe.each(TRANSPORTS)('the list of tools over %s', (transport) => {
  it('is under 11.5 kB, with no tool over 4 kB, and names no JSON Schema draft', async () => {
    const { tools } = await newProject(transport).connect();
    const shown = tools.map(({ name, description, inputSchema }) => ({
      name,
      description,
      inputSchema,
    }));
    expect(bytesOf(shown)).toBeLessThan(11_500);
    expect(Math.max(...shown.map(bytesOf))).toBeLessThan(4000);
    expect(JSON.stringify(tools)).not.toMatch(/\$schema|\$ref|draft-07/);
  });

  it('shows every argument, and every kind of condition with its fields', async () => {
    const { tools } = await newProject(transport).connect();
    const schemas = Object.fromEntries(
      tools.map((each) => [each.name, each.inputSchema.properties]),
    );
    expect(namesOf(tools)).toEqual(Object.keys(ARGUMENTS));
    for (const [name, listed] of Object.entries(ARGUMENTS))
      expect(Object.keys(schemas[name]).sort()).toEqual(listed.split(' ').sort());
    const unions = [
      ...['exec', 'start', 'send', 'wait'].map((name) => [schemas[name].until.items, condition]),
      [schemas.monitor.condition, monitorCondition],
      [schemas.monitor.notify, notify],
      [schemas.monitor.lifetime, lifetime],
    ];
    for (const [{ properties, description }, union] of unions) {
      for (const { kind, ...fields } of union.options.map(({ shape }) => shape)) {
        expect(properties.kind.enum).toContain(kind.value);
        for (const field of Object.keys(fields)) {
          expect(properties).toHaveProperty(field);
          expect(description).toMatch(
            RegExp(`\\b${kind.value}\\b[\\w|]*\\([\\w,?]*\\b${field}\\b`),
          );
        }
      }
    }
  });

  it('omits limits that calls are still validated against', async () => {
    const { attempt } = await newProject(transport).connect();
    for (const [args, cause] of [
      [{ maxBytes: 1 }, /256[^]*maxBytes/],
      [{ until: [{ kind: 'match' }] }, /until\[0\]\.pattern/],
      [{ session: 'a b' }, /letters, digits/],
    ]) {
      expect(await attempt('exec', { command: 'true', ...args })).toMatchObject({
        isError: true,
        text: expect.stringMatching(cause),
      });
    }
  });

  it('has only the selected tools', async () => {
    const project = newProject(transport);
    const { tools, attempt, printed, client } = await (transport === 'http'
      ? httpMcpClient(gateway, { project: project.directory, tools: 'read,exec' })
      : project.connect({ args: ['--tools', 'read,exec'] }));
    expect(namesOf(tools)).toEqual(['exec', 'read']);
    expect(client.getInstructions()).not.toMatch(/\b(?:start|send|wait)\b/);
    expect(await printed('echo hi')).toBe('hi\n');
    expect((await attempt('list')).text).toBe('There is no tool "list". The tools are exec, read.');
  });
});

it('rejects the selection of an unknown tool', async () => {
  const { status, stderr } = await holdfast(stack.scratch, ['mcp', '--tools', 'exec,run']);
  expect([status > 0, stderr]).toEqual([true, expect.stringContaining('no tool "run"')]);
  await expect(httpMcpClient(gateway, { tools: 'run' })).rejects.toThrow('There is no tool');
});

describe('a batch', () => {
  const rpc = (id, method, params) => ({ jsonrpc: '2.0', id, method, params });
  const exec = (id, command) => rpc(id, 'tools/call', { name: 'exec', arguments: { command } });
  const cancel = (requestId) => rpc(undefined, 'notifications/cancelled', { requestId });
  const outputsOf = (responses) =>
    Object.fromEntries(responses.map(({ id, result }) => [id, result.structuredContent?.output]));

  /**
   * Each returns a function that sends a message and, unless `expectsReply` is false, returns the
   * reply.
   */
  const SENDERS = {
    stdio({ directory }) {
      const login = ['--nats', stack.nats.url, '--owner', OWNER];
      const { env } = stack.scratch;
      const child = spawn(process.execPath, [CLI, 'mcp', ...login], { cwd: directory, env });
      onTestFinished(() => child.stdin.end() && once(child, 'exit'));
      const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
      return async (message, expectsReply = true) => {
        child.stdin.write(`${JSON.stringify(message)}\n`);
        return expectsReply && JSON.parse((await lines.next()).value);
      };
    },
    http:
      ({ directory }) =>
      async (message) => {
        const response = await gateway.fetch(`/mcp?project=${directory}`, gateway.token, {
          method: 'POST',
          headers: {
            accept: 'application/json, text/event-stream',
            'content-type': 'application/json',
          },
          body: JSON.stringify(message),
        });
        if (response.status === 400) return response.json();
        return [...(await response.text()).matchAll(/^data: (.*)/gm)].map(([, data]) =>
          JSON.parse(data),
        );
      },
  };

  it.each(TRANSPORTS)(
    'over %s gets responses for all but its cancelled requests',
    async (transport) => {
      const project = newProject(transport);
      const send = SENDERS[transport](project);
      const clientInfo = { name: 'plain', version: '1' };
      const hello = rpc(0, 'initialize', {
        protocolVersion: '2025-03-26',
        capabilities: {},
        clientInfo,
      });
      expect([await send(hello)].flat()[0].result.protocolVersion).toBe('2025-03-26');
      const first = await send([
        rpc(undefined, 'notifications/initialized'),
        ...[exec(1, 'x=1; echo a'), rpc('p', 'ping'), exec(2, 'echo $x')],
      ]);
      expect(outputsOf(first)).toStrictEqual({ 1: 'a\n', p: undefined, 2: '1\n' });

      const second = send([exec(3, 'echo b'), exec(4, `${project.touch('begun')}; sleep 600`)]);
      await project.touched('begun');
      await send([cancel(4)], false);
      expect(outputsOf(await second)).toStrictEqual({ 3: 'b\n' });
      expect(await send([])).toHaveProperty('error');
    },
  );
});
