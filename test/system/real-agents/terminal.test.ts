// Each real agent's own terminal interface: prompts reach its model, and its state is reported rightly.
import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { holdfast } from '../../support/fixtures.js';
import { eventually } from '../../support/processes.js';
import { dataOf, onScreen } from '../../support/sessions.js';
import { realStack } from './real-stack.js';
import { SETUPS } from './setups/all.js';
import { StateSamples } from './state-samples.js';
import { INTERFACES } from './terminal-interfaces.js';

const words = (count) => Array.from({ length: count }, (_, index) => `word${index}`).join(' ');

const TEXTS = {
  short: 'go',
  long: words(160),
  'multi-line': 'first line\n  second line\n\nlast line',
};

/** What the agents' dialogs and status lines say, as a reply might quote it. */
const QUOTED_DIALOGS = [
  '✽ Working… (3s • esc to interrupt)',
  '△ Permission required',
  'Waiting for user confirmation...',
  'Do you wish to proceed?',
  '❯ 1. Yes',
  'Press enter to confirm or esc to cancel',
].join('\n\n');

function gate() {
  let open;
  return Object.assign(new Promise((resolve) => (open = resolve)), { open });
}

function loadEveryCore() {
  for (let count = 0; count < 2 * availableParallelism(); count++) {
    const child = spawn('sh', ['-c', 'while :; do :; done'], { stdio: 'ignore' });
    onTestFinished(() => void child.kill('SIGKILL'));
  }
}

describe.each(Object.keys(SETUPS))('%s in its own terminal interface', (agentId) => {
  const { stack, model } = realStack(agentId);
  const hasRules = agentId !== 'copilot';
  const samples = new StateSamples();
  let session, ui, cwd;

  async function shows(text) {
    const { kind } = await session.wait(onScreen(text), { timeoutMs: 150_000 });
    expect(kind, (await session.screen()).text).toBe('condition_met');
  }

  /** One at a time, because two escapes in a row would be read as one key. */
  async function press(keys) {
    for (const key of keys) {
      await session.write({ keys: [key] });
      await session.wait({ kind: 'quiet', durationMs: 200 }, { timeoutMs: 600 });
    }
  }

  beforeAll(async () => {
    const { definition } = SETUPS[agentId];
    const { env } = typeof definition === 'function' ? definition(model.url) : definition;
    mkdirSync((cwd = stack.scratch.path('project')));
    ui = { ...SETUPS[agentId], ...INTERFACES[agentId](stack.scratch.user, cwd) };
    const params = { env: { ...env, ...ui.env }, cwd, rows: 30, cols: 100 };
    if (ui.line) {
      session = await stack.shell('bash', { ...params, until: { kind: 'prompt' } });
      await session.write({ text: ui.line, enter: true });
    } else session = await stack.client.start({ argv: ui.argv, ...params });
    if (ui.trust) {
      await shows(ui.trust[0]);
      await samples.take(session, 'blocked', 'the trust screen');
      await press(ui.trust.slice(1));
    }
    await shows(ui.ready);
  }, 180_000);
  afterAll(() => session.close());

  const trySend = (...args) =>
    holdfast(stack.scratch, ['--nats', stack.nats.url, 'send', session.id, ...args]);
  const send = async (...args) =>
    expect(await trySend(...args)).toMatchObject({ status: 0, stderr: '' });

  async function submits(text, deliver) {
    const marker = model.script(({ marker }) => ({ text: [`Answered ${marker.slice(7, -4)}.`] }));
    await deliver(`${text} ${marker}`);
    const { kind } = await session.wait(onScreen(`Answered ${marker.slice(7, -4)}.`), {
      timeoutMs: 200_000,
    });
    expect(kind, (await session.screen()).text).toBe('condition_met');
    const { all } = model.requests.find((request) => request.marker === marker);
    expect(all).toContain(`${text} ${marker}`);
  }

  // The truth comes from the script. The agent is working while the model holds its reply or the command
  // runs, blocked from when it shows the model's request until a key answers it, and otherwise idle.
  it.runIf(hasRules)('is reported as working, blocked or idle', async () => {
    const sample = (truth, name) => samples.take(session, truth, name);
    const prompt = (...replies) => {
      const marker = model.script(...replies);
      return session.write({ text: `go ${marker}`, enter: true }).then(() => marker);
    };
    const isAsked = (marker) =>
      eventually('the prompt', () => model.requests.some((r) => r.marker === marker));
    await sample('idle', 'before any prompt');

    const [first, last] = [gate(), gate()];
    const text = [first.then(() => `${QUOTED_DIALOGS}\n\nQuoted.\n\n`), last.then(() => 'Ended.')];
    const marker = await prompt({ text });
    let isOver = false;
    const turn = session.wait([{ kind: 'idle' }, { kind: 'blocked' }], { timeoutMs: 200_000 });
    void turn.then(() => (isOver = true));
    await isAsked(marker);
    await sample('working', 'waiting for the model');
    first.open();
    await sample('working', 'streaming quoted dialogs');
    expect(isOver).toBe(false);
    last.open();
    await shows('Ended.');
    await sample('idle', 'below quoted dialogs');
    expect(await turn).toMatchObject({ kind: 'condition_met', index: 0 });

    const command = 'touch began; until [ -e finish ]; do sleep 0.2; done';
    writeFileSync(`${cwd}/job.sh`, command);
    await prompt(ui.shell('sh job.sh'), { text: ['Ran it.'] });
    await shows(ui.approval);
    await sample('blocked', 'an approval');
    expect((await trySend('and another thing')).stderr).toContain('shows a dialog');
    await session.resize({ cols: 40 });
    await sample('blocked', 'an approval in 40 columns');
    expect(existsSync(`${cwd}/began`)).toBe(false);
    await session.write({ keys: ['enter'] });
    await eventually('the command', () => existsSync(`${cwd}/began`));
    await sample('working', 'a command in 40 columns');
    writeFileSync(`${cwd}/finish`, '');
    await shows('Ran it.');
    await sample('idle', 'after a command, in 40 columns');
    await session.resize({ cols: 140 });

    await press(ui.beforeAsking ?? []);
    const held = gate();
    await prompt(ui.ask('Which colour?', ['Red', 'Teal']), { text: [held.then(() => 'Late.')] });
    await shows('Teal');
    await sample('blocked', 'a question');
    const asked = model.requests.length;
    await session.write({ keys: ['enter'] });
    await eventually('the answer', () => model.requests.length > asked);
    await sample('working', 'after an answer');
    await press(ui.interrupt ?? ['escape']);
    await sample('idle', 'after Escape');
    held.open();
    await press(ui.beforeAsking ?? []);

    console.log(`${agentId}: ${samples}`);
    const { right, of } = samples.score(['seen']);
    expect(right / of, JSON.stringify(samples.stretches)).toBeGreaterThanOrEqual(0.95);
    expect(samples.missedDialogs).toEqual([]);
    // Events also cover the time between the samples.
    const events = await dataOf(session, 'agent_state');
    const dialogs = events.filter(({ state }) => state === 'blocked');
    expect(dialogs, JSON.stringify(events)).toHaveLength(ui.trust ? 3 : 2);
    expect(dialogs.at(-1).detail).toBe('Which colour?');
    expect(await dataOf(session, 'needs_input')).toHaveLength(dialogs.length);
    expect(session.facts.agent, JSON.stringify(events)).toMatchObject({ agentId, turns: 3 });
    if (!ui.ownHookRan) return;
    expect(session.facts.agent.conversationId).toMatch(/^[\w-]{20,}$/);
    expect(existsSync(ui.ownHookRan)).toBe(true);
  });

  it.each(Object.keys(TEXTS))('takes a %s prompt, typed and pasted', async (kind) => {
    await submits(TEXTS[kind], (text) => send(text));
    await submits(TEXTS[kind], (paste) => session.write({ paste, enter: true }));
  });

  it('takes a paste that is larger than the terminal holds', async () => {
    await submits(words(1500), (text) => send('--paste', text));
  });

  it('takes Enter as a key, alone, and as the end of the text', async () => {
    await submits('by a key', (text) => send(text, '--key', 'enter'));
    await submits('by a newline', (text) => send(`${text}\n`));
    await submits('by a return', (text) => session.write(`${text}\r`));
    await submits('by itself', (text) =>
      Promise.all([session.write(text), session.write({ enter: true })]),
    );
  });

  it('takes each kind of prompt while every core is busy', async () => {
    loadEveryCore();
    for (const each of Object.values(TEXTS))
      await submits(each, (text) => session.write({ text, enter: true }));
  });
});
