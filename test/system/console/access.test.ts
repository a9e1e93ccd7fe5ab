// Tests the console's accessibility: keyboard use, both themes and phone width.
import axe from 'axe-core';
import { beforeAll, expect, it } from 'vitest';
import {
  agentsSetting,
  asked,
  ended,
  newAgent,
  nextEvent,
  script,
  shell,
} from '../../support/agents.js';
import { button, sees, sharedConsole, shows } from '../../support/console.js';
import { sharedStack } from '../../support/fixtures.js';
import { sharedGateway } from '../../support/gateway.js';
import { describeWith } from '../../support/needs.js';
import { CODER, LOOKS, SCENE_SETTINGS, stage, viewsOf } from '../../support/tour.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting(CODER), ...SCENE_SETTINGS } });
const gateway = sharedGateway(stack);

describeWith(['chromium'], 'the console', () => {
  const open = sharedConsole(stack, gateway);
  let scene;
  beforeAll(async () => void (scene = await stage(stack)));

  it.each(Object.keys(LOOKS))(
    'has no serious axe violation or horizontal overflow in any view: %s',
    async (look) => {
      const page = await open(LOOKS[look]);
      await page.evaluate(axe.source);
      const faults = [];
      for (const [view, show] of Object.entries(viewsOf(page, scene))) {
        await show();
        const { violations } = await page.evaluate('axe.run({ preload: false })');
        for (const { id, impact, nodes } of violations)
          if (['serious', 'critical'].includes(impact))
            faults.push(`${view}: ${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
        const wide = await page
          .locator('html, main, .page, .transcript, dialog')
          .evaluateAll((all) => all.some((each) => each.scrollWidth > each.clientWidth));
        if (wide) faults.push(`${view} is too wide`);
      }
      expect(faults).toEqual([]);
    },
    240_000,
  );

  it('follows the system theme unless the user has chosen one', async () => {
    const page = await open({ colorScheme: 'dark' });
    const background = () =>
      expect.poll(() => page.evaluate('getComputedStyle(document.body).backgroundColor'));
    await background().toBe('rgb(16, 18, 23)');
    await button(page, 'Account and theme').click();
    await page.getByRole('menuitem', { name: 'Light theme' }).click();
    await page.reload();
    await background().toBe('rgb(246, 247, 249)');
  });

  it('can be used with the keyboard alone', async () => {
    const client = await stack.connect({ owner: 'typist' });
    const session = await client.start({ title: 'Echo', argv: ['sh', '-c', 'cat; sleep 600'] });
    const agent = await newAgent(stack, { client, title: 'Coder', text: script(shell('make')) });
    await asked(agent);
    const page = await open({ login: { owner: 'typist' } });
    const { keyboard } = page;
    const focused = () =>
      page.evaluate(
        'document.activeElement.ariaLabel ?? document.activeElement.textContent.trim()',
      );
    const tabTo = async (name) => {
      for (let presses = 0; (await focused()) !== name; presses++) {
        expect(presses, name).toBeLessThan(40);
        await keyboard.press('Tab');
      }
    };
    await sees(page, '$ make');
    await tabTo('Approve');
    await keyboard.press('Enter');
    // A wait would return immediately if the page's approval were still in flight.
    await nextEvent(agent, 'completed');
    await ended(agent, agent.turnId, 'completed');

    await keyboard.press('/');
    await keyboard.press('ArrowDown');
    await keyboard.press('ArrowDown');
    expect(await focused()).toBe('Echo');
    await keyboard.press('Enter');
    await page.locator('.xterm').waitFor();
    await tabTo('Commands');
    await keyboard.press('ArrowRight');
    await sees(page, 'No monitors');
    await tabTo('Take over');
    await keyboard.press('Enter');
    await expect.poll(focused).toBe('Terminal input');
    await keyboard.type('hat?\n');
    await shows(page, /^hat\?\nhat\?$/);
    await keyboard.press('Control+\\');
    await expect.poll(focused).toBe('Take over');

    await tabTo('Actions for Echo');
    await keyboard.press('Enter');
    await expect.poll(focused).toBe('Rename');
    await keyboard.press('Enter');
    await keyboard.type('Parrot\n');
    await expect.poll(focused).toBe('Actions for Parrot');
    expect((await session.refresh()).title).toBe('Parrot');
    await keyboard.press('?');
    await sees(page, 'Start a terminal');
    await keyboard.press('Escape');
    await keyboard.press('h');
    await sees(page, 'Needs you');
  });
});
