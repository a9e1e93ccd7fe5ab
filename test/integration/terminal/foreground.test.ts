// The facts `currentDirectory` and `currentCommand`.
import { mkdirSync, rmdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { beforeAll, expect, it } from 'vitest';
import { agentsSetting, asked, ended, newAgent, script, shell } from '../../support/agents.js';
import { sharedStack } from '../../support/fixtures.js';
import { describeWith } from '../../support/needs.js';
import { EXIT, INPUT, PROMPT, reached, seen } from '../../support/sessions.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });
const path = (name) => `${stack.scratch.user}/${name}`;

beforeAll(() => {
  for (const name of ['a b', 'real']) mkdirSync(path(name));
  symlinkSync(path('real'), path('link'));
});

const placeOf = ({ currentDirectory, currentCommand }) => [currentDirectory, currentCommand];

/** As a list shows it, which samples less than `session.get` does. */
async function listed({ id }) {
  const { sessions } = await stack.client.call('session.list', { idPrefixes: [id] });
  return placeOf(sessions[0]);
}

async function type(session, text, until) {
  const { outcome } = await session.call('terminal.write', { text, enter: true, until });
  expect(outcome.kind).toBe('condition_met');
}

async function followsTypedCommands(session) {
  await reached(session, PROMPT);
  expect(await listed(session)).toEqual([stack.scratch.user, undefined]);
  await type(session, 'cd "a b"', PROMPT);
  expect(await listed(session)).toEqual([path('a b'), undefined]);
  await type(session, 'cat -n', INPUT);
  expect(await listed(session)).toEqual([path('a b'), 'cat -n']);
  await session.call('terminal.write', { keys: ['ctrl-d'], until: PROMPT });
  expect(placeOf(await session.refresh())).toEqual([path('a b'), undefined]);
}

for (const name of ['bash', 'zsh', 'fish', 'sh']) {
  describeWith([name], name, () => {
    it('follows what is typed', async () => followsTypedCommands(await stack.shell(name)));
  });
}

it('follows a shell without hooks', async () => {
  const argv = ['bash', '--norc', '--noprofile'];
  await followsTypedCommands(await stack.client.start({ argv, cwd: stack.scratch.user }));
});

it("is right in an exec's own reply, keeps a symbolic link, and outlives the supervisor and the shell", async () => {
  const session = await stack.shell();
  const { session: facts } = await session.exec({ command: 'cd link' });
  expect(placeOf(facts)).toEqual([path('link'), undefined]);
  await type(session, 'cat | cat', INPUT);
  await stack.restartSupervisor();
  expect(await listed(session)).toEqual([path('link'), 'cat | cat']);
  await session.close();
  expect(await listed(session)).toEqual([path('link'), undefined]);
});

it('follows a command that changes directory, and a shell inside the shell', async () => {
  const session = await stack.shell();
  await reached(session, PROMPT);
  await type(session, 'cd real && PS1= bash --norc', INPUT);
  expect(await listed(session)).toEqual([path('real'), 'cd real && PS1= bash --norc']);
  await type(session, 'cd /; cat -A', INPUT);
  await expect.poll(() => listed(session)).toEqual(['/', 'cat -A']);
});

it.each([true, false])('follows a plain program (pty: %s)', async (pty) => {
  mkdirSync(path(`gone-${pty}`));
  const command = `read line; cd gone-${pty}; echo moved; read line`;
  const session = await stack.sh(command, { pty });
  expect(await listed(session)).toEqual([stack.scratch.user, command]);
  await session.write('\n');
  await seen(session, 'moved');
  rmdirSync(path(`gone-${pty}`));
  expect(await listed(session)).toEqual([path(`gone-${pty}`), command]);
  await session.write('\n');
  await session.wait(EXIT);
  expect(await listed(session)).toEqual([stack.scratch.user, undefined]);
});

it('notices a change of directory that prints nothing', async () => {
  const session = await stack.sh(
    'echo ready; until [ -e go ]; do sleep 0.1; done; cd /; sleep 600',
  );
  expect((await listed(session))[0]).toBe(stack.scratch.user);
  writeFileSync(path('go'), '');
  await expect.poll(async () => (await listed(session))[0]).toBe('/');
});

it("names an agent's tool while it is open", async () => {
  const agent = await newAgent(stack);
  const turnId = await agent.prompt(script(shell(`make ${'x'.repeat(300)}`)));
  const action = await asked(agent, turnId);
  expect(await listed(agent)).toEqual([agent.facts.cwd, `make ${'x'.repeat(251)}`]);
  await agent.respond(action.actionId, 'allow');
  await ended(agent, turnId, 'completed');
  expect(await listed(agent)).toEqual([agent.facts.cwd, undefined]);
});
