// Tests moving between sessions: the sidebar, the palette, the next need, two panes and shortcuts.
import { mkdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { pack, unpack } from '../../../src/protocol/msgpack.js';
import { agentsSetting, asked, newAgent, script, shell } from '../../support/agents.js';
import {
  button,
  gone,
  jump,
  logOut,
  moveAway,
  sees,
  sharedConsole,
  sidebarOf,
  tab,
  takeOver,
  WIDTHS,
} from '../../support/console.js';
import { manySessions } from '../../support/crowds.js';
import { sharedStack } from '../../support/fixtures.js';
import { sharedGateway } from '../../support/gateway.js';
import { describeWith } from '../../support/needs.js';
import { endsUnseen, EXIT, INPUT, seen, textOf } from '../../support/sessions.js';
import { slowCommand } from '../../support/slow-command.js';
import { newRepository } from '../../support/workspaces.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting(), LIMITS_AGENT_PROCESSES: '8' } });
const gateway = sharedGateway(stack);

const activeTitle = (page) => expect.poll(() => page.locator('.pane.active h1').allTextContents());
const addressOf = (page) => expect.poll(() => new URL(page.url()).hash);

const typesIn = (pane) =>
  pane.locator('.driving .xterm textarea:focus').waitFor({ state: 'attached' });

/** Both panes are under control, and the left one has the focus. */
async function keepsFocusInActivePane(page, link, left) {
  const [first, second] = await page.locator('.pane').all();
  await second.getByText('You have control.').click();
  await typesIn(second);
  await button(sidebarOf(page), /^user/).click();
  await typesIn(second);
  await button(sidebarOf(page), /^user/).press('Enter');
  await jump(page, 'log', 'Show the log');
  await second.locator('.log-viewport:focus').waitFor();
  await jump(page, 'screen', 'Show the screen');
  await typesIn(second);
  await jump(page, 'search', 'Show Search');
  await second.locator('[type=search]:focus').waitFor();
  await second.locator('.screen').click({ position: { x: 20, y: 20 } });
  await gone(second.locator('.side.open'));

  // A lease that comes late leaves the focus in the other pane.
  await button(first, 'Give back').click();
  await expect.poll(async () => (await left.refresh()).lease).toBe(null);
  link.cut();
  await sees(page, 'Reconnecting…');
  await button(first, 'Take over').press('Enter');
  await page.keyboard.press('Control+Shift+Comma');
  await typesIn(second);
  link.down = false;
  await expect
    .poll(async () => (await left.call('terminal.visit', { action: 'list' })).visitors)
    .toHaveLength(1);
  await first.locator('.driving').waitFor();
  await typesIn(second);
  await gone(page.getByText('Reconnecting…'));
}

/** Puts the page's connection under the test's control. */
function faultyLink() {
  const sockets = [];
  const link = {
    down: false,
    nodeSilent: false,
    cut() {
      link.down = true;
      for (const socket of sockets.splice(0)) void socket.close();
    },
    before: (page) =>
      page.routeWebSocket(/./, (socket) => {
        if (link.down) return socket.close();
        sockets.push(socket);
        socket.connectToServer().onMessage((message) => {
          const frame = link.nodeSilent && typeof message !== 'string' && unpack(message);
          if (!frame?.payload?.session) return socket.send(message);
          frame.payload.session.reachable = false;
          socket.send(Buffer.from(pack(frame)));
        });
      }),
  };
  return link;
}

describeWith(['chromium'], 'moving between sessions', () => {
  const openPage = sharedConsole(stack, gateway);
  let owners = 0;

  describe.each(Object.entries(WIDTHS))('on a %s', (width, options) => {
    const isPhone = width === 'phone';

    /** A client, and a way to open pages, for an owner with no sessions. */
    async function fresh() {
      const owner = `owner${++owners}`;
      const client = await stack.connect({ owner });
      const start = (title, command, more) =>
        client.start({ title, command, profile: 'clean', cwd: stack.scratch.user, ...more });
      const open = (session, more) => openPage({ session, login: { owner }, ...options, ...more });
      return { client, start, open };
    }

    async function showSidebar(page) {
      await moveAway(page);
      if (isPhone) await button(page, 'Sidebar').click();
      await sidebarOf(page).getByRole('link').first().waitFor();
      await moveAway(page);
    }

    const linkTo = (page, title) => sidebarOf(page).getByRole('link', { name: title });

    it('groups the sidebar, marks what has not been seen, and holds its rows still', async () => {
      const { client, start, open } = await fresh();
      const shop = await newRepository({ scratch: stack.scratch, client }, undefined, {
        displayName: 'shop',
      });
      const cwd = stack.scratch.path(`${width}/notes`);
      mkdirSync(cwd, { recursive: true });
      await start('Old', 'true', { cwd, until: EXIT });
      const prompt = await start('Shell', undefined, { cwd });
      const build = await start('Build', 'read x', { cwd: shop.path, until: INPUT });
      const agent = await shop.agent({ title: 'Coder', worktree: {} });
      const server = await start('Server', 'sleep 600', { cwd: shop.path });
      const page = await open(server);
      const sidebar = sidebarOf(page);
      const rows = () =>
        expect.poll(() =>
          sidebar
            .locator('li')
            .evaluateAll((all) =>
              all
                .map(
                  (row) =>
                    row.querySelector('.clipped').textContent +
                    (row.querySelector('.unseen-mark') ? '*' : ''),
                )
                .join(' '),
            ),
        );
      await showSidebar(page);
      await rows().toBe('Needs you Build notes Shell Old shop Server Coder');

      await linkTo(page, 'Shell').hover();
      // A command that ends at once is not news, and nor is a result that its caller receives.
      const { command, finishIn } = slowCommand(stack.scratch);
      await Promise.all([
        build.write('\n'),
        prompt.exec({ command, peek: true }),
        finishIn(prompt),
        agent.prompt('Hello'),
      ]);
      await start('Late', 'sleep 600', { cwd });
      await rows().toBe('Needs you Build* notes Shell* Old shop Server Coder* New Late');
      await page.mouse.move(385, 5);
      await rows().toBe('notes Late Shell* Old shop Server Coder* Build*');

      if (!isPhone) {
        const other = await page.context().newPage();
        await other.goto(`${gateway.url}/#/sessions/${agent.id}`);
        await rows().toBe('notes Late Shell* Old shop Server Coder Build*');
        await other.close();
      }
      await linkTo(page, 'Shell').click();
      await activeTitle(page).toEqual(['Shell']);
      await showSidebar(page);
      await button(sidebar, /^shop/).click();
      await rows().toBe('notes Late Shell Old shop*');
      await moveAway(page);
      await button(sidebar, 'New terminal').click();
      await button(page.getByRole('dialog'), 'Cancel').click();
      if (!isPhone) await button(page, 'Sidebar').click();
      await page.reload();
      await page.locator('.sidebar-button .unseen-mark').waitFor();
      expect(await sidebar.count()).toBe(0);
      await button(page, 'Sidebar').press('Enter');
      await rows().toBe('notes Late Shell Old shop*');
      await page.keyboard.press('Escape');
      await jump(page, 'mark everything');
      await gone(page.locator('.unseen-mark'));
      await logOut(page);
      await sees(page, 'the token is revoked');
      expect(await page.evaluate(() => JSON.stringify([localStorage, sessionStorage]))).not.toMatch(
        /term_|agent_|ws_/,
      );
    });

    it("keeps the sidebar's scroll position, and finds sessions and actions in the palette", async () => {
      const { client, start, open } = await fresh();
      await manySessions(client, 28);
      const { sessions } = await client.call('session.list', {});
      const stored = await start('Stored away', 'true', { until: EXIT });
      await stored.close();
      await stored.call('session.archive', {});
      const page = await open({ id: sessions[0].sessionId });
      const list = sidebarOf(page).locator('.sidebar-list');
      const last = sidebarOf(page).locator('li[aria-posinset="29"] a');
      await showSidebar(page);
      await list.evaluate((all) => all.scrollTo(0, all.scrollHeight));
      const title = await last.locator('.sidebar-title').textContent();
      const top = await list.evaluate((all) => all.scrollTop);
      await last.click();
      await activeTitle(page).toEqual([title]);
      await page.getByRole('link', { name: 'Nodes' }).click();
      await page.goBack();
      await showSidebar(page);
      await expect.poll(() => list.evaluate((all) => all.scrollTop)).toBe(top);
      await page.keyboard.press('Escape');

      await button(page, 'Jump to…').click();
      await page.keyboard.insertText('zzzz');
      await sees(page, 'Nothing matches');
      await page.getByRole('dialog').getByRole('combobox').fill('job 17');
      await page.getByRole('option', { name: 'job 17' }).click();
      await activeTitle(page).toEqual(['job 17']);
      await jump(page, 'details');
      await page.getByRole('tab', { name: 'Details', selected: true }).waitFor();
      // The other actions are the same at any width.
      if (isPhone) return;
      await page.keyboard.press('Control+k');
      await page.keyboard.press('Enter');
      await activeTitle(page).toEqual([title]);
      await jump(page, 'log', 'Show the log');
      await page.getByRole('button', { name: 'Log', exact: true, pressed: true }).waitFor();
      await jump(page, 'rename');
      await page.getByLabel('Title').fill('Renamed');
      await page.keyboard.press('Enter');
      await activeTitle(page).toEqual(['Renamed']);
      await gone(page.getByRole('dialog'));
      await jump(page, 'stored away');
      await activeTitle(page).toEqual(['Stored away']);
    });

    it('cycles through what needs you, even from a terminal, and ignores stray typing', async () => {
      const stage = () => {
        globalThis.document.hasFocus = () => false;
        globalThis.localStorage.setItem('holdfast.notifying', 'on');
        globalThis.Notification = class {
          constructor(title) {
            if (title.includes('Late')) globalThis.told = this;
          }
          close() {}
        };
      };
      const { client, start, open } = await fresh();
      const agent = await newAgent(stack, { client, title: 'Coder', text: script(shell('make')) });
      await asked(agent);
      await endsUnseen(start('Broke', 'exit 1'));
      const keys = await start(
        'Keys',
        'stty -echo; echo ready; read x; echo "<$x>" | cat -v; sleep 600',
      );
      await keys.call('terminal.lease', {
        action: 'acquire',
        ttlMs: 600_000,
        caller: { kind: 'human', id: 'pat' },
      });
      const page = await open(agent, { before: (page) => page.addInitScript(stage) });
      await tab(page, 'Details');
      await expect.poll(() => page.title()).toBe('(2) Coder · Holdfast');
      await button(page, 'Next that needs you').click();
      await activeTitle(page).toEqual(['Broke']);
      await page.keyboard.press('n');
      await sees(page.locator('.need:focus'), '$ make');

      await jump(page, 'Keys');
      await takeOver(page);
      await page.keyboard.press('Control+k');
      await page.keyboard.press('Control+Shift+F');
      await page.getByRole('dialog', { name: 'Palette' }).waitFor();
      await page.keyboard.press('Escape');
      await page.keyboard.type('hn\n');
      await seen(keys, '<^Khn>');
      await page.keyboard.press('Control+Shift+Period');
      await activeTitle(page).toEqual(['Coder']);

      // The prompt box disappears in the middle of a word.
      await page.getByLabel('Prompt').pressSequentially('wit');
      await agent.close();
      await gone(page.getByLabel('Prompt'));
      await page.keyboard.type('h that?/');
      await start('Late', 'exit 2');
      await page.waitForFunction(() => globalThis.told);
      // The first failure has been seen.
      await expect.poll(() => page.title()).toBe('(1) Coder · Holdfast');
      expect(await page.getByRole('dialog').count()).toBe(0);
      await page.evaluate(() => globalThis.told.onclick());
      await activeTitle(page).toEqual(['Late']);
      await page.keyboard.press('Escape');
      await page.keyboard.press('?');
      await sees(page, 'Ctrl Shift .');
    });

    it('shows two sessions, and disturbs neither when the other opens or a banner shows', async () => {
      const { start, open } = await fresh();
      const command = 'stty -echo; echo ready; cat';
      const [left, right] = await Promise.all([start('Left', command), start('Right', command)]);
      const link = faultyLink();
      const page = await open(left, { before: link.before });
      const both = `#/sessions/${left.id}/beside/${right.id}`;
      const [first, second] = [page.locator('.pane').first(), page.locator('.pane').nth(1)];
      await takeOver(page);
      const screen = await page.locator('.screen').elementHandle();
      if (isPhone) await page.goto(`${gateway.url}/${both}`);
      else {
        await linkTo(page, 'Right').hover();
        await button(sidebarOf(page), 'Open beside').click();
      }
      await addressOf(page).toBe(both);
      await activeTitle(page).toEqual(['Right']);
      await jump(page, 'take over');
      await typesIn(second);
      expect(await first.isVisible()).toBe(!isPhone);
      await page.keyboard.type('east\n');
      await page.keyboard.press('Control+Shift+Comma');
      await typesIn(first);
      await page.keyboard.type('west\n');
      await Promise.all([seen(left, 'west'), seen(right, 'east')]);
      expect([await textOf(left), await textOf(right)]).toEqual(['ready\nwest\n', 'ready\neast\n']);

      if (isPhone) await button(page.getByRole('group', { name: 'Pane' }), 'Right').click();
      else {
        await keepsFocusInActivePane(page, link, left);
        const { x, width: before } = await first.boundingBox();
        await page.getByRole('separator').hover();
        await page.mouse.down();
        await page.mouse.move(x + before + 100, 400);
        await page.mouse.up();
        await expect
          .poll(async () => (await first.boundingBox()).width)
          .toBeCloseTo(before + 100, -1);
      }
      await button(second, 'Close this pane').click();
      await addressOf(page).toBe(`#/sessions/${left.id}`);
      await typesIn(first);

      const size = await screen.boundingBox();
      link.cut();
      await sees(page, 'Reconnecting…');
      expect(await screen.boundingBox()).toEqual(size);
      await page.keyboard.press('Control+\\');
      await button(page, 'Take over').click();
      await sees(page, '“Take over” is waiting');
      if (isPhone) await page.evaluate((hash) => (globalThis.location.hash = hash), both);
      else await jump(page, 'Right', 'Right', 'Shift+Enter');
      await button(second, 'Close this pane').click();
      await gone(second);
      await button(page, 'Cancel “Take over”').click();
      const { y } = await page.locator('.screen-card').boundingBox();
      Object.assign(link, { down: false, nodeSilent: true });
      await sees(page, 'is not answering');
      expect((await page.locator('.screen-card').boundingBox()).y).toBe(y);
    });
  });
});
