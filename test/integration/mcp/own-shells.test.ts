// Which shell a client's `main` is.
import { createHash } from 'node:crypto';
import { describe, expect, it, onTestFinished } from 'vitest';
import { isLive, stdioIdentity } from '../../../src/mcp/project/client-identity.js';
import { sendSignal } from '../../../src/system/process-identity.js';
import { holdfast, ownScratch } from '../../support/fixtures.js';
import { ownGateway } from '../../support/gateway.js';
import { mcpClient } from '../../support/mcp-client.js';
import { describeWith } from '../../support/needs.js';
import { kill } from '../../support/processes.js';
import { sharedProjects, TRANSPORTS } from './projects.js';

const { stack, gateway, newProject } = sharedProjects();

const whose = ({ printed }) => printed('printf %s "$owner"');

async function marked(connecting, owner) {
  const client = await connecting;
  expect(await client.printed(`printf %s "$owner"; owner=${owner}`)).toBe('');
  return client;
}

describe.each(TRANSPORTS)('over %s', (transport) => {
  const crash = ({ pid, client }) => (transport === 'stdio' ? kill(pid) : client.close());

  it('two clients of one name have a shell each, and share the other sessions', async () => {
    const { connect, gate, open } = newProject(transport);
    const [a, b] = await Promise.all([marked(connect(), 'a'), marked(connect(), 'b')]);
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

  it('a client that is killed and restarted at once finds its shell, while the other lives or has gone', async () => {
    const { connect } = newProject(transport);
    const a = await marked(connect(), 'a');
    const b = await marked(connect(), 'b');
    await crash(b);
    const again = await connect();
    expect([await whose(a), await whose(again)]).toEqual(['a', 'b']);
    await a.client.close();
    await whose(again);
    await crash(again);
    expect([await whose(await connect()), await whose(await connect())]).toEqual(['b', 'a']);
  });

  it("a client of another name leaves a shell for its owner's restart", async () => {
    const { connect } = newProject(transport);
    await (await marked(connect({ name: 'claude' }), 'claude')).client.close();
    await marked(connect({ name: 'codex' }), 'codex');
    expect(await whose(await connect({ name: 'claude' }))).toBe('claude');
  });

  it('a shell that has ended is replaced for its own client', async () => {
    const { connect } = newProject(transport);
    const a = await connect();
    await a.printed('export owner=a; exec true');
    const b = await marked(connect(), 'b');
    expect((await b.call('exec', { command: 'true' })).text).not.toContain('meanwhile');
    expect(await a.call('exec', { command: 'true' })).toMatchObject({
      started: true,
      text: expect.stringContaining('the last one ended'),
    });
    expect(await whose(b)).toBe('b');
  });

  it('a shell with no assignee, as earlier versions made, goes to the first client', async () => {
    const { connect, directory } = newProject(transport);
    const name = `main-${createHash('sha256').update(directory).digest('hex').slice(0, 10)}`;
    await (await stack.shell('bash', { name, labels: { project: directory } })).exec('owner=old');
    const clients = await Promise.all([connect(), connect({ name: 'other' })]);
    expect((await Promise.all(clients.map(whose))).sort()).toEqual(['', 'old']);
  });
});

it('a suspended client keeps its shell, also across a restart of the services', async () => {
  const scratch = ownScratch();
  const a = await marked(mcpClient(scratch), 'a');
  sendSignal(a.pid, 'SIGSTOP');
  onTestFinished(() => void sendSignal(a.pid, 'SIGCONT'));
  const { stdout } = await holdfast(scratch, ['status', '--pids']);
  for (const service of stdout.trim().split(/\s+/)) await kill(Number(service));
  const b = await marked(mcpClient(scratch), 'b');
  sendSignal(a.pid, 'SIGCONT');
  expect([await whose(a), await whose(b)]).toEqual(['a', 'b']);
});

describeWith(['setsid'], 'when both clients have gone', () => {
  it('a restart in the same terminal finds its own shell, and not the last one used', async () => {
    const { connect } = newProject('stdio');
    const here = await marked(connect(), 'here');
    const under = ['setsid', '--wait', 'sh', '-c', '"$@"; true', 'sh'];
    const elsewhere = await marked(connect({ under }), 'elsewhere');
    for (const { client } of [here, elsewhere]) await client.close();
    expect(await whose(await connect())).toBe('here');
  });
});

it('a client on this machine lives as long as its server, and one elsewhere until its assignment expires', () => {
  const isLiveFor = (identity, ms) =>
    isLive({ assignee: JSON.stringify(identity), expiresAt: Date.now() + ms });
  const here = stdioIdentity('test');
  const elsewhere = { ...here, machine: 'other' };
  const pidReused = { ...here, startTicks: 1 };
  expect([isLiveFor(here, -1), isLiveFor(pidReused, 60_000)]).toEqual([true, false]);
  expect([isLiveFor(elsewhere, 60_000), isLiveFor(elsewhere, -1)]).toEqual([true, false]);
});

it('clients keep their shells through several gateways, and when one of those stops', async () => {
  const { connect } = newProject('http');
  const second = await ownGateway(stack);
  let [turn, gateways] = [0, [second, gateway]];
  // The stream, which has no message, is on the gateway that stops.
  const route = (message) => gateways[message ? turn++ % gateways.length : 0];
  const a = await connect({ route });
  const firsts = await Promise.all(
    ['one', 'two'].map((word) => a.call('exec', { command: `owner=a; echo ${word}` })),
  );
  expect(firsts.filter(({ started }) => started)).toHaveLength(1);
  const b = await marked(connect({ route }), 'b');
  expect([await whose(a), await whose(a), await whose(b), await whose(b)]).toEqual([...'aabb']);
  gateways = [gateway];
  await second.kill('SIGTERM');
  await marked(connect(), 'c');
  expect(await whose(a)).toBe('a');
  await a.transport.terminateSession();
  expect(await whose(await connect())).toBe('a');
});
