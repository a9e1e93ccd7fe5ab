// Prompts that are sent to each real agent's own terminal interface reach its model.
import { spawn } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { holdfast } from '../../support/fixtures.js';
import { onScreen } from '../../support/sessions.js';
import { realStack } from './real-stack.js';
import { SETUPS } from './setups/all.js';
import { INTERFACES } from './terminal-interfaces.js';

const words = (count) => Array.from({ length: count }, (_, index) => `word${index}`).join(' ');

const TEXTS = {
  short: 'go',
  long: words(160),
  'multi-line': 'first line\n  second line\n\nlast line',
};

function loadEveryCore() {
  for (let count = 0; count < 2 * availableParallelism(); count++) {
    const child = spawn('sh', ['-c', 'while :; do :; done'], { stdio: 'ignore' });
    onTestFinished(() => void child.kill('SIGKILL'));
  }
}

describe.each(Object.keys(SETUPS))('%s in its own terminal interface', (agentId) => {
  const { stack, model } = realStack(agentId);
  let session;
  beforeAll(async () => {
    const { definition } = SETUPS[agentId];
    const { env } = typeof definition === 'function' ? definition(model.url) : definition;
    const cwd = stack.scratch.path('project');
    mkdirSync(cwd);
    const { ready, ...program } = INTERFACES[agentId](stack.scratch.user, cwd, model.url);
    session = await stack.client.start({ ...program, env: { ...env, ...program.env }, cwd });
    const { kind } = await session.wait(onScreen(ready), { timeoutMs: 150_000 });
    expect(kind, (await session.screen()).text).toBe('condition_met');
  }, 180_000);
  afterAll(() => session.close());

  const send = async (...args) => {
    const sent = await holdfast(stack.scratch, [
      '--nats',
      stack.nats.url,
      'send',
      session.id,
      ...args,
    ]);
    expect(sent).toMatchObject({ status: 0, stderr: '' });
  };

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
