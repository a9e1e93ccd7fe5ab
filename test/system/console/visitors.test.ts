// Tests the console as a visitor of a terminal whose size a program has set.
import { writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { button, sharedConsole, shows, takeOver } from '../../support/console.js';
import { sharedStack } from '../../support/fixtures.js';
import { sharedGateway } from '../../support/gateway.js';
import { describeWith } from '../../support/needs.js';
import { match } from '../../support/sessions.js';

const stack = sharedStack();
const gateway = sharedGateway(stack);

const OWN = { rows: 40, cols: 160 };

describeWith(['chromium'], 'a visit from the console', () => {
  const open = sharedConsole(stack, gateway);

  async function fromPhone(before) {
    const session = await stack.sh('echo ready; cat', OWN);
    const page = await open({ session, before, viewport: { width: 390, height: 700 } });
    await takeOver(page);
    await expect.poll(async () => (await session.refresh()).cols).toBeLessThan(60);
    const restored = () =>
      expect
        .poll(() => session.refresh(), { timeout: 60_000 })
        .toMatchObject({ ...OWN, lease: null });
    return { session, page, restored };
  }

  it('restores the size when a phone releases the lease', async () => {
    const { page, restored } = await fromPhone();
    await button(page, 'Give back').click();
    await restored();
  });

  it('restores the size when the lease is revoked', async () => {
    const { session, restored } = await fromPhone();
    await session.call('terminal.lease', {
      action: 'revoke',
      caller: { kind: 'human', id: 'ann' },
    });
    await restored();
  });

  it('restores the size and drops the lease when the phone stops responding', async () => {
    let silent = false;
    const { restored } = await fromPhone((page) =>
      page.routeWebSocket(/./, (socket) => {
        const server = socket.connectToServer();
        socket.onMessage((message) => silent || server.send(message));
      }),
    );
    silent = true;
    await restored();
  });

  it('shows a true-colour screen that is larger than a reply', async () => {
    const cells = Array.from(
      { length: 89 * 320 },
      (_, cell) => `\x1b[38;2;${cell % 256};200;200;48;2;101;${cell % 251};103m▀`,
    );
    const path = stack.scratch.path('picture');
    writeFileSync(path, `${cells.join('')}\x1b[0mREADY`);
    const session = await stack.sh(`cat ${path}; cat`, {
      rows: 90,
      cols: 320,
      until: match('READY'),
    });
    const page = await open({ session });
    await shows(page, /^(?:▀{320}\n){89}READY$/);
    const second = page.locator('.xterm-rows > div').first().locator('span').nth(1);
    expect(await second.evaluate((cell) => getComputedStyle(cell).backgroundColor)).toBe(
      'rgb(101, 1, 103)',
    );
  });
});
