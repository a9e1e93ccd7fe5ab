// Takes the docs' pictures of the web console and the dashboard. Given a directory, saves every view
// there instead, in both themes, at a desk's and a phone's width.
import { mkdirSync } from 'node:fs';
import { launchBrowser } from '../test/support/browser.js';
import { Gateway, makeToken } from '../test/support/gateway.js';
import { Stack } from '../test/support/stack.js';
import { CODER, LOOKS, SCENE_SETTINGS, stage, viewsOf } from '../test/support/tour.js';
import { takeDashboardPicture } from './dashboard-picture.js';

const [directory] = process.argv.slice(2);
const FOR_DOCS = {
  dark: ['home', 'log', 'split'],
  light: ['agent', 'changes', 'compare'],
  phone: ['control'],
};
/** The docs show these views in a taller window. */
const HEIGHTS = { home: 1240, agent: 1240, compare: 680 };
const looks = directory
  ? { ...LOOKS, 'dark-phone': { ...LOOKS.phone, colorScheme: 'dark' } }
  : LOOKS;

const stack = await new Stack({
  settings: { AGENTS: JSON.stringify(CODER), NODE: 'laptop', ...SCENE_SETTINGS },
}).start();
const [gateway, browser] = [new Gateway(), await launchBrowser()];
try {
  await gateway.start(stack);
  const scene = await stage(stack);
  mkdirSync(directory ?? 'docs/images', { recursive: true });
  await takeDashboardPicture(browser, `${directory ?? 'docs/images'}/dashboard.png`);
  for (const [look, options] of Object.entries(looks)) {
    const page = await browser.newPage({ ...options, deviceScaleFactor: directory ? 1 : 1.5 });
    const code = await makeToken(stack, { role: 'admin', as: 'human', name: 'me', oneTime: true });
    await page.goto(`${gateway.url}/#code=${code}`);
    for (const [view, show] of Object.entries(viewsOf(page, scene))) {
      await show();
      if (!directory && !FOR_DOCS[look].includes(view)) continue;
      const height = (!directory && HEIGHTS[view]) || options.viewport.height;
      await page.setViewportSize({ ...options.viewport, height });
      await page.waitForTimeout(700);
      await page.screenshot({
        path: directory ? `${directory}/${view}-${look}.png` : `docs/images/${view}.png`,
      });
      await page.setViewportSize(options.viewport);
    }
    await page.close();
  }
} finally {
  await browser.close();
  await gateway.kill();
  await stack.stop();
}
