// The wait condition `port`, in the SDK and the CLI.
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { createServer } from 'node:net';
import { expect, it, onTestFinished } from 'vitest';
import { freePort } from '../../../src/local/private-nats.js';
import { holdfast, ownScratch, sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import { failsWith, match } from '../../support/sessions.js';

const stack = sharedStack();
const serve = (port) => `python3 -m http.server --bind 127.0.0.1 ${port} >/dev/null 2>&1`;

async function openPort() {
  const server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  onTestFinished(() => server.close());
  await once(server, 'listening');
  return server.address().port;
}

it('sees an open port even with a timeout of 0, and ends with the process', async () => {
  const session = await stack.sh('read x; exit 3');
  const [closed, open] = [await freePort(), await openPort()].map((port) => ({
    kind: 'port',
    port,
  }));
  expect(await session.wait([closed, open], { timeoutMs: 0 })).toEqual({
    kind: 'condition_met',
    index: 1,
  });
  expect((await session.wait(closed, { timeoutMs: 250 })).kind).toBe('timeout');
  expect((await session.write({ enter: true, until: closed })).outcome).toEqual({
    kind: 'exited',
    exitCode: 3,
  });
});

it('probes only the hosts that monitors may probe', async () => {
  // Nothing is sent to it: the call is rejected before the start.
  const until = { kind: 'port', host: 'unlisted.invalid', port: 1 };
  await failsWith(stack.sh('true', { until }), 'forbidden', 'monitors.hosts');
});

describeWith(['python3', 'bwrap', 'nsenter'], 'a server that prints nothing', () => {
  it("is waited for on its sandbox's own network", async () => {
    const cwd = mkdtempSync(stack.scratch.path('work-'));
    const shell = await stack.shell('bash', { sandbox: 'offline', cwd });
    const port = await openPort();
    const until = [match('never'), { kind: 'port', port }];
    expect((await shell.wait(until, { timeoutMs: 500 })).kind).toBe('timeout');
    expect(await shell.exec({ command: serve(port), until })).toMatchObject({
      status: 'running',
      outcome: { kind: 'condition_met', index: 1 },
    });
  });

  it('is waited for by the CLI', async () => {
    const scratch = ownScratch();
    const port = await freePort();
    const statusOf = async (...args) => (await holdfast(scratch, args)).status;
    const command = `sleep 0.3; ${serve(port)}`;
    expect(await statusOf('start', '-n', 'web', '--port', `${port}`, '-c', command)).toBe(0);
    expect((await fetch(`http://127.0.0.1:${port}/`)).status).toBe(200);
    expect(await statusOf('wait', 'web', '--port', `127.0.0.1:${port}`)).toBe(0);
    expect((await holdfast(scratch, ['wait', 'web', '--port', '0'])).stderr).toContain('65535');
  });
});
