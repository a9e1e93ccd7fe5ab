// `exec` calls that find the shell busy or are cancelled, and signals that arrive too late.
import { describe, expect, it } from 'vitest';
import { ownGateway } from '../../support/gateway.js';
import { describeWith } from '../../support/needs.js';
import { eventually } from '../../support/processes.js';
import { match } from '../../support/sessions.js';
import { sharedProjects, TRANSPORTS } from './projects.js';

const { stack, gateway, newProject } = sharedProjects();

const STARTED = [{ kind: 'started' }];
const notRun = (reason) => ({
  isError: true,
  text: expect.stringMatching(RegExp(`The command was not run: .*${reason}`)),
});

function cancellable(client, args) {
  const controller = new AbortController();
  const ended = client.call('exec', args, { signal: controller.signal }).catch(() => {});
  return async () => {
    controller.abort();
    await ended;
  };
}

describe.each(TRANSPORTS)('over %s', (transport) => {
  /** Once a later call has its reply, the earlier calls have reached the server too. */
  const arrived = ({ call }) => call('list');

  it('parallel first calls start one shell, and each gets its own output and exit code', async () => {
    const { call } = await newProject(transport).connect();
    const numbers = [0, 1, 2, 3, 4, 5, 6, 7];
    const results = await Promise.all(
      numbers.map((n) =>
        call('exec', { command: `sleep 0.05; echo ${n} $((runs++)); (exit ${n})` }),
      ),
    );
    expect(results).toMatchObject(
      numbers.map((n) => ({ exitCode: n, output: expect.stringMatching(`^${n} \\d\n$`) })),
    );
    expect(results.map(({ output }) => Number(output[2])).sort()).toEqual(numbers);
    expect(results.filter(({ started }) => started)).toHaveLength(1);
    expect(results.filter(({ earlier }) => earlier)).toEqual([]);
    expect((await call('list')).sessions).toHaveLength(1);
  });

  it('calls run in order of arrival, except those that time out or are cancelled', async () => {
    const { connect, gate, open, touch, touched, exists } = newProject(transport);
    const client = await connect();
    const first = client.printed(`${touch('begun')}; ${gate('go')}; order=1`);
    await touched('begun');
    const second = client.printed('order=${order}2');
    await arrived(client);
    const cancel = cancellable(client, { command: touch('cancelled') });
    expect(await client.attempt('exec', { command: touch('late'), timeoutMs: 200 })).toMatchObject(
      notRun('timed out'),
    );
    const third = client.printed('echo ${order}3');
    await cancel();
    await eventually('the note', async () =>
      /cancelled command .* was not run/.test((await arrived(client)).text),
    );
    open('go');
    expect(await Promise.all([first, second, third])).toEqual(['', '', '123\n']);
    expect(['cancelled', 'late'].filter(exists)).toEqual([]);
  });

  it('a call waits for a command that was left running, and reports its exit code', async () => {
    const { connect, gate, open, touch, exists } = newProject(transport);
    const client = await connect();
    await client.call('exec', { command: `${gate('go')}; echo built; (exit 2)`, until: STARTED });
    expect(await client.attempt('exec', { command: touch('late') })).toMatchObject(
      notRun('still running "until'),
    );
    const next = client.call('exec', { command: 'echo next', timeoutMs: 30_000 });
    await arrived(client);
    open('go');
    expect(await next).toMatchObject({
      output: 'next\n',
      earlier: expect.stringMatching(/built\n.*exit code 2/),
    });
    expect(exists('late')).toBe(false);
  });

  it('a call queued behind a question fails, and is not typed as the answer', async () => {
    const { connect, gate, open, touch, touched } = newProject(transport);
    const client = await connect();
    const asking = client.call('exec', {
      command: `${touch('begun')}; ${gate('go')}; read -p 'Sure? ' x; echo got $x`,
    });
    await touched('begun');
    const behind = client.attempt('exec', { command: 'echo behind' });
    await arrived(client);
    open('go');
    expect([await asking, await behind]).toMatchObject([
      { status: 'needs_input' },
      notRun('waits for input'),
    ]);
    expect((await client.call('send', { text: 'yes' })).output).toContain('got yes\n');
  });

  it('two clients take turns in a shell that they share', async () => {
    const { connect } = newProject(transport);
    const clients = [await connect(), await connect()];
    const outputs = await Promise.all(
      [...clients, ...clients].map(({ printed }) =>
        printed('sleep 0.1; echo $((++runs))', { session: 'shared' }),
      ),
    );
    expect(outputs.sort()).toEqual(['1\n', '2\n', '3\n', '4\n']);
  });

  it('a cancelled exec leaves its output for read, and its exit code for the next exec', async () => {
    const { connect, gate, open, touch, touched } = newProject(transport);
    const client = await connect();
    for (const next of ['read', 'exec']) {
      const cancel = cancellable(client, {
        command: `echo be''fore; ${touch(`${next}-begun`)}; ${gate(next)}; echo af''ter; (exit 3)`,
      });
      await touched(`${next}-begun`);
      await cancel();
      await eventually('the note', async () =>
        (await arrived(client)).text.includes('was not interrupted'),
      );
      open(next);
      await eventually(
        'the prompt',
        async () => (await arrived(client)).sessions[0].state === 'prompt',
      );
      if (next === 'read') expect((await client.call('read')).output).toContain('before\nafter\n');
      else
        expect((await client.call('exec', { command: 'true' })).earlier).toMatch(
          /before\nafter\n.*exit code 3/,
        );
    }
  });

  describeWith(['zsh', 'fish', 'dash'], 'a signal that comes after the command has ended', () => {
    it.each(['bash', 'zsh', 'fish', 'dash'])(
      'reports that nothing is running, and does not signal %s',
      async (shell) => {
        const { call, printed } = await newProject(transport).connect();
        const { sessionId } = await call('start', { session: 'main', shell });
        await call('exec', {
          command: 'sh -c "echo going; exec sleep 600"',
          until: [match('going\n')],
        });
        expect(await call('signal', { signal: 'kill' })).toMatchObject({
          finished: { exitCode: 137 },
        });
        for (const signal of ['kill', 'hangup', 'interrupt']) {
          const { notes, state } = await call('signal', { signal });
          expect([notes[0], state]).toEqual([
            expect.stringContaining('nothing is running'),
            'prompt',
          ]);
        }
        expect(await printed('echo $HOLDFAST_SESSION')).toBe(`${sessionId}\n`);
      },
    );
  });

  it('a signal to an ended session reports that nothing is running', async () => {
    const { call } = await newProject(transport).connect();
    await call('start', { session: 'job', command: 'exit 5', until: [{ kind: 'exit' }] });
    expect(await call('signal', { session: 'job', signal: 'kill' })).toMatchObject({
      exitCode: 5,
      text: expect.stringContaining('nothing is running'),
    });
  });
});

it('a cancellation sent to another gateway ends the call, and a read there returns the output', async () => {
  const { connect, gate, open, touch, touched, exists } = newProject('http');
  const second = await ownGateway(stack);
  const route = (message) => (message?.params?.name === 'exec' ? gateway : second);
  const client = await connect({ route });
  await client.printed('echo to""ld');
  const cancelRunning = cancellable(client, {
    command: `echo be''fore; ${touch('begun')}; ${gate('go')}; echo af''ter`,
  });
  await touched('begun');
  const cancelQueued = cancellable(client, { command: touch('cancelled') });
  const probe = () => client.attempt('exec', { command: 'true', timeoutMs: 100 });
  await probe();
  await cancelQueued();
  await eventually('the note', async () =>
    /cancelled command .* was not run/.test((await probe()).text),
  );
  await cancelRunning();
  await eventually('the note', async () => (await probe()).text.includes('was not interrupted'));
  open('go');
  await eventually(
    'the prompt',
    async () => (await client.call('list')).sessions[0].state === 'prompt',
  );
  const { output } = await client.call('read');
  expect(output).toContain('before\nafter\n');
  expect([output.includes('told'), exists('cancelled')]).toEqual([false, false]);
});
