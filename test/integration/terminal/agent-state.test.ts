// Agents in terminals, with a stand-in that a user's rules describe; and programs' notifications.
import { randomBytes } from 'node:crypto';
import { existsSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe, expect, it } from 'vitest';
import { holdfast, sharedStack } from '../../support/fixtures.js';
import { eventually } from '../../support/processes.js';
import {
  dataOf,
  eventOf,
  EXIT,
  failsWith,
  INPUT,
  match,
  PROMPT,
  reached,
} from '../../support/sessions.js';

const FAKE = fileURLToPath(new URL('../../support/fake-interface.js', import.meta.url));
const [IDLE, BLOCKED] = [{ kind: 'idle' }, { kind: 'blocked' }];

const rules = [
  { state: 'blocked', screen: '^\\[yes\\] no', lines: 1 },
  { state: 'working', title: '^\\* ' },
  { state: 'idle', screen: '^prompt>', lines: 1 },
];
const stack = sharedStack({
  settings: { TERMINAL_AGENTS: JSON.stringify({ fake: { programs: ['fake-interface'], rules } }) },
});

const start = (params, ...args) =>
  stack.client.start({
    argv: [process.execPath, FAKE, ...args],
    cwd: stack.scratch.user,
    until: IDLE,
    ...params,
  });
const cli = (...args) => holdfast(stack.scratch, ['--nats', stack.nats.url, ...args]);
const finish = (prompt) => writeFileSync(`${stack.scratch.user}/${prompt}`, '');
const statesOf = async (session) =>
  (await dataOf(session, 'agent_state')).map(({ state, turnFinished }) =>
    turnFinished ? 'finished' : state,
  );
const becomes = (session, state) =>
  eventually(state, async () => (await session.refresh()).agent?.state === state);

describe.concurrent('an agent in a terminal', () => {
  it('ends a wait with its turn, not with the idle state before it', async () => {
    const session = await start();
    expect(session.facts).toMatchObject({
      agent: { agentId: 'fake', state: 'idle', turns: 0 },
      activity: { state: 'idle' },
    });
    const turn = session.write({ text: 'first', enter: true, until: INPUT });
    await becomes(session, 'working');
    expect(session.facts.activity.state).toBe('busy');
    finish('first');
    expect((await turn).session.agent).toMatchObject({ state: 'idle', turns: 1 });
    // An empty line starts no turn.
    await session.write({ enter: true });
    await reached(session, IDLE);
    expect(await statesOf(session)).toEqual(['starting', 'idle', 'working', 'finished']);
    expect(await dataOf(session, 'needs_input')).toEqual([]);
  });

  it('reports each of two dialogs once, and keeps prompts out of them', async () => {
    const session = await start();
    const { outcome } = await session.write({ text: 'ask', enter: true, until: [IDLE, BLOCKED] });
    expect([outcome.index, session.facts.activity.state]).toEqual([1, 'needs_input']);
    const prompt = session.write({ text: 'next task', enter: true });
    await failsWith(prompt, 'terminal_busy', 'fake shows a dialog ("Allow step 1?")');
    const key = await session.write({ text: 'y', enter: true, answer: true });
    expect(key.acceptedBytes).toBe(1);
    await session.write({ keys: ['enter'], until: BLOCKED });
    expect(session.facts.agent.detail).toBe('Allow step 2?');
    await session.write({ text: 'yes', enter: true, answer: true });
    // The dialog is still on the screen, but has been answered.
    await session.write({ text: 'quit', enter: true, until: EXIT });
    expect(session.facts.agent).toBeUndefined();
    const lines = (await dataOf(session, 'needs_input')).map(({ line }) => line);
    expect(lines).toEqual(['Allow step 1?', 'Allow step 2?']);
    expect((await statesOf(session)).at(-1)).toBe('gone');
  });

  it('gets the text of `send` only once it has started', async () => {
    const session = await start({ until: undefined }, '2500');
    await becomes(session, 'starting');
    finish('early');
    expect(await cli('send', session.id, 'early', '--idle')).toMatchObject({ status: 0 });
    expect((await session.screen()).text).toContain('early');
    expect((await cli('ls')).stdout).toContain('fake idle');
  });

  it("is followed from a shell's prompt, until it is suspended or exits", async () => {
    const shell = await stack.shell('bash', { until: PROMPT });
    const ran = await shell.exec(`sh -c '${process.execPath} ${FAKE}; true'`);
    expect(ran).toMatchObject({ status: 'needs_input', session: { agent: { state: 'idle' } } });
    finish('typed');
    await shell.write({ text: 'typed', enter: true, until: IDLE });
    await shell.write({ keys: ['ctrl+z'], until: PROMPT });
    expect(shell.facts.agent).toBeUndefined();
    await shell.write({ text: 'fg', enter: true, until: IDLE });
    expect(shell.facts.agent).toMatchObject({ state: 'idle', turns: 1 });
    const quit = await cli('send', shell.id, 'quit', '--idle');
    expect(quit).toMatchObject({ status: 125, stderr: expect.stringContaining('no agent is') });
    await shell.exec('read -r line');
    expect(shell.facts).toMatchObject({ activity: { state: 'needs_input' } });
    expect(shell.facts.agent).toBeUndefined();
  });
});

describe.concurrent('notifications', () => {
  it('become events, even just before the exit', async () => {
    const session = await stack.sh(String.raw`printf '\033]0;t\a\033]777;notify;CI;Passed\a\a'`);
    await session.wait(EXIT);
    expect(await dataOf(session, 'notification')).toEqual([
      { source: 'osc777', title: 'CI', text: 'Passed', cursor: 29 },
      { source: 'bell', text: '', cursor: 30 },
    ]);
  });

  it('are limited, and noise does not crowd out a message', async () => {
    writeFileSync(`${stack.scratch.user}/binary`, randomBytes(1 << 20));
    const session = await stack.sh(String.raw`stty -echo; cat binary; printf '\030\033]9;Done\a'`);
    await session.wait(EXIT);
    const events = await dataOf(session, 'notification');
    expect(events.length).toBeLessThan(10);
    expect(events.at(-1)).toMatchObject({ text: 'Done', dropped: expect.any(Number) });
  });
});

it("keeps states and notifications exact across a supervisor's kill", async () => {
  const [working, blocked] = await Promise.all([start(), start()]);
  await working.write({ text: 'outage', enter: true });
  await blocked.write({ text: 'ask', enter: true, until: BLOCKED });
  await becomes(working, 'working');
  const notifier = await stack.sh(
    String.raw`printf '\033]9;one\a'; until [ -e outage ]; do sleep 0.1; done
      printf '\033]9;two\a'; touch notified; echo end; sleep 600`,
  );
  await eventOf(notifier, 'notification');
  const { agent } = blocked.facts;

  await stack.killSupervisor();
  finish('outage');
  const exists = (name) => existsSync(`${stack.scratch.user}/${name}`);
  await eventually('the programs', () => exists('notified') && exists('outage.done'));
  await stack.startSupervisor();

  await Promise.all([
    reached(working, IDLE),
    reached(blocked, BLOCKED),
    reached(notifier, match('end')),
  ]);
  expect(await statesOf(working)).toEqual(['starting', 'idle', 'working', 'finished']);
  expect(await statesOf(blocked)).toEqual(['starting', 'idle', 'blocked']);
  expect(blocked.facts.agent).toEqual(agent);
  expect((await dataOf(notifier, 'notification')).map(({ text }) => text)).toEqual(['one', 'two']);
});
