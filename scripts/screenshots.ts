// Takes the web console screenshots for the docs. Given a directory, saves every view there instead,
// in both themes and at phone width.
import { mkdirSync } from 'node:fs';
import { launchBrowser } from '../test/support/browser.js';
import { Gateway, makeToken } from '../test/support/gateway.js';
import { Stack } from '../test/support/stack.js';
import { CODER, LOOKS, SCENE_SETTINGS, stage, viewsOf } from '../test/support/tour.js';

const [directory] = process.argv.slice(2);
const FOR_DOCS = ['home-dark', 'agent-light'];

const stack = await new Stack({
  settings: { AGENTS: JSON.stringify(CODER), NODE: 'laptop', ...SCENE_SETTINGS },
}).start();
const [gateway, browser] = [new Gateway(), await launchBrowser()];
try {
  await gateway.start(stack);
  const scene = await stage(stack);
  mkdirSync(directory ?? 'docs/images', { recursive: true });
  for (const [look, options] of Object.entries(LOOKS)) {
    const page = await browser.newPage({ ...options, deviceScaleFactor: directory ? 1 : 1.5 });
    const code = await makeToken(stack, { role: 'admin', as: 'human', name: 'me', oneTime: true });
    await page.goto(`${gateway.url}/#code=${code}`);
    for (const [view, show] of Object.entries(viewsOf(page, scene))) {
      await show();
      if (!directory && !FOR_DOCS.includes(`${view}-${look}`)) continue;
      await page.waitForTimeout(700);
      await page.screenshot({
        path: directory ? `${directory}/${view}-${look}.png` : `docs/images/${view}.png`,
      });
    }
    await page.close();
  }
} finally {
  await browser.close();
  await gateway.kill();
  await stack.stop();
}
