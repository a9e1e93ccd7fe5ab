// Takes the docs' pictures of the web console. Given a folder, it puts every view there instead, in
// both themes and at a phone's width.
import { mkdirSync } from 'node:fs';
import { launchBrowser } from '../../test/support/browser.js';
import { SCRIPTED } from '../../test/support/scripted.js';
import { Gateway, makeToken } from '../../test/support/gateway.js';
import { Stack } from '../../test/support/stack.js';
import { stage } from './scene.js';

const [folder] = process.argv.slice(2);
const FOR_DOCS = ['home-dark', 'agent-light'];
const LOOKS = {
  dark: { colorScheme: 'dark', viewport: { width: 1280, height: 960 } },
  light: { colorScheme: 'light', viewport: { width: 1280, height: 860 } },
  phone: {
    colorScheme: 'light',
    viewport: { width: 390, height: 800 },
    hasTouch: true,
    isMobile: true,
  },
};

function viewsOf(page, { fixer, parent, terminal }) {
  const visit = (hash) => page.evaluate((to) => (globalThis.location.hash = to), hash);
  const press = (name, role = 'button') => page.getByRole(role, { name }).first().click();
  const tab = (name) => () => press(name, 'tab');
  return {
    home: () => page.getByText('Apply them?').waitFor(),
    'new-agent': () => press('New agent'),
    menu: () => press('Cancel').then(() => press('Actions for')),
    terminal: () => page.keyboard.press('Escape').then(() => visit(`/sessions/${terminal.id}`)),
    monitors: tab('Monitors'),
    async search() {
      await press('Search', 'tab');
      await page.getByRole('searchbox').fill('test');
      await page.keyboard.press('Enter');
      await press('Replay');
    },
    share: () => press('Share').then(() => press('Make a link')),
    agent: () =>
      press('Revoke')
        .then(() => press('Done'))
        .then(() => visit(`/sessions/${fixer.id}`)),
    changes: tab('Changes'),
    files: () =>
      press('Files', 'tab')
        .then(() => press('src'))
        .then(() => press('charge.js')),
    tasks: () => visit(`/sessions/${parent.id}`).then(tab('Tasks')),
    nodes: () => visit('/nodes'),
    login: () => press('Account').then(() => press('Log out', 'menuitem')),
  };
}

const coder = { command: process.execPath, args: [SCRIPTED] };
const stack = await new Stack({
  settings: { AGENTS: JSON.stringify({ coder }), NODE: 'laptop' },
}).start();
const [gateway, browser] = [new Gateway(), await launchBrowser()];
try {
  await gateway.start(stack);
  const scene = await stage(stack);
  mkdirSync(folder ?? 'docs/images', { recursive: true });
  for (const [look, options] of Object.entries(LOOKS)) {
    const page = await browser.newPage({ ...options, deviceScaleFactor: folder ? 1 : 1.5 });
    const code = await makeToken(stack, { role: 'admin', as: 'human', name: 'me', oneTime: true });
    await page.goto(`${gateway.url}/#code=${code}`);
    for (const [view, show] of Object.entries(viewsOf(page, scene))) {
      await show();
      if (!folder && !FOR_DOCS.includes(`${view}-${look}`)) continue;
      await page.waitForTimeout(700);
      await page.screenshot({
        path: folder ? `${folder}/${view}-${look}.png` : `docs/images/${view}.png`,
      });
    }
    await page.close();
  }
} finally {
  await browser.close();
  await gateway.kill();
  await stack.stop();
}
