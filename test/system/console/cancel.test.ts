// Tests that an action cancelled or abandoned during an outage never runs later, or that the page
// warns that it may have.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { unpack } from '../../../src/protocol/msgpack.js';
import { agentsSetting, asked, newAgent, script, shell } from '../../support/agents.js';
import {
  button,
  choose,
  gone,
  needOf,
  rowOf,
  sees,
  sharedConsole,
  takeOver,
} from '../../support/console.js';
import { ownStack } from '../../support/fixtures.js';
import { ownGateway } from '../../support/gateway.js';
import { describeWith } from '../../support/needs.js';
import { OUTAGES } from '../../support/outages.js';
import { endsUnseen, seen, textOf } from '../../support/sessions.js';
import { TcpProxy } from '../../support/tcp-proxy.js';

/** Longer than the maximum retry delay, so any pending retry would have been sent. */
const RETRIES_MS = 1500;

const OFFLINE = 'the browser is offline';

describeWith(['chromium'], 'the console', () => {
  const open = sharedConsole();

  async function services() {
    const stack = await ownStack({ settings: { AGENTS: agentsSetting() } });
    return { stack, gateway: await ownGateway(stack) };
  }

  it.each([OFFLINE, ...Object.keys(OUTAGES)])(
    'drops actions cancelled or abandoned while %s, and completes the rest',
    async (outage) => {
      const { stack, gateway } = await services();
      const proxy = await new TcpProxy().start(new URL(gateway.url).port);
      onTestFinished(() => proxy.stop());
      const [begin, end] =
        outage === OFFLINE
          ? [() => proxy.stall(), () => proxy.restore()]
          : OUTAGES[outage](stack, gateway);
      const live = await stack.sh('cat', { title: 'Live' });
      const [broke, wanted] = await Promise.all(
        ['Broke', 'Wanted'].map((title) => endsUnseen(stack.sh('exit 1', { title }))),
      );
      const agent = await newAgent(stack, { title: 'Coder', text: script(shell('make')) });
      await asked(agent);
      const page = await open({ stack, gateway: { url: proxy.url.replace('nats', 'http') } });
      await needOf(page, 'Coder')
        .locator('button:not([aria-disabled])', { hasText: 'Approve' })
        .waitFor();
      await needOf(page, 'Broke').waitFor();
      await begin();

      const dialog = page.getByRole('dialog');
      await choose(page, 'Live', 'Delete');
      await button(dialog, 'Delete').click();
      await button(dialog, 'Cancel').click();
      await choose(page, 'Live', 'Close');
      await button(dialog, 'Close').click();
      await page.keyboard.press('Escape');
      await choose(page, 'Live', 'Rename');
      await page.keyboard.type('Renamed\n');
      await button(dialog, 'Close this dialog').click();
      await button(page, 'New terminal').click();
      await button(dialog, 'Start').click();
      await button(dialog, 'Cancel').click();
      await button(needOf(page, 'Broke'), 'Close session').click();
      await button(page, 'Cancel “Close session”').click();
      await button(needOf(page, 'Coder'), 'Approve').click();
      await page.getByRole('link', { name: 'Nodes' }).click();
      await sees(page, '“Approve” was not done');
      await button(page, 'Drain').click();
      await page.goBack();
      await sees(page, '“Drain” was not done');
      expect(await page.getByText('may have been done').count()).toBe(0);
      await choose(page, 'Wanted', 'Close');
      await sees(page, '“Close” is waiting');

      await end();
      await sees(rowOf(page, 'Wanted'), 'Closed');
      await sleep(RETRIES_MS);
      expect(
        await Promise.all([live, broke, wanted, agent].map((each) => each.refresh())),
      ).toMatchObject([
        { title: 'Live', lifecycle: 'running' },
        { lifecycle: 'exited' },
        { lifecycle: 'closed' },
        { openActions: 1 },
      ]);
      expect((await stack.client.call('session.list', {})).sessions).toHaveLength(4);
      expect((await stack.client.call('node.list', {})).nodes[0].state).toBe('up');
    },
  );

  it('warns that a change may have been applied if the outage began after it was sent', async () => {
    const { stack, gateway } = await services();
    const session = await stack.sh('cat', { title: 'Live' });
    let deleted = false;
    const before = (page) =>
      page.routeWebSocket(/./, (socket) => {
        const server = socket.connectToServer();
        socket.onMessage((message) => {
          deleted ||= unpack(message).method === 'session.delete';
          server.send(message);
        });
        server.onMessage((message) => deleted || socket.send(message));
      });
    const page = await open({ stack, gateway, before });
    await choose(page, 'Live', 'Delete');
    await button(page.getByRole('dialog'), 'Delete').click();
    await expect.poll(() => session.refresh().catch(({ code }) => code)).toBe('session_not_found');
    await button(page.getByRole('dialog'), 'Cancel').click();
    await page.getByRole('link', { name: 'Nodes' }).click();
    await sees(page, '“Delete” had already been sent, so it may have been done');
  });

  it('drops pending keys, interrupts and prompts when the user leaves during an outage, but keeps the draft', async () => {
    const { stack, gateway } = await services();
    const session = await stack.sh('stty -echo; echo ready; cat');
    const agent = await newAgent(stack);
    const [terminal, agentPage] = [
      await open({ stack, gateway, session }),
      await open({ stack, gateway, session: agent }),
    ];
    await takeOver(terminal);
    await agentPage.getByLabel('Prompt').fill('Unwanted');
    await stack.killSupervisor();
    await terminal.keyboard.type('unwanted\n');
    await button(terminal, 'Interrupt').click();
    await sees(terminal, 'Reconnecting…');
    await button(terminal, 'Give back').click();
    await sees(terminal, 'The last keys that you typed were dropped');
    await button(terminal, 'Share').press('Enter');
    await button(terminal, 'Revoke its links').click();
    await button(terminal, 'Done').click();
    for (const name of ['Interrupt', 'Revoke its links'])
      await sees(terminal, `“${name}” was not done`);
    await agentPage.keyboard.press('Enter');
    await agentPage.getByRole('link', { name: 'Nodes' }).click();
    await sees(agentPage, '“Send” was not done');

    await stack.startSupervisor();
    await Promise.all([terminal, agentPage].map((page) => gone(page.getByText('Reconnecting…'))));
    await sleep(RETRIES_MS);
    await expect.poll(async () => (await session.refresh()).lease).toBeNull();
    await session.write('wanted\n');
    await seen(session, 'wanted');
    expect(await textOf(session)).toBe('ready\nwanted\n');
    expect((await agent.refresh()).phase).toBe('created');
    await agentPage.goBack();
    await expect.poll(() => agentPage.getByLabel('Prompt').inputValue()).toBe('Unwanted');
  });
});
