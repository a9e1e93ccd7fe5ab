// Tests the home page with many sessions: selecting them, searching, results and the order of needs.
import { describe, expect, it } from 'vitest';
import {
  agentsSetting,
  ended,
  newAgent,
  nextEvent,
  open as openGate,
  script,
} from '../../support/agents.js';
import {
  button,
  choose,
  gone,
  moveAway,
  needOf,
  rowOf,
  sees,
  sharedConsole,
  tab,
  WIDTHS,
} from '../../support/console.js';
import { holdfast, sharedStack } from '../../support/fixtures.js';
import { sharedGateway } from '../../support/gateway.js';
import { describeWith } from '../../support/needs.js';
import { endsUnseen, EXIT, INPUT, seen } from '../../support/sessions.js';

// A close of a program that ignores signals lasts until the test forces it.
// A search covers the node's name, which would otherwise be the host's.
const stack = sharedStack({
  settings: { NODE: 'one', AGENTS: agentsSetting(), SUPERVISOR_CLOSE_GRACE: '2m' },
});
const gateway = sharedGateway(stack);

const titles = (page) => expect.poll(() => page.locator('.session-row a').allTextContents());
const ticked = (page) =>
  expect.poll(() => page.locator('.session-row.selected a').allTextContents());
const checkbox = (page, title) => page.getByLabel(`Select ${title}`, { exact: true });

async function press(within, name) {
  await moveAway(within.page?.() ?? within);
  await button(within, name).click();
}

describeWith(['chromium'], 'the home page', () => {
  const open = sharedConsole(stack, gateway);
  let owners = 0;

  async function newOwner() {
    const owner = `lister${++owners}`;
    const client = await stack.connect({ owner });
    const sh = (title, command, more) =>
      client.start({ title, argv: ['sh', '-c', command], cwd: '/', ...more });
    const listed = async () =>
      (await client.call('session.list', { archiveState: 'all' })).sessions.map(
        ({ title, lifecycle, archived }) => `${title} ${archived ? 'archived' : lifecycle}`,
      );
    return { client, sh, listed, login: { owner } };
  }

  describe.each(Object.entries(WIDTHS))('at the width of a %s', (_, width) => {
    it('acts on a selection, but not on what is hidden or has changed', async () => {
      const { client, sh, listed, login } = await newOwner();
      const jobs = {};
      for (const title of ['job 1', 'job 2', 'job 3', 'job 4', 'other'])
        jobs[title] = await sh(title, 'true', { until: EXIT });
      await sh('server', 'sleep 600');
      const page = await open({ login, ...width });
      const dialog = page.getByRole('dialog');

      await checkbox(page, 'other').click();
      await checkbox(page, 'job 3').click({ modifiers: ['Shift'] });
      await ticked(page).toEqual(['other', 'job 4', 'job 3']);
      const link = (name) => page.getByRole('link', { name, exact: true });
      if (width.hasTouch) await link('job 2').tap();
      else await link('job 2').press('Space');
      await link('job 2').press('Shift+ArrowDown');
      await ticked(page).toEqual(['other', 'job 4', 'job 3', 'job 2', 'job 1']);
      await page.getByRole('searchbox').fill('job');
      await sees(page, '1 hidden');
      await jobs['job 1'].call('session.rename', { title: 'job 1, keep' });
      await link('job 1, keep').press('Delete');
      await sees(dialog, 'Delete 3 sessions?');
      await sees(dialog, 'Include 1 session that changed');
      await sees(dialog, '1 selected session that the filter hides will be left alone');
      await jobs['job 2'].close();
      await jobs['job 2'].call('session.archive', {});
      await press(dialog, 'Delete');
      await sees(dialog, '2 of 3 sessions deleted');
      await sees(dialog.locator('li', { hasText: 'job 2' }), 'It was archived');
      await press(dialog, 'Done');
      await page.getByRole('searchbox').fill('');
      await ticked(page).toEqual(['other', 'job 1, keep']);

      await press(page, 'Clear the selection');
      await press(page, 'Clear finished');
      await sees(dialog, 'Clear 2 finished sessions?');
      await press(dialog, 'Archive');
      await sees(page, '2 sessions archived');
      await titles(page).toEqual(['server']);
      await page.locator('.list-bar input:focus').press('Space');
      await press(page, 'Close');
      await sees(dialog, '1 running terminal will be ended');
      await press(dialog, 'Close');
      await sees(rowOf(page, 'server'), 'Closed');
      expect(await rowOf(page, 'server').textContent()).not.toContain('SIG');
      expect(await listed()).toEqual([
        'server closed',
        'other archived',
        'job 2 archived',
        'job 1, keep archived',
      ]);

      const agent = await newAgent(stack, {
        client,
        title: 'Coder',
        text: script({ gate: 'go' }, { fail: 'No credit' }),
      });
      const queue = (text) => agent.call('agent.queue', { action: 'submit', text });
      await queue('One');
      openGate(agent, 'go');
      await nextEvent(agent, 'failed', agent.turnId);
      await needOf(page, 'Coder').waitFor();
      await checkbox(page, 'Coder').click();
      await press(page, 'Delete');
      await sees(dialog, '1 queued follow-up will be dropped');
      await press(dialog, 'Cancel');
      await press(needOf(page, 'Coder'), 'Close session');
      await sees(dialog, '1 queued follow-up will be dropped');
      await queue('Two');
      await press(dialog, 'Close');
      await sees(dialog, '2 queued follow-ups will be dropped');
      await sees(dialog, 'The session has just changed');
      await dialog.locator('[type=submit]:not([aria-disabled])').press('Enter');
      await gone(needOf(page, 'Coder'));
      await sees(rowOf(page, 'Coder'), 'Closed');
      await sees(rowOf(page, 'Coder'), 'Failed');
    });

    it('puts a question before six failures, without moving a button under the pointer', async () => {
      const { sh, login } = await newOwner();
      await Promise.all(
        [1, 2, 3, 4, 5, 6].map((each) => endsUnseen(sh(`broke ${each}`, 'exit 1'))),
      );
      const asker = await sh(
        'Login',
        `printf 'Username: '; read a; trap 'go=1' INT; echo checking; until [ "$go" ]; do sleep 0.2; done
         stty -echo; printf 'Password: '; read b; echo "length \${#b}"`,
        { until: INPUT },
      );
      const page = await open({ login, ...width });
      await page.getByLabel('Answer').fill('pat');
      await page.keyboard.press('Enter');
      await seen(asker, 'checking');
      await gone(needOf(page, 'Login'));
      await page.locator('li.need:first-child:focus').hover();
      await page.evaluate(() => {
        const { document, getComputedStyle, MutationObserver } = globalThis;
        const observer = new MutationObserver(() => {
          globalThis.clickable = [...document.querySelectorAll('li.need')].filter(
            (card) => getComputedStyle(card).pointerEvents !== 'none',
          ).length;
          observer.disconnect();
        });
        observer.observe(document.querySelector('.needs'), { childList: true });
      });
      await asker.signal('interrupt');
      await page.locator('li.need:first-child input[type=password]:focus').waitFor();
      expect(await page.evaluate('clickable')).toBe(0);
      await button(page, 'Show more: 1 left').waitFor();
      await page.keyboard.type('hunter2\n');
      await seen(asker, 'length 7');
    });

    it('finds visible matches, keeps the search, and keeps a result after a close', async () => {
      const { sh, login } = await newOwner();
      const failed = await endsUnseen(sh('build 2', 'exit 4'));
      for (const title of ['build 1', 'build 21']) await sh(title, 'true', { until: EXIT });
      await sh('Backup', 'true', { labels: { service: 'orders-db' }, until: EXIT });
      const page = await open({ login, ...width });
      const search = page.getByRole('searchbox');
      await press(needOf(page, 'build 2'), 'Close session');
      await sees(page, 'Nothing needs you');
      await search.fill('db');
      await titles(page).toEqual(['Backup']);
      expect(await page.locator('.session-row .about mark:visible').allTextContents()).toEqual([
        'db',
      ]);
      await search.fill(failed.id.slice(0, 13));
      await titles(page).toEqual(['build 2']);
      await search.fill('build 2');
      await titles(page).toEqual(['build 2', 'build 21']);
      await press(page, 'Failed');
      await page.reload();
      await titles(page).toEqual(['build 2']);
      await sees(rowOf(page, 'build 2'), 'Exited 4');

      await choose(page, 'build 2', 'Rename');
      const title = page.getByRole('dialog').getByLabel('Title');
      await title.fill('x'.repeat(2000));
      await title.press('Enter');
      await sees(page.locator('dialog .field'), 'at most');
      await page.keyboard.press('Escape');
      await moveAway(page);
      await choose(page, 'build 2', 'Archive');
      await titles(page).toEqual([]);
      await press(page, 'Archived');
      await page.getByRole('link', { name: 'build 2' }).click();
      await tab(page, 'Details');
      await sees(page.locator('.facts'), 'Exited 4');
      await page.goBack();
      await sees(rowOf(page, 'build 2'), 'Exited 4');
      expect(await search.inputValue()).toBe('build 2');
    });
  });

  it.each(Object.keys(WIDTHS))('closes 16 at a time, and no more after Stop: %s', async (width) => {
    const { client, sh, login } = await newOwner();
    const stubborn = () =>
      sh('stubborn', `trap '' HUP TERM; echo ready; exec sleep 600`, {
        until: { kind: 'match', pattern: 'ready' },
      });
    await Promise.all(Array.from({ length: 18 }, stubborn));
    const closing = async () =>
      (await client.call('session.list', {})).sessions.filter(
        ({ nextActions }) => !nextActions.includes('terminal.write'),
      );
    const force = ({ sessionId }) => client.call('session.close', { sessionId, policy: 'force' });
    const page = await open({ login, ...WIDTHS[width] });
    await page.getByLabel('Select all').click();
    await press(page, 'Close');
    await press(page.getByRole('dialog'), 'Close');
    await expect.poll(closing).toHaveLength(16);
    await sees(page, '0 of 18');
    await press(page, 'Stop');
    await Promise.all((await closing()).map(force));
    await sees(page, '16 of 18 sessions closed');
    await press(page, 'Done');
    await ticked(page).toHaveLength(2);
    expect(await closing()).toHaveLength(16);
    await Promise.all(
      (await client.call('session.list', { lifecycle: 'running' })).sessions.map(force),
    );
  });
});

it("keeps each session's result through a close and a restart, and lists it in the CLI", async () => {
  const failed = await stack.sh('exit 4', { title: 'failed', until: EXIT });
  const running = await stack.client.start({ argv: ['sleep', '600'] });
  const agent = await newAgent(stack, { title: 'coder', text: script({ fail: 'No credit' }) });
  await ended(agent, agent.turnId, 'failed');
  const sessions = [failed, running, agent];
  await Promise.all(sessions.map((each) => each.close()));
  await stack.restartSupervisor();
  expect(await Promise.all(sessions.map((each) => each.refresh()))).toMatchObject([
    { exitCode: 4, endedByClose: false },
    { signal: expect.any(String), endedByClose: true },
    { phase: 'failed', failure: { message: expect.stringContaining('No credit') } },
  ]);
  const { stdout } = await holdfast(stack.scratch, ['ls', '--nats', stack.nats.url]);
  expect(stdout).toMatch(/closed \(turn failed\).*coder\n.*\n.*closed \(4\).*failed/);
});
