// The directory and environment in which the MCP tools run a command or start a session.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { describe, expect, it, onTestFinished } from 'vitest';
import { freePort } from '../../../src/local/private-nats.js';
import { holdfast, ownScratch } from '../../support/fixtures.js';
import { mcpClient } from '../../support/mcp-client.js';
import { describeWith } from '../../support/needs.js';
import { kill } from '../../support/processes.js';
import { EXIT } from '../../support/sessions.js';
import { sharedProjects, TRANSPORTS } from './projects.js';

const { stack, newProject } = sharedProjects();

const SHELLS = ['bash', 'zsh', 'fish', 'dash'];
const ODD = "it's a \\ dir";

/** Returns a client whose shell is in the project's subdirectory `ODD`, with `WORD` exported. */
async function clientInOddDirectory(transport, params) {
  const project = newProject(transport);
  const oddPath = `${project.directory}/${ODD}`;
  mkdirSync(`${oddPath}/deeper`, { recursive: true });
  const client = await project.connect();
  const { sessionId } = await client.call('start', {
    session: 'main',
    cwd: project.directory,
    ...params,
  });
  await client.printed(`cd it*; export WORD='two\nlines'`);
  const killShell = async () => {
    const session = await stack.client.session(sessionId);
    await session.signal('kill');
    await session.wait(EXIT);
  };
  return { ...project, ...client, oddPath, killShell };
}

const run = async ({ call }, command, params) =>
  (await call('start', { session: 'job', command, until: [EXIT], ...params })).output;

describe.each(TRANSPORTS)('over %s', (transport) => {
  describeWith(SHELLS, 'in each shell', () => {
    it.each(SHELLS)(
      "start inherits the directory of %s, and exec's cwd applies to one command",
      async (shell) => {
        const client = await clientInOddDirectory(transport, { shell });
        const { oddPath, directory, printed } = client;
        expect(await run(client, 'pwd; echo "$WORD"')).toBe(`${oddPath}\ntwo\nlines\n`);
        expect(
          await run(client, 'pwd; echo "$WORD"', { cwd: directory, env: { WORD: 'own' } }),
        ).toBe(`${directory}\nown\n`);
        await client.call('start', { session: 'second' });
        expect(await printed('pwd; echo "$WORD"', { session: 'second' })).toBe(
          `${oddPath}\ntwo\nlines\n`,
        );
        expect([await printed('pwd', { cwd: 'deeper' }), await printed('pwd')]).toEqual([
          `${oddPath}/deeper\n`,
          `${oddPath}\n`,
        ]);
      },
    );

    it.each(SHELLS)(
      'a replacement for %s has the same program, size, directory and environment',
      async (shell) => {
        const { call, killShell, oddPath } = await clientInOddDirectory(transport, {
          shell,
          rows: 21,
          cols: 77,
        });
        await killShell();
        const next = await call('exec', { command: 'pwd; echo "$WORD"; stty size' });
        expect(next).toMatchObject({ started: true, output: `${oddPath}\ntwo\nlines\n21 77\n` });
        expect(next.notes[0]).toMatch(
          /SIGKILL\. This one has its directory and exported variables\. .* variables are gone/,
        );
        expect((await call('list')).sessions[0].command).toMatch(RegExp(`/${shell}$`));
      },
    );
  });

  describeWith(SHELLS, 'a call queued behind a command that ends the shell', () => {
    it.each([
      ['fish', 'exit 3'],
      ['dash', 'exit 3'],
      ['bash', 'exec false'],
      ['zsh', 'exec false'],
    ])('runs in the replacement for %s', async (shell, ending) => {
      const { call, printed, gate, open, touch, touched, oddPath } = await clientInOddDirectory(
        transport,
        {
          shell,
        },
      );
      const last = call('exec', { command: `${touch('begun')}; sh -c '${gate('go')}'; ${ending}` });
      await touched('begun');
      const next = printed('pwd; echo "$WORD"');
      await call('list');
      open('go');
      expect((await last).status).toBe('finished');
      expect(await next).toBe(`${oddPath}\ntwo\nlines\n`);
    });
  });

  it('a shell ended by set -e is replaced with its final directory and environment', async () => {
    const { call, oddPath } = await clientInOddDirectory(transport, { shell: 'dash' });
    const ended = await call('exec', {
      command: 'set -eu; local=1; cd deeper; export LAST=1; false',
    });
    expect(ended.notes.at(-1)).toContain('the shell ended with it');
    expect((await call('exec', { command: 'echo "$PWD $LAST ${local-gone}"' })).output).toBe(
      `${oddPath}/deeper 1 gone\n`,
    );
  });

  it("a command is not run elsewhere when its shell's directory has been deleted", async () => {
    const { attempt, printed, killShell, oddPath, touch, exists } =
      await clientInOddDirectory(transport);
    rmSync(oddPath, { recursive: true });
    expect((await attempt('start', { session: 'job', command: touch('ran') })).text).toMatch(
      /with no cwd it starts in .*where main is/,
    );
    await killShell();
    expect(await attempt('exec', { command: touch('ran') })).toMatchObject({
      isError: true,
      text: expect.stringMatching(/was not run[^]*This one has its exported variables/),
    });
    expect([exists('ran'), await printed('echo "$WORD"')]).toEqual([false, 'two\nlines\n']);
  });

  it('the replacement for a closed shell inherits nothing', async () => {
    const { call, oddPath } = await clientInOddDirectory(transport);
    await call('close', { session: 'main' });
    const { output, cwd, notes } = await call('exec', { command: 'echo "${WORD-unset}"' });
    expect([output, cwd === oddPath, notes[0]]).toEqual([
      'unset\n',
      false,
      expect.stringContaining('All its variables are gone'),
    ]);
  });

  describeWith(['bwrap'], 'a sandbox', () => {
    it('inherits no environment from a shell outside it', async () => {
      const client = await clientInOddDirectory(transport);
      const { output, notes } = await client.call('start', {
        session: 'job',
        command: 'pwd; echo "${WORD-unset}"',
        sandbox: 'offline',
        until: [EXIT],
      });
      expect([output, notes[1]]).toEqual([
        `${client.oddPath}\nunset\n`,
        expect.stringContaining('lacks the variables'),
      ]);
    });

    it('passes nothing to a session outside it, and also contains its replacement', async () => {
      const client = await clientInOddDirectory(transport, { sandbox: 'offline' });
      const { call, printed, killShell, oddPath, directory, touch, exists } = client;
      const outside = await run(client, 'pwd; echo "${WORD-unset}"');
      expect([outside.includes(ODD), outside.endsWith('unset\n')]).toEqual([false, true]);
      expect(await run(client, 'echo "$WORD"', { sandbox: 'offline' })).toBe('two\nlines\n');
      await killShell();
      expect(await printed(`pwd; echo "$WORD"; ${touch('same')}`)).toBe(`${oddPath}\ntwo\nlines\n`);
      expect(exists('same')).toBe(true);
      const [{ sessionId }] = (await call('list')).sessions;
      expect((await stack.client.session(sessionId)).facts).toMatchObject({
        sandbox: 'offline',
        cwd: directory,
      });
    });
  });

  describeWith(['python3'], 'start with a port', () => {
    const serve = (port) => ({
      session: 'web',
      command: `sleep 0.3; exec python3 -m http.server --bind 127.0.0.1 ${port} 2>/dev/null`,
      until: [{ kind: 'port', port }],
    });

    it('returns once the port is open', async () => {
      const { call } = await newProject(transport).connect();
      const port = await freePort();
      expect((await call('start', serve(port))).notes.at(-1)).toBe(`port ${port} is open`);
      expect((await fetch(`http://127.0.0.1:${port}/`)).status).toBe(200);
    });

    it('warns if another program already has the port', async () => {
      const { call } = await newProject(transport).connect();
      const stale = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
      onTestFinished(() => stale.close());
      await once(stale, 'listening');
      expect((await call('start', serve(stale.address().port))).notes.at(-1)).toContain(
        'another program may have it',
      );
    });
  });
});

it('start sees what .bashrc adds to PATH before any exec, and deletes its scratch shell', async () => {
  const scratch = ownScratch();
  mkdirSync(`${scratch.user}/tools`);
  writeFileSync(`${scratch.user}/tools/mine`, '#!/bin/sh\necho found\n', { mode: 0o755 });
  writeFileSync(`${scratch.user}/.profile`, '. ~/.bashrc\n');
  writeFileSync(
    `${scratch.user}/.bashrc`,
    'case $- in *i*) ;; *) return ;; esac\nPATH=~/tools:$PATH\n',
  );
  const client = await mcpClient(scratch);
  expect(await run(client, 'mine')).toBe('found\n');
  expect((await client.call('list', { all: true })).sessions).toMatchObject([{ session: 'job' }]);
});

it("start inherits the shell's environment after the services restart", async () => {
  const scratch = ownScratch();
  const client = await mcpClient(scratch);
  await client.printed('export WORD=kept');
  const { stdout } = await holdfast(scratch, ['status', '--pids']);
  for (const service of stdout.trim().split(/\s+/)) await kill(Number(service));
  expect(await run(client, 'echo $WORD')).toBe('kept\n');
  expect(await client.call('exec', { command: 'true' })).not.toHaveProperty('earlier');
});

describe('a client', () => {
  it('starts a command without a variable that its shell has unset', async () => {
    const client = await clientInOddDirectory('stdio');
    const home = `${client.directory}/home`;
    mkdirSync(home);
    writeFileSync(`${home}/.profile`, 'export FROM_PROFILE=1\n');
    await client.printed(`export HOME=${home}; unset FROM_PROFILE`);
    expect(await run(client, 'echo "<$FROM_PROFILE>"')).toBe('<>\n');
  });

  it('waits for its previous command when exec has no command', async () => {
    const { call } = await clientInOddDirectory('stdio');
    const both = [call('exec', { command: 'sleep 0.3; exit 9' }), call('exec', {})];
    expect((await Promise.all(both)).map(({ exitCode }) => exitCode)).toEqual([9, 9]);
  });

  it("reads a piped session's stderr interleaved with stdout, exactly once", async () => {
    const { call } = await newProject('stdio').connect();
    const { id } = await stack.sh('echo one; sleep 0.2; echo two >&2; sleep 0.2; echo three', {
      pty: false,
      until: EXIT,
    });
    expect((await call('read', { session: id })).output).toBe('one\ntwo\nthree\n');
    expect(await call('read', { session: id })).toMatchObject({ output: '', more: false });
    expect((await call('search', { session: id, pattern: 't' })).matches).toEqual([
      { line: 'two', stream: 'stderr', cursor: 0 },
      { line: 'three', stream: 'stdout', cursor: 4 },
    ]);
  });
});
