// Another program listens on the private NATS server's port while that server is down.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { expect, it, onTestFinished } from 'vitest';
import { listensOn } from '../../../src/system/listening-socket.js';
import { sendSignal } from '../../../src/system/process-identity.js';
import { ended, installation, newUser } from '../../support/installations.js';
import { eventually, kill } from '../../support/processes.js';
import { NATS_SERVER } from '../../support/scratch.js';

/** Greets like a NATS server, and records everything that it receives. */
async function impostor(port) {
  const received = { connections: 0, text: '' };
  const info = { server_id: 'X', version: '2.9.10', proto: 1, headers: true, auth_required: true };
  const server = createServer((socket) => {
    received.connections++;
    socket.on('error', () => {}).on('data', (data) => (received.text += data));
    socket.write(`INFO ${JSON.stringify({ ...info, max_payload: 1 << 20 })}\r\n`);
  });
  onTestFinished(() => void server.close());
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return { heard: received, server };
}

/** Kills the server, and puts an impostor in its place before `up` can start another. */
async function takePort(here) {
  const [{ up, nats }, { natsUrl }] = [here.pids(), here.local.status()];
  process.kill(up, 'SIGSTOP');
  onTestFinished(() => void sendSignal(up, 'SIGCONT'));
  await kill(nats);
  return { natsUrl, up, ...(await impostor(Number(new URL(natsUrl).port))) };
}

it('gets no data from the services, the SDK or the CLI, and the services change port', async () => {
  const here = installation(newUser());
  await here.start('cat', 'cat');
  const ownerUrl = (await here.ok('nats', 'user', 'add', 'builder')).trim();
  const { gatewayUrl } = here.local.status();
  const outages = [];
  const client = await here.client({ onTrouble: (cause) => outages.push(cause) });
  const { natsUrl, up, heard: received } = await takePort(here);

  const listed = client.call('session.list', {});
  for (const url of [natsUrl, ownerUrl])
    expect((await here.run('ls', '--nats', url)).stderr).toContain('own server is not listening');
  await eventually('the client to notice', () => outages.length > 0);
  process.kill(up, 'SIGCONT');
  expect((await listed).sessions).toMatchObject([{ name: 'cat' }]);
  await here.ok('send', 'cat', 'fine', '--match', 'fine');
  expect(received).toEqual({ connections: 0, text: '' });
  expect(here.local.status()).toMatchObject({ gatewayUrl });
  expect([here.pids().up, here.local.status().natsUrl === natsUrl]).toEqual([up, false]);
});

it('is reported as a conflict if nats.port names that port', async () => {
  const probe = await impostor(0);
  const { port } = probe.server.address();
  await once(probe.server.close(), 'close');
  const scratch = newUser({ HOLDFAST_NATS_PORT: String(port) });
  const here = installation(scratch);
  await here.ok('up', '-d');
  const { up, heard: received } = await takePort(here);
  process.kill(up, 'SIGCONT');
  await eventually('"up" to give up', () => here.pids().up === undefined);
  expect((await here.run('ls')).stderr).toContain(`Port ${port} (nats.port) is taken`);
  expect(received.text).toBe('');
});

it('is not confused with a server that a wrapper script runs', async () => {
  const scratch = newUser();
  writeFileSync(scratch.path('wrapper'), `#!/bin/sh\n'${NATS_SERVER}' "$@"\nexit\n`, {
    mode: 0o755,
  });
  scratch.env.HOLDFAST_NATS_SERVER = scratch.path('wrapper');
  const here = installation(scratch);
  expect(await here.ok('run', 'echo', 'fine')).toBe('fine\n');
  const services = Object.values(here.pids());
  await here.ok('down');
  await ended(services);
});

it('listensOn identifies the process that listens on a port', async () => {
  const { server } = await impostor(0);
  const { port } = server.address();
  expect([await listensOn(process.pid, port), await listensOn(process.ppid, port)]).toEqual([
    true,
    false,
  ]);
  await once(server.close(), 'close');
  expect(await listensOn(process.pid, port)).toBe(false);
});
