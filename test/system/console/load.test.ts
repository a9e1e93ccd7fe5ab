// Tests that the console renders a bounded amount under load. bench/console.ts measures its speed.
import { expect, it } from 'vitest';
import { agentsSetting, newAgent } from '../../support/agents.js';
import {
  button,
  gone,
  jump,
  rowOf,
  sees,
  sharedConsole,
  shows,
  sidebarOf,
  takeOver,
  WIDTHS,
} from '../../support/console.js';
import { manySessions, talkAtLength } from '../../support/crowds.js';
import { sharedStack } from '../../support/fixtures.js';
import { sharedGateway } from '../../support/gateway.js';
import { describeWith } from '../../support/needs.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });
const gateway = sharedGateway(stack);

describeWith(['chromium'], 'the console', () => {
  const open = sharedConsole(stack, gateway);

  it('lists 2,000 sessions as they start, and renders only the visible rows', async () => {
    const page = await open({ login: { owner: 'busy' } });
    await sees(page, 'No sessions yet');
    await manySessions(await stack.connect({ owner: 'busy' }), 2000);
    await button(page, 'Finished').click();
    await sees(page.locator('.section-head'), '2,000');
    expect(await page.locator('.session-row').count()).toBeLessThan(50);
    await page.locator('.page').evaluate((all) => all.scrollTo(0, all.scrollHeight));
    await rowOf(page, 'job 1').waitFor();
    expect(await page.locator('.session-row').count()).toBeLessThan(50);
    await page.getByRole('searchbox').fill('JOB 1234');
    await rowOf(page, 'job 1234').waitFor();
    await page.getByRole('searchbox').fill('');
    await sees(page.locator('.section-head'), '2,000');
    await page.getByLabel('Select all').check();
    await button(page, 'Delete').click();
    await sees(page, 'Delete 2,000 sessions?');
    await page.keyboard.press('Escape');

    await button(page, 'Jump to…').click();
    await page.getByRole('dialog').getByRole('combobox').fill('job');
    await sees(page, 'Type to search 1,950 more');
    expect(await page.getByRole('dialog').getByRole('option').count()).toBe(50);
    await page.keyboard.press('Escape');
    await jump(page, 'job 1234');
    const sidebar = sidebarOf(page);
    await sees(sidebar.locator('[aria-current]'), 'job 1234');
    expect(await sidebar.getByRole('link').count()).toBeLessThan(50);
    await sidebar.locator('[aria-current]').press('Home');
    await sees(sidebar.locator(':focus'), '2,000');
    await page.keyboard.press('End');
    await sidebar.locator('li[aria-posinset="2001"] :focus').waitFor();
    expect(await sidebar.getByRole('link').count()).toBeLessThan(50);

    await page.setViewportSize(WIDTHS.phone.viewport);
    await gone(sidebar);
    await button(page, 'Sidebar').click();
    await sidebar.locator('.sidebar-list').evaluate((all) => all.scrollTo(0, 0));
    await sees(sidebar.locator('.sidebar-group'), '2,000');
    expect(await sidebar.locator('a').count()).toBeLessThan(50);
    await page.keyboard.press('Escape');
    await jump(page, 'job 777');
    await page.locator('.top-bar nav a', { hasText: 'Sessions' }).click();
    await page.locator('.session-row').first().waitFor();
    await page.locator('.page').evaluate((all) => all.scrollTo(0, all.scrollHeight));
    await rowOf(page, 'job 1').waitFor();
    expect(await page.locator('.session-row').count()).toBeLessThan(50);
  }, 240_000);

  it('streams 10,000 events, and pages back through them with none missing or duplicated', async () => {
    const agent = await newAgent(stack);
    const page = await open({ session: agent });
    // Finding it by its role would inspect each of its many thousand elements at every step.
    const transcript = page.locator('.transcript');
    await sees(page, 'No turns yet');
    await talkAtLength(agent);
    expect((await agent.refresh()).lastSeq).toBeGreaterThan(10_000);
    // Playwright's own selectors also visit every element, so these ask the browser.
    const textsOf = (selector) =>
      page.evaluate(
        (all) => [...globalThis.document.querySelectorAll(all)].map((each) => each.textContent),
        `.transcript ${selector}`,
      );
    const steps = () => textsOf('.markdown strong');
    await expect.poll(async () => (await steps()).at(-1)).toBe('20.100');
    expect((await steps()).length).toBeLessThan(130);
    await expect
      .poll(() => transcript.evaluate((all) => all.scrollHeight - all.clientHeight - all.scrollTop))
      .toBeLessThan(2);
    /** Resolves with whether there was anything earlier, once it has been rendered. */
    const showEarlier = () =>
      page.evaluate(async () => {
        const { document, MutationObserver } = globalThis;
        const list = document.querySelector('.transcript > .column');
        const earlier = list.querySelector(':scope > button');
        if (!earlier) return false;
        const until = (isDone) =>
          new Promise((resolve) => {
            const check = () => isDone() && resolve(observer.disconnect());
            const observer = new MutationObserver(check);
            observer.observe(list, { childList: true });
            observer.observe(earlier, { attributes: true });
            check();
          });
        const first = list.querySelector('[data-item]');
        earlier.scrollIntoView();
        earlier.click();
        await until(() => !earlier.isConnected || list.querySelector('[data-item]') !== first);
        await until(() => !earlier.isConnected || earlier.ariaDisabled !== 'true');
        return true;
      });

    // A reload returns to a distant place without rendering everything below it.
    for (let pages = 0; pages < 6; pages++) await showEarlier();
    const held = await steps();
    const reading = transcript.getByText(held[5], { exact: true });
    await reading.evaluate((step) => {
      step.scrollIntoView({ block: 'center' });
      step.closest('.transcript').dispatchEvent(new Event('scroll'));
    });
    await page.reload();
    await reading.waitFor();
    await expect.poll(async () => (await reading.boundingBox()).y).toBeLessThan(600);
    expect((await reading.boundingBox()).y).toBeGreaterThan(100);
    const restored = (await steps()).length;
    expect(restored).toBeLessThan(held.length / 2);
    await transcript.evaluate((all) => all.scrollTo(0, all.scrollHeight));
    await expect.poll(async () => (await steps()).length).toBeGreaterThan(restored);
    await button(page, 'Jump to latest').click();
    await expect.poll(async () => (await steps()).at(-1)).toBe('20.100');

    while (await showEarlier());
    expect(await steps()).toEqual(
      Array.from({ length: 2000 }, (_, at) => `${Math.floor(at / 100) + 1}.${(at % 100) + 1}`),
    );
    expect(await textsOf('.tool .badge.good')).toHaveLength(2000);
  }, 240_000);

  it('accepts keys during a flood, and ends on the correct screen', async () => {
    const session = await stack.shell();
    const page = await open({ session });
    await takeOver(page);
    await page.keyboard.type('yes "$(seq -s " " 25)"\n');
    await expect
      .poll(async () => (await session.refresh()).cursor, { timeout: 80_000 })
      .toBeGreaterThan(100 << 20);
    await shows(page, '23 24 25');
    await page.keyboard.press('Control+c');
    await session.wait({ kind: 'prompt' });
    await page.keyboard.type('echo over $((6 * 7))\n');
    await shows(page, /^over 42$/m);
  });
});
