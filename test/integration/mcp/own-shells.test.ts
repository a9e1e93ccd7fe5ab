// How each MCP client is assigned its own `main` shell.
import { createHash } from 'node:crypto';
import { describe, expect, it, onTestFinished } from 'vitest';
import { sendSignal } from '../../../src/system/process-identity.js';
import { holdfast, ownScratch } from '../../support/fixtures.js';
import { ownGateway } from '../../support/gateway.js';
import { mcpClient } from '../../support/mcp-client.js';
import { describeWith } from '../../support/needs.js';
import { kill } from '../../support/processes.js';
import { sharedProjects, TRANSPORTS } from './projects.js';

const { stack, gateway, newProject } = sharedProjects();

const ownerOfShell = ({ printed }) => printed('printf %s "$owner"');

async function withMarkedShell(connecting, owner) {
  const client = await connecting;
  expect(await client.printed(`printf %s "$owner"; owner=${owner}`)).toBe('');
  return client;
}

describe.each(TRANSPORTS)('over %s', (transport) => {
  const crash = ({ pid, client }) => (transport === 'stdio' ? kill(pid) : client.close());

  it('two clients with the same name get separate shells, and share other sessions', async () => {
    const { connect, gate, open } = newProject(transport);
    const [a, b] = await Promise.all([
      withMarkedShell(connect(), 'a'),
      withMarkedShell(connect(), 'b'),
    ]);
    await a.call('exec', { command: `cd /usr; ${gate('go')}`, until: [{ kind: 'started' }] });
    expect(
      await b.printed('echo $owner; test $PWD != /usr && echo here', { session: 'main' }),
    ).toBe('b\nhere\n');
    await b.call('signal');
    open('go');
    expect(await a.call('exec')).toMatchObject({ exitCode: 0, cwd: '/usr' });

    await a.call('start', { session: 'web', command: 'cat' });
    expect((await b.call('send', { session: 'web', text: 'hi' })).output).toContain('hi\nhi\n');
    const { sessions } = await b.call('list');
    expect(sessions.map(({ session }) => session.replace(/_.*/, '')).sort()).toEqual([
      'main',
      'term',
      'web',
    ]);
    const others = sessions.find(({ status }) => status.includes("another client's shell"));
    expect(await b.printed('echo $owner', { session: others.session })).toBe('a\n');
  });

  it('a client that is killed and restarted at once gets its shell back, whether or not the other is alive', async () => {
    const { connect } = newProject(transport);
    const a = await withMarkedShell(connect(), 'a');
    const b = await withMarkedShell(connect(), 'b');
    await crash(b);
    const again = await connect();
    expect([await ownerOfShell(a), await ownerOfShell(again)]).toEqual(['a', 'b']);
    await a.client.close();
    await ownerOfShell(again);
    await crash(again);
    expect([await ownerOfShell(await connect()), await ownerOfShell(await connect())]).toEqual([
      'b',
      'a',
    ]);
  });

  it('a client with another name does not take an abandoned shell', async () => {
    const { connect } = newProject(transport);
    await (await withMarkedShell(connect({ name: 'claude' }), 'claude')).client.close();
    await withMarkedShell(connect({ name: 'codex' }), 'codex');
    expect(await ownerOfShell(await connect({ name: 'claude' }))).toBe('claude');
  });

  it('a shell that has ended is replaced for its own client', async () => {
    const { connect } = newProject(transport);
    const a = await connect();
    await a.printed('export owner=a; exec true');
    const b = await withMarkedShell(connect(), 'b');
    expect((await b.call('exec', { command: 'true' })).text).not.toContain('meanwhile');
    expect(await a.call('exec', { command: 'true' })).toMatchObject({
      started: true,
      text: expect.stringContaining('the last one ended'),
    });
    expect(await ownerOfShell(b)).toBe('b');
  });

  it('a shell with no assignee goes to the first client', async () => {
    const { connect, directory } = newProject(transport);
    const name = `main-${createHash('sha256').update(directory).digest('hex').slice(0, 10)}`;
    await (await stack.shell('bash', { name, labels: { project: directory } })).exec('owner=old');
    const clients = await Promise.all([connect(), connect({ name: 'other' })]);
    expect((await Promise.all(clients.map(ownerOfShell))).sort()).toEqual(['', 'old']);
  });
});

it('a suspended client keeps its shell, even across a restart of the services', async () => {
  const scratch = ownScratch();
  const a = await withMarkedShell(mcpClient(scratch), 'a');
  sendSignal(a.pid, 'SIGSTOP');
  onTestFinished(() => void sendSignal(a.pid, 'SIGCONT'));
  const { stdout } = await holdfast(scratch, ['status', '--pids']);
  for (const service of stdout.trim().split(/\s+/)) await kill(Number(service));
  const b = await withMarkedShell(mcpClient(scratch), 'b');
  sendSignal(a.pid, 'SIGCONT');
  expect([await ownerOfShell(a), await ownerOfShell(b)]).toEqual(['a', 'b']);
});

describeWith(['setsid'], 'when both clients have gone', () => {
  it('a client restarted in the same terminal gets its own shell, not the most recently used', async () => {
    const { connect } = newProject('stdio');
    const here = await withMarkedShell(connect(), 'here');
    const under = ['setsid', '--wait', 'sh', '-c', '"$@"; true', 'sh'];
    const elsewhere = await withMarkedShell(connect({ under }), 'elsewhere');
    for (const { client } of [here, elsewhere]) await client.close();
    expect(await ownerOfShell(await connect())).toBe('here');
  });
});

it('clients keep their shells across several gateways, and when one gateway stops', async () => {
  const { connect } = newProject('http');
  const second = await ownGateway(stack);
  let [turn, gateways] = [0, [second, gateway]];
  // The GET stream has no message, and is routed to the gateway that stops.
  const route = (message) => gateways[message ? turn++ % gateways.length : 0];
  const a = await connect({ route });
  const firsts = await Promise.all(
    ['one', 'two'].map((word) => a.call('exec', { command: `owner=a; echo ${word}` })),
  );
  expect(firsts.filter(({ started }) => started)).toHaveLength(1);
  const b = await withMarkedShell(connect({ route }), 'b');
  expect([
    await ownerOfShell(a),
    await ownerOfShell(a),
    await ownerOfShell(b),
    await ownerOfShell(b),
  ]).toEqual([...'aabb']);
  gateways = [gateway];
  await second.kill('SIGTERM');
  await withMarkedShell(connect(), 'c');
  expect(await ownerOfShell(a)).toBe('a');
  await a.transport.terminateSession();
  expect(await ownerOfShell(await connect())).toBe('a');
});
