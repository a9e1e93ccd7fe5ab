// Tests the console as an app on a phone: installing it, logging in without an address bar, and
// the size of its shared controls.
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { connect } from 'node:net';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { findProgram } from '../../../src/system/find-program.js';
import { button, gone, logOut, moveAway, sees, tab, WIDTHS } from '../../support/console.js';
import { sharedStack } from '../../support/fixtures.js';
import { makeToken, sharedGateway } from '../../support/gateway.js';
import { describeWith } from '../../support/needs.js';

const stack = sharedStack({ settings: { SUPERVISOR_SHARDS: 1 } });
const gateway = sharedGateway(stack);
const PREFIX = '/tools/holdfast';

/** Serves the gateway under `PREFIX`, and nothing outside it. */
async function prefixProxy() {
  const { hostname: host, port } = new URL(gateway.url);
  const proxy = createServer((incoming, response) => {
    const { url, method, headers } = incoming;
    if (!url.startsWith(`${PREFIX}/`)) return response.writeHead(404).end();
    const upstream = request(
      { host, port, method, path: url.slice(PREFIX.length), headers },
      (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    );
    incoming.pipe(upstream.on('error', () => response.destroy()));
  });
  proxy.on('upgrade', ({ url, headers }, socket) => {
    if (!url.startsWith(`${PREFIX}/`)) return socket.destroy();
    const lines = Object.entries(headers).map((header) => `${header.join(': ')}\r\n`);
    const upstream = connect(port, host);
    upstream.write(`GET ${url.slice(PREFIX.length)} HTTP/1.1\r\n${lines.join('')}\r\n`);
    socket.on('error', () => upstream.destroy()).pipe(upstream);
    upstream.on('error', () => socket.destroy()).pipe(socket);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  return proxy;
}

describeWith(['chromium'], 'the console', () => {
  // The tests share one page, and each starts where the last one ended.
  let proxy, url, context, page;
  beforeAll(async () => {
    proxy = await prefixProxy();
    url = `http://127.0.0.1:${proxy.address().port}${PREFIX}/`;
    // Chromium installs nothing from an incognito context.
    context = await chromium.launchPersistentContext(stack.scratch.path('profile'), {
      executablePath: findProgram('chromium', process.env.PATH),
      args: ['--disable-quic'],
      ...WIDTHS.phone,
    });
    [page] = context.pages();
    await page.goto(url);
  });
  afterAll(async () => {
    await context.close();
    proxy.close().closeAllConnections();
  });

  describe.each(Object.entries(WIDTHS))('at the width of a %s', (_, width) => {
    it('logs in with a pasted address or code, and refuses other text beside the field', async () => {
      await page.setViewportSize(width.viewport);
      const field = page.getByLabel('Or paste a token');
      const paste = async (text) => {
        await field.fill(text);
        await page.keyboard.press('Enter');
      };
      const newCode = () => makeToken(stack, { oneTime: true });
      await paste('hello');
      await sees(page.locator('.field:has([aria-invalid]:focus)'), 'That is not a login address');
      await field.fill('hello again');
      await gone(page.getByRole('alert'));
      const code = await newCode();
      for (const text of [`http://127.0.0.1:1/#code=${await newCode()}`, ` ${code} `]) {
        await paste(text);
        await moveAway(page);
        await logOut(page);
        await sees(page, 'the token is revoked');
      }
      await paste(code);
      await sees(
        page.locator('.field:has([aria-invalid]:focus)'),
        'wrong, used, revoked or expired',
      );
    });
  });

  it("can be installed from under a proxy's path prefix, with no token in its start URL", async () => {
    await page.setViewportSize(WIDTHS.phone.viewport);
    await page.goto(`${url}#token=${await makeToken(stack, { role: 'admin' })}`);
    await sees(page, 'Needs you');
    const devtools = await context.newCDPSession(page);
    const { manifest, data, errors } = await devtools.send('Page.getAppManifest');
    expect(errors).toEqual([]);
    expect(manifest).toMatchObject({ id: url, startUrl: url, scope: url, display: 'kStandalone' });
    expect(await devtools.send('Page.getInstallabilityErrors')).toEqual({
      installabilityErrors: [],
    });
    const touchIcon = await page.locator('link[rel=apple-touch-icon]').getAttribute('href');
    for (const { src, sizes } of [
      ...JSON.parse(data).icons,
      { src: touchIcon, sizes: '180x180' },
    ]) {
      const png = Buffer.from(await (await fetch(new URL(src, url))).arrayBuffer());
      expect(`${png.readUInt32BE(16)}x${png.readUInt32BE(20)}`).toBe(sizes);
    }

    const barColours = () =>
      page.evaluate(
        "[...document.querySelectorAll('[name=theme-color]')].filter((each) => matchMedia(each.media).matches).map((each) => each.content)",
      );
    expect(await barColours()).toEqual(['#ffffff']);
    await button(page, 'Account and theme').click();
    await page.getByRole('menuitem', { name: 'Dark theme' }).click();
    await expect.poll(barColours).toEqual(['#171a21']);

    await devtools.send('Emulation.setSafeAreaInsetsOverride', { insets: { top: 47, bottom: 34 } });
    await expect.poll(async () => (await page.locator('.top-bar').boundingBox()).y).toBe(47);
    const main = await page.locator('main').boundingBox();
    expect(main.y + main.height).toBe(800 - 34);
    await devtools.send('Emulation.setSafeAreaInsetsOverride', { insets: {} });
  });

  it('has controls that a finger can hit, and fields that a phone does not zoom in on', async () => {
    const monitors = [{ condition: { kind: 'output_contains', pattern: 'never' } }];
    const session = await stack.sh('cat', { monitors });
    await page.goto(`${url}#/sessions/${session.id}`);
    const expectFitting = async (selector) => {
      const controls = page.locator(selector).locator(':is(button, input, select):visible');
      await controls.first().waitFor();
      const misfits = await controls.evaluateAll((all) =>
        all.flatMap((each) => {
          const { innerWidth, getComputedStyle } = each.ownerDocument.defaultView;
          const { width, height, left, right } = each.getBoundingClientRect();
          const zooms =
            each.tagName !== 'BUTTON' && parseFloat(getComputedStyle(each).fontSize) < 16;
          return zooms || Math.min(width, height) < 40 || left < 0 || right > innerWidth
            ? [each.outerHTML]
            : [];
        }),
      );
      expect(misfits).toEqual([]);
    };
    await tab(page, 'Monitors');
    await sees(page, 'The output contains never');
    await expectFitting('.entries');
    await button(page, 'Share').click();
    await button(page, 'Make a link').click();
    await button(page, 'Copy').waitFor();
    await expectFitting('dialog');
    await button(page, 'Done').click();
    await page.goto(`${url}#/nodes`);
    await expectFitting('.node');
    await button(page, 'Account and theme').click();
    await expectFitting('[role=menu]:popover-open');
    await page.setViewportSize({ width: 390, height: 200 });
    await expect
      .poll(async () => {
        const { y, height } = await page.getByRole('menu').boundingBox();
        return y + height;
      })
      .toBeLessThanOrEqual(200);
  });
});
