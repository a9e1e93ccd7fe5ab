// Tests that the console works in Debian's Firefox.
import { expect, it } from 'vitest';
import { openFirefox } from '../../support/firefox.js';
import { sharedStack } from '../../support/fixtures.js';
import { makeToken, sharedGateway } from '../../support/gateway.js';
import { describeWith } from '../../support/needs.js';

const stack = sharedStack();
const gateway = sharedGateway(stack);

/** Runs in the page. Returns the centre and colour of the first element with exactly this text. */
function locate(selector, text) {
  const element = [...globalThis.document.querySelectorAll(selector)].find(
    (each) => each.textContent.trim() === text,
  );
  if (!element) return undefined;
  const { x, y, width, height } = element.getBoundingClientRect();
  return { x: x + width / 2, y: y + height / 2, color: getComputedStyle(element).color };
}

describeWith(['firefox-esr'], 'the console in Firefox', () => {
  it('logs in, and types, copies and pastes in a shell', async () => {
    const page = await openFirefox(stack.scratch.user);
    const find = async (selector, text) => {
      let found;
      await expect
        .poll(async () => (found = await page.evaluate(locate, selector, text)), { message: text })
        .toBeTruthy();
      return found;
    };
    const session = await stack.shell('bash', { title: 'Fox', rows: 7, until: { kind: 'prompt' } });
    const code = await makeToken(stack, { role: 'admin', as: 'human', name: 'pat', oneTime: true });
    await page.goto(`${gateway.url}/#code=${code}`);
    await page.click(await find('main a', 'Fox'));
    await find('.xterm-rows > div', (await session.screen()).text.trim());
    await page.click(await find('button', 'Take over'));
    await find('.driving .xterm textarea:focus', '');
    // A resize redraws the screen, which would end the selection below.
    await expect.poll(async () => (await session.refresh()).rows).not.toBe(7);
    await find(`.xterm-rows > :nth-child(${session.facts.rows}):last-child`, '');
    await page.type("PS1='> '; printf '\\e[31m%s\\e[m\\n' red$((6 * 7))x");
    await page.press('Backspace');
    await page.press('Enter');
    await find('.xterm-rows > div', '>');
    const red = await find('.xterm-rows span', 'red42');
    // The terminal's own style sheets have passed the Content Security Policy.
    expect(red.color).toBe('rgb(248, 113, 113)');

    await page.click(red, 2);
    await page.press('Control', 'c');
    await page.press('Control', 'Shift', 'V');
    await find('.xterm-rows > div', '> red42');
    await page.press('Control', '\\');
    await find('.holder span', 'Nobody holds the lease.');
    expect(page.errors).toEqual([]);
  });
});
