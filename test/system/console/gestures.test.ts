// Tests that one gesture causes one action: double clicks and taps, held keys, and keys in menus.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { unpack } from '../../../src/protocol/msgpack.js';
import { agentsSetting, newAgent, script, turn } from '../../support/agents.js';
import { button, gone, needOf, sees, sharedConsole } from '../../support/console.js';
import { sharedStack } from '../../support/fixtures.js';
import { sharedGateway } from '../../support/gateway.js';
import { describeWith } from '../../support/needs.js';
import { endsUnseen, seen, textOf } from '../../support/sessions.js';
import { TcpProxy } from '../../support/tcp-proxy.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });
const gateway = sharedGateway(stack);

/** Long enough for an unwanted press to take effect. */
const EFFECT_MS = 1000;

/** Each presses twice at one point, and runs `between` between the two. */
const DOUBLES = {
  async click(page, { x, y }, between) {
    await page.mouse.click(x, y);
    await between();
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
  },
  // The events carry explicit timestamps, so they form a double tap even on a slow machine.
  async tap(page, { x, y }, between) {
    const [devTools, startedAt] = [await page.context().newCDPSession(page), Date.now() / 1000];
    const touch = (type, after, touchPoints = []) =>
      devTools.send('Input.dispatchTouchEvent', {
        type,
        touchPoints,
        timestamp: startedAt + after,
      });
    await touch('touchStart', 0, [{ x, y }]);
    await touch('touchEnd', 0.03);
    await between();
    await touch('touchStart', 0.45, [{ x: x + 3, y: y + 3 }]);
    await touch('touchEnd', 0.48);
  },
};

async function centreOf(locator) {
  await locator.hover();
  const { x, y, width, height } = await locator.boundingBox();
  return { x: x + width / 2, y: y + height / 2 };
}

/** `between` runs after the first press, and before the key repeats. */
async function hold(page, key, between) {
  await page.keyboard.down(key);
  await between?.();
  for (let repeat = 0; repeat < 5; repeat++) await page.keyboard.down(key);
  await page.keyboard.up(key);
}

describeWith(['chromium'], 'the console', () => {
  const open = sharedConsole(stack, gateway, { rawGestures: true });

  it.each(Object.keys(DOUBLES))('closes only one failed session on a double %s', async (kind) => {
    const client = await stack.connect({ owner: kind });
    for (const title of ['First', 'Second'])
      await endsUnseen(client.start({ title, command: 'exit 1' }));
    const page = await open({ login: { owner: kind }, hasTouch: true });
    await needOf(page, 'First').waitFor();
    const point = await centreOf(button(needOf(page, 'Second'), 'Close session'));
    await DOUBLES[kind](page, point, async () => {
      await gone(needOf(page, 'Second'));
      expect(await button(page, 'Close session').boundingBox()).toSatisfy(
        ({ y, height }) => y < point.y && point.y < y + height,
      );
    });
    await sleep(EFFECT_MS);
    const { sessions } = await client.call('session.list', {});
    expect(sessions.map(({ lifecycle }) => lifecycle)).toEqual(['closed', 'exited']);
  });

  it.each(Object.keys(DOUBLES))('withdraws only one follow-up on a double %s', async (kind) => {
    const agent = await newAgent(stack, { text: script({ gate: 'never' }) });
    for (const text of ['One', 'Two']) await agent.call('agent.queue', { action: 'submit', text });
    const page = await open({ session: agent, hasTouch: true });
    const row = page.locator('.queue li', { hasText: 'Two' });
    await DOUBLES[kind](page, await centreOf(button(row, 'Withdraw')), () => gone(row));
    await sleep(EFFECT_MS);
    const { messages } = await agent.call('agent.queue', { action: 'list' });
    expect(messages.filter(({ state }) => state === 'queued')).toMatchObject([{ text: 'One' }]);
  });

  it('lets a double click select a word in a field, and Interrupt be pressed again', async () => {
    const session = await stack.sh(
      `trap 'echo INT$((n += 1))' INT; echo ready; while :; do sleep 0.1; done`,
    );
    const page = await open({ session });
    await button(page, 'Take over').click();
    await DOUBLES.click(page, await centreOf(button(page, 'Interrupt')), async () => {
      await seen(session, 'INT1');
      await page.locator('button:not([aria-disabled=true])', { hasText: 'Interrupt' }).waitFor();
    });
    await seen(session, 'INT2');
    await page.goto(new URL(page.url()).origin);
    await button(page, 'New terminal').click();
    const field = page.getByLabel('Command', { exact: true });
    await field.fill('hello world');
    await field.dblclick({ position: { x: 20, y: 10 } });
    expect(await field.evaluate((input) => [input.selectionStart, input.selectionEnd])).toEqual([
      0, 5,
    ]);
  });

  it('completes actions pressed in quick succession or just before leaving, over a slow link', async () => {
    const proxy = await new TcpProxy().start(new URL(gateway.url).port);
    onTestFinished(() => proxy.stop());
    const agent = await newAgent(stack, { text: script({ gate: 'never' }) });
    for (const text of ['One', 'Two', 'Three'])
      await agent.call('agent.queue', { action: 'submit', text });
    const page = await open({
      session: agent,
      gateway: { url: proxy.url.replace('nats', 'http') },
    });
    await page.locator('.queue li', { hasText: 'Three' }).waitFor();
    proxy.delayMs = 400;
    for (const text of ['Three', 'One'])
      await button(page.locator('.queue li', { hasText: text }), 'Withdraw').press('Enter');
    await page.getByRole('link', { name: 'Nodes' }).press('Enter');
    const queued = async () =>
      (await agent.call('agent.queue', { action: 'list' })).messages.filter(
        ({ state }) => state === 'queued',
      );
    await expect.poll(queued).toMatchObject([{ text: 'Two' }]);
  });

  it('does not undo a drain on a double click or a held Enter', async () => {
    const page = await open();
    const state = async () => (await stack.client.call('node.list', {})).nodes[0].state;
    await page.getByRole('link', { name: 'Nodes' }).click();
    const point = await centreOf(button(page, 'Drain'));
    await DOUBLES.click(page, point, () => button(page, 'Resume').waitFor());
    await sleep(EFFECT_MS);
    expect(await state()).toBe('draining');
    await button(page, 'Resume').focus();
    await hold(page, 'Enter', () => button(page, 'Drain').waitFor());
    await sleep(EFFECT_MS);
    expect(await state()).toBe('up');
  });

  it('does not repeat a held key into a newly focused element, but does in a terminal or field', async () => {
    const session = await stack.sh('stty -echo; echo ready; cat');
    const page = await open({ session });
    await sees(page, 'Watching');
    await hold(page, 't', () => page.getByLabel('Command', { exact: true }).waitFor());
    await hold(page, 'x');
    expect(await page.getByLabel('Command', { exact: true }).inputValue()).toBe('xxxxxx');
    await page.keyboard.press('Escape');

    await button(page, 'Share').focus();
    await hold(page, 'Enter', () => page.getByRole('dialog').waitFor());
    expect(await page.getByRole('dialog').getByLabel('Link', { exact: true }).count()).toBe(0);
    await button(page, 'Done').click();

    await button(page, 'Take over').focus();
    await hold(page, 'Enter', () =>
      page.locator('.driving .xterm textarea:focus').waitFor({ state: 'attached' }),
    );
    await hold(page, 'y');
    await page.keyboard.press('Enter');
    await seen(session, 'yy\n');
    expect(await textOf(session)).toBe('ready\nyyyyyy\n');
  });

  it('changes a setting only when a choice is pressed', async () => {
    const agent = await newAgent(stack);
    await turn(agent, 'Hello');
    const changes = [];
    const before = (page) =>
      page.on('websocket', (socket) =>
        socket.on('framesent', ({ payload }) => {
          const { method, params } = unpack(payload);
          if (method.startsWith('agent.set')) changes.push(params.approvalMode ?? method);
        }),
      );
    const page = await open({ session: agent, before });
    const roam = async () => {
      for (const key of ['ArrowDown', 'End', 'ArrowUp', 'End', 'l']) await page.keyboard.press(key);
    };
    const openList = async (setting) => {
      await button(page, new RegExp(`^${setting}: `)).press('Enter');
      await page.locator('[role=menuitemradio]:focus').waitFor();
    };
    for (const setting of ['Model', 'Effort', 'Approvals'])
      for (const leave of ['Escape', 'Tab']) {
        await button(page, new RegExp(`^${setting}: `)).focus();
        await roam();
        await openList(setting);
        await roam();
        await page.keyboard.press(leave);
      }
    await openList('Approvals');
    for (const key of ['End', 'Home', 'ArrowDown']) await page.keyboard.press(key);
    await hold(page, 'Enter');
    await button(page, 'Approvals: Allow edits').waitFor();
    expect(changes).toEqual(['auto-edit']);
  });
});
