// `holdfast` inside a session: which installation it connects to, and the feedback loops that it
// rejects.
import { existsSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { holdfast, ownScratch, sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import { CLI } from '../../support/scratch.js';
import { EXIT, seen, textOf } from '../../support/sessions.js';

const HOLDFAST = `'${process.execPath}' '${CLI}'`;

describe('holdfast inside a session of local services', () => {
  it('connects to them in a non-default state directory, unless overridden', async () => {
    const [local, other] = [ownScratch(), ownScratch()];
    const inside = (command) => holdfast(local, ['run', '-c', command], { input: '' });
    await holdfast(local, ['start', '-n', 'sibling', '-c', 'cat']);
    expect((await inside(`${HOLDFAST} ls`)).stdout).toContain('sibling');
    expect(existsSync(`${local.user}/.local/state/holdfast`)).toBe(false);
    expect((await inside(`HOLDFAST_HOME=${other.home} ${HOLDFAST} status`)).status).toBe(3);
    for (const name of ['HOME', 'XDG_STATE_HOME'])
      expect((await inside(`${name}=${other.user} ${HOLDFAST} status`)).status).toBe(3);
    expect((await inside(`${HOLDFAST} status --home ${other.home}`)).status).toBe(3);
  });

  it('reads their config file, and gets no password', async () => {
    const local = ownScratch();
    const config = local.path('other.yaml');
    writeFileSync(config, 'owner: team\n');
    const outside = (...args) => holdfast(local, ['--config', config, ...args]);
    await outside('start', '-n', 'sibling', '-c', 'cat');
    expect((await outside('run', '-c', `${HOLDFAST} ls`)).stdout).toContain('sibling');
    const { password, username } = new URL((await outside('status', '--nats-url')).stdout.trim());
    const { stdout } = await outside('run', '--', 'env');
    expect(stdout).toContain(config);
    expect(stdout).not.toContain(password || username);
  });
});

const stack = sharedStack();

describe('holdfast inside a session of an external NATS server', () => {
  it("reaches that server, as the session's owner", async () => {
    const client = await stack.connect({ owner: 'ann' });
    await stack.sh('cat', { name: 'not-hers' });
    const session = await client.start({ name: 'hers', command: `${HOLDFAST} ls`, until: EXIT });
    expect(await textOf(session)).toMatch(/ hers /);
    expect(await textOf(session)).not.toContain('not-hers');
    expect(existsSync(`${stack.scratch.user}/.local/state/holdfast`)).toBe(false);
  });

  describeWith(['bwrap'], 'in a sandbox', () => {
    it('gets no details of the installation', async () => {
      const cwd = stack.scratch.path('nats');
      const session = await stack.sh('env', { sandbox: 'offline', cwd, until: EXIT });
      expect((await textOf(session)).match(/^HOLDFAST_\w+/gm)).toEqual(['HOLDFAST_SESSION']);
    });
  });
});

describe('following a session into itself', () => {
  /** A session that runs each line sent to it, and prints the exit code. */
  const runner = (name, params) =>
    stack.sh(
      `h() { ${HOLDFAST} "$@"; }; echo ready; while read -r x; do eval "$x"; echo "status $?."; done`,
      {
        name,
        cols: 300,
        ...params,
      },
    );

  const followed = (session) =>
    expect
      .poll(async () => (await session.call('terminal.visit', { action: 'list' })).visitors)
      .toHaveLength(1);

  it.each([
    ['h attach self0', true],
    ['h attach --read-only self1', true],
    ['h logs -f self2', true],
    ['h logs -f self3 | cat', true],
    ['h logs -f self4', false],
    [`env -u HOLDFAST_SESSION ${HOLDFAST} attach self5`, true],
    ['h exec self6 true', true],
  ])('is rejected: %s', async (line, pty) => {
    const name = /self\d/.exec(line)[0];
    const session = await runner(name, { pty });
    await session.write(`${line} 2>&1\n`);
    await seen(session, `runs inside ${name} itself`);
    await seen(session, /status \d+\./);
  });

  it('is allowed into a file, and without following', async () => {
    const session = await runner('filed');
    await session.write('h logs filed; h logs -f filed >copy &\n');
    await seen(session, 'status 0.');
    await session.write('until grep -q status copy; do sleep 0.1; done; expr 40 + 2\n');
    await seen(session, '42\n');
    expect(await textOf(session)).not.toContain('runs inside');
  });

  it('is rejected around a cycle of sessions, until the cycle is broken', async () => {
    const [a, b, c] = [await runner('a'), await runner('b'), await runner('c')];
    await a.write('h attach --read-only b\n');
    await followed(b);
    await b.write('h logs -f c\n');
    await followed(c);
    await c.write('h attach a\n');
    await seen(c, 'a session that a is already showing');
    await seen(c, 'status 125.');
    await a.write({ controls: ['\\'] });
    await seen(a, 'Detached');
    await c.write('h attach a\n');
    await seen(c, 'Detached. b keeps running');
  });

  it('is rejected through a session that it started', async () => {
    const outer = await runner('outer');
    await outer.write(`h run -c "echo begun-\\$((1+1)); read x; ${HOLDFAST} attach outer"\n`);
    await seen(outer, 'begun-2');
    await outer.write('\r');
    await seen(outer, 'a session that outer is already showing');
  });
});
