// Tests the console's home page: sessions that need attention, the session list, and nodes.
import { execFileSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import {
  agentsSetting,
  asked,
  dataIn,
  ended,
  newAgent,
  own,
  ran,
  script,
  shell,
} from '../../support/agents.js';
import {
  button,
  choose,
  gone,
  moveAway,
  needOf,
  PERSON,
  rowOf,
  sees,
  sharedConsole,
  shows,
  transcriptOf,
} from '../../support/console.js';
import { holdfast, sharedStack } from '../../support/fixtures.js';
import { ownFleet, QUICK } from '../../support/fleet.js';
import { ownGateway, sharedGateway } from '../../support/gateway.js';
import { describeWith } from '../../support/needs.js';
import { eventOf, EXIT, failsWith, INPUT, seen, textOf } from '../../support/sessions.js';
import { newRepository } from '../../support/workspaces.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });
const gateway = sharedGateway(stack);

describeWith(['chromium'], 'the console', () => {
  const open = sharedConsole(stack, gateway);
  let owners = 0;
  /** A page and a client for an owner with no sessions. */
  async function fresh(options) {
    const owner = `owner${++owners}`;
    const [client, page] = await Promise.all([
      stack.connect({ owner }),
      open({ login: { owner }, ...options }),
    ]);
    await sees(page, 'Nothing needs you');
    const sh = (title, command, more) =>
      client.start({ title, command, profile: 'clean', cwd: stack.scratch.user, ...more });
    return { client, page, sh };
  }

  describe('under "Needs you"', () => {
    it("answers a prompt despite an agent's lease, and shows a count in the tab title", async () => {
      const { page, sh } = await fresh();
      const session = await sh('Migrate', 'read -p "Apply? " a; echo "got $a"; sleep 60');
      await session.call('terminal.lease', { action: 'acquire', ttlMs: 600_000 });
      await sees(needOf(page, 'Migrate'), 'Apply?');
      await expect.poll(() => page.title()).toBe('(1) Holdfast');
      await page.getByLabel('Answer').fill('yes é');
      await page.keyboard.press('Enter');
      await seen(session, 'got yes é');
      await sees(page, 'Nothing needs you');
      await expect.poll(() => page.title()).toBe('Holdfast');
      await expect.poll(async () => (await session.refresh()).lease).toBeNull();
    });

    it('sends a password as a secret, which is stored nowhere', async () => {
      const { page, sh } = await fresh();
      const session = await sh('Sign', 'read -s -p "Key: " a; echo "length ${#a}"');
      const field = needOf(page, 'Sign').getByLabel('Password');
      await field.fill('correct-horse');
      expect(await field.getAttribute('type')).toBe('password');
      await button(page, 'Send').click();
      await seen(session, 'length 13');
      const holders = (text) =>
        execFileSync('sh', ['-c', 'grep -rla "$0" "$1" || true', text, stack.scratch.directory], {
          encoding: 'utf8',
        });
      expect([holders('correct-horse'), holders('length 13')]).toEqual([
        '',
        expect.stringContaining(session.id),
      ]);
    });

    it('does not send an answer to a later question, and never reveals a password', async () => {
      const { page, sh } = await fresh();
      const session = await sh(
        'Two',
        'read -s -p "Key: " a; read -p "Erase? " b; read -p "Sure? " c',
      );
      await page.getByLabel('Password').fill('hunter2');
      await session.write({ text: 'other', enter: true, secret: true, until: INPUT });
      await sees(needOf(page, 'Two'), 'Erase?');
      expect(await page.getByLabel('Password').getAttribute('type')).toBe('password');
      await sees(page, 'printed more since you began typing');
      await page.keyboard.press('Enter');
      await sees(page, 'The terminal has moved on');
      expect(await page.getByLabel('Answer').inputValue()).toBe('');
      expect(await textOf(session)).toBe('Key: Erase? ');

      await page.getByLabel('Answer').fill('yes');
      await page.getByLabel('Answer').blur();
      await session.write({ text: 'no', enter: true, until: INPUT });
      await sees(needOf(page, 'Two'), 'Sure?');
      await expect.poll(() => page.getByLabel('Answer').inputValue()).toBe('');
    });

    it('keeps a card in place while the user types in it, then moves focus to the next card', async () => {
      const { client, page, sh } = await fresh();
      const session = await sh('Sign', 'read -s -p "Key: " a; echo "length ${#a}"');
      await page.getByLabel('Password').fill('hun');
      await Promise.all(
        Array.from({ length: 6 }, () => newAgent(stack, { client, text: script(shell('make')) })),
      );
      await expect.poll(() => page.title()).toBe('(7) Holdfast');
      await page.keyboard.type('ter2\n');
      await seen(session, 'length 7');
      await sees(page.locator('li.need:first-child:focus'), '$ make');
    });

    it('keeps a redrawing program dismissed', async () => {
      const { page, sh } = await fresh();
      const session = await sh('Clock', 'top -d 1', { until: INPUT });
      await eventOf(session, 'needs_input');
      await page.reload();
      await button(page, 'Dismiss Clock').click();
      await eventOf(session, 'seen');
      const { cursor } = await session.refresh();
      await seen(session, '\n', cursor);
      await page.reload();
      await sees(page, 'Nothing needs you');
    });

    it('answers a question that only mentions a password', async () => {
      const { page, sh } = await fresh();
      const session = await sh('Length', 'read -p "Password length: " a; echo "got $a"');
      await page.getByLabel('Secret').uncheck();
      await page.getByLabel('Answer').fill('20');
      await button(page, 'Send').click();
      await seen(session, 'got 20');
    });

    it('keeps typing in the answer field after the question has gone', async () => {
      const { page, sh } = await fresh();
      const session = await sh('Brief', 'read -p "Name? " a');
      await page.getByLabel('Answer').fill('x');
      await session.close();
      await sees(rowOf(page, 'Brief'), 'Closed');
      await page.keyboard.type('touch a');
      expect(await page.getByLabel('Answer').inputValue()).toBe('xtouch a');
      await page.keyboard.press('Enter');
      await sees(page, 'Nothing needs you');
      await page.getByRole('alert').waitFor();
      expect(await page.getByRole('dialog').count()).toBe(0);
    });

    it('approves and denies, and shows the full request', async () => {
      const { client, page } = await fresh();
      const long = `echo ${'x'.repeat(20_000)}; rm \u202egnp.txt`;
      const agent = await newAgent(stack, {
        client,
        title: 'Coder',
        text: script(shell('make'), shell(long)),
      });
      await sees(needOf(page, 'Coder'), '$ make');
      await button(page, 'Approve').click();
      await sees(needOf(page, 'Coder'), String.raw`rm \u{202e}gnp.txt`);
      await button(page, 'Deny').click();
      await sees(page, 'Nothing needs you');
      await ended(agent, agent.turnId, 'completed');
      expect(ran(agent)).toMatchObject([{ command: 'make' }]);
      expect((await dataIn(agent, agent.turnId, 'action_updated')).at(-1)).toMatchObject({
        optionId: 'deny',
        decidedBy: PERSON,
      });
    });

    it('shows failures, which can be prompted again, closed or dismissed', async () => {
      const { client, page, sh } = await fresh();
      const [first] = await Promise.all([
        sh('First', 'echo it broke; exit 3'),
        sh('Second', 'kill -9 $$'),
        sh('Fine', 'true'),
      ]);
      const agent = await newAgent(stack, {
        client,
        title: 'Coder',
        text: script({ fail: 'No credit' }),
      });
      await sees(needOf(page, 'First'), 'it broke');
      await sees(needOf(page, 'Second'), 'SIGKILL');
      await sees(needOf(page, 'Coder'), 'No credit');
      await page.getByLabel('Next prompt').fill('Again');
      await button(page, 'Prompt').click();
      await gone(needOf(page, 'Coder'));
      expect((await ended(agent, undefined, 'completed')).text).toBe('Again');
      await button(needOf(page, 'First'), 'Close session').click();
      await gone(needOf(page, 'First'));
      await button(page, 'Dismiss Second').click();
      await gone(needOf(page, 'Second'));
      await page.reload();
      await sees(page, 'Nothing needs you');
      expect((await first.refresh()).lifecycle).toBe('closed');
    });

    it('shares what has been seen with "holdfast inbox", both ways', async () => {
      const { client, page, sh } = await fresh();
      const inbox = async (...args) => {
        const to = ['--nats', stack.nats.url, '--owner', client.owner];
        return (await holdfast(stack.scratch, ['inbox', ...to, ...args])).stdout;
      };
      const viewed = await sh('Viewed', 'exit 1');
      await sh('Cleared', 'exit 2', { name: 'cleared' });
      await expect.poll(() => page.title()).toBe('(2) Holdfast');
      await needOf(page, 'Viewed').getByRole('link').click();
      await eventOf(viewed, 'seen');
      expect(JSON.parse(await inbox('--json')).items).toMatchObject([{ summary: 'Exited 2' }]);
      await expect.poll(() => page.title()).toBe('(1) Viewed · Holdfast');
      await inbox('--seen', 'cleared');
      await expect.poll(() => page.title()).toBe('Viewed · Holdfast');
    });

    it('sends notifications, once enabled, while the page is in the background', async () => {
      // A headless browser has no desktop notifications, and its pages always have focus.
      const stage = () => {
        globalThis.told = [];
        globalThis.document.hasFocus = () => false;
        globalThis.Notification = class {
          static requestPermission = async () => 'granted';
          constructor(title) {
            globalThis.told.push(title);
          }
        };
      };
      const { client, page, sh } = await fresh({ before: (page) => page.addInitScript(stage) });
      await sh('Early', 'exit 1');
      await expect.poll(() => page.title()).toContain('(1)');
      await button(page, 'Notifications').click();
      await page.getByRole('button', { name: 'Notifications', pressed: true }).waitFor();
      await sh('Late', 'exit 2');
      await expect.poll(() => page.evaluate('told')).toEqual(['Late: Exited 2']);
      await asked(await newAgent(stack, { client, title: 'Coder', text: script(shell('make')) }));
      await expect
        .poll(() => page.evaluate('told'))
        .toEqual(['Late: Exited 2', expect.stringContaining('asks to use shell')]);
    });
  });

  describe('under "Sessions"', () => {
    const titles = (page) => expect.poll(() => page.locator('.session-row a').allTextContents());

    it('updates session states, nests children under parents, searches and filters', async () => {
      const { client, page, sh } = await fresh();
      const build = await sh('Build', 'sleep 600', { labels: { team: 'red' } });
      const boss = await newAgent(stack, { client, title: 'Boss', approvalMode: 'yolo' });
      await sh('Quick', 'true', { until: EXIT });
      await boss.prompt(script(own('start', { session: 'web', command: 'sleep 600' })));
      await titles(page).toEqual(['Quick', 'Boss', 'web: sleep 600', 'Build']);
      await button(page, 'Tasks of Boss').click();
      await titles(page).toEqual(['Quick', 'Boss', 'Build']);
      await moveAway(page);
      await button(page, 'Tasks of Boss').click();
      await sees(rowOf(page, 'Build'), 'Running');
      await build.signal('terminate');
      await sees(rowOf(page, 'Build'), 'SIGTERM');
      for (const [text, found] of [
        ['WEB', ['web: sleep 600']],
        ['team=red', ['Build']],
        ['nothing', []],
      ]) {
        await page.getByRole('searchbox').fill(text);
        await titles(page).toEqual(found);
      }
      await button(page, 'Clear the filters').click();
      await button(page, 'Finished').click();
      await titles(page).toEqual(['Quick', 'Build']);
      await button(page, 'Live').click();
      await page.getByLabel('Kind').selectOption('agent');
      await titles(page).toEqual(['Boss']);
    });

    it('renames, closes, archives and deletes', async () => {
      const { page, sh } = await fresh();
      const session = await sh('Old', 'sleep 600');
      await choose(page, 'Old', 'Rename');
      await page.keyboard.type('New\n');
      await choose(page, 'New', 'Close');
      await button(page, 'Close').click();
      await sees(rowOf(page, 'New'), 'Closed');
      await choose(page, 'New', 'Archive');
      await titles(page).toEqual([]);
      expect(await session.refresh()).toMatchObject({
        title: 'New',
        lifecycle: 'closed',
        archived: true,
      });
      await page.reload();
      await button(page, 'Archived').click();
      await choose(page, 'New', 'Delete');
      await button(page, 'Delete').click();
      await sees(page, 'No matching sessions');
      await failsWith(session.refresh(), 'session_not_found');
      await page.goto(`${gateway.url}/#/sessions/${session.id}`);
      await sees(page, 'There is no such session');
    });

    it('starts a terminal, explains a failed start, and starts an agent in a worktree', async () => {
      const { client, page } = await fresh();
      await newRepository({ scratch: stack.scratch, client }, undefined, { displayName: 'shop' });
      await button(page, 'New terminal').click();
      await page.getByLabel('Command').fill('echo $((6 * 7))');
      await page.getByLabel('Directory').fill('/no/such');
      await button(page, 'Start').click();
      await sees(page.getByRole('dialog').getByRole('alert'), '/no/such');
      await page.getByLabel('Directory').fill('');
      await moveAway(page);
      await button(page, 'Start').click();
      await shows(page, /^42/);

      await page.getByRole('link', { name: 'Sessions' }).click();
      await button(page, 'New agent').click();
      await page.getByLabel('Prompt').fill('Good morning');
      await page.getByLabel('Workspace').selectOption('shop');
      await page.getByLabel('Trust its repository').check();
      await page.getByLabel('worktree').check();
      await page.getByLabel('Approvals').selectOption('auto-edit');
      await button(page, 'Start').click();
      await sees(transcriptOf(page).locator('.markdown'), 'Good morning');
      const { sessions } = await client.call('session.list', { kind: 'agent' });
      expect(sessions).toMatchObject([
        { approvalMode: 'auto-edit', trusted: true, worktree: { branch: expect.any(String) } },
      ]);
    });
  });

  it('answers a prompt on any node, drains a node, and reports an unreachable node', async () => {
    const fleet = await ownFleet(
      { a: {}, b: {} },
      { settings: { ...QUICK, NATS_OUTPUT_COPY: '1MiB' } },
    );
    const far = await fleet.client.start({
      title: 'Far',
      node: 'b',
      command: 'read -p Go? a; echo "went $a"; sleep 600',
    });
    const page = await open({ stack: fleet, gateway: await ownGateway(fleet.nodes.a) });
    await page.getByLabel('Answer').fill('west');
    await button(page, 'Send').click();
    await seen(far, 'went west');
    await page.getByRole('link', { name: 'Nodes' }).click();
    const node = page.locator('.node', { has: page.getByRole('heading', { name: 'b' }) });
    await sees(node, '1 of 2,048 sessions');
    await button(node, 'Drain').click();
    await sees(node, 'Draining');
    expect((await fleet.client.call('node.list', {})).nodes).toMatchObject([
      { state: 'up' },
      { state: 'draining' },
    ]);
    await fleet.client.call('node.drain', { node: 'a' });
    await page.keyboard.press('t');
    await page.getByLabel('Command').fill('echo cancelled');
    await button(page, 'Start').click();
    await sees(page, 'No node is accepting new sessions');
    await button(page, 'Cancel').click();
    await button(node, 'Resume').click();
    await button(node, 'Drain').waitFor();

    await fleet.client.call('node.resume', { node: 'a' });
    await fleet.nodes.b.killSupervisor();
    await page.getByRole('link', { name: 'Sessions' }).click();
    await sees(page.locator('li.need'), 'holdfast node forget b');
    await sees(rowOf(page, 'Far'), 'Unreachable');
    await page.getByRole('link', { name: 'Far' }).click();
    await sees(page, 'The node b is not answering');
    await shows(page, 'went west');
    expect((await fleet.client.call('session.list', {})).sessions).toHaveLength(1);
    await fleet.nodes.b.startSupervisor();
    await button(page, 'Take over').waitFor();
    await far.write('back');
    await shows(page, /^Go\?west\nwent west\nback$/);
  });
});
