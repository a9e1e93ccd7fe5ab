// Tests console login: the CLI's login URL, tokens, shared links, and the controls for each role.
import { chmodSync, existsSync, readFileSync, statSync } from 'node:fs';
import { expect, it } from 'vitest';
import { agentsSetting, asked, ended, newAgent, script, shell } from '../../support/agents.js';
import {
  button,
  gone,
  logOut,
  needOf,
  rowOf,
  sees,
  sharedConsole,
  shows,
  tab,
} from '../../support/console.js';
import { holdfast, ownScratch, sharedStack } from '../../support/fixtures.js';
import { makeToken, revoke, sharedGateway } from '../../support/gateway.js';
import { eventually } from '../../support/processes.js';
import { describeWith } from '../../support/needs.js';
import { INPUT, textOf } from '../../support/sessions.js';
import { writeFiles } from '../../support/workspaces.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });
const gateway = sharedGateway(stack);

/** Returns the accessible names of all buttons and inputs, except the sidebar's headings. */
async function controlsOf(page) {
  const tree = await page.locator('body').ariaSnapshot();
  return [...tree.matchAll(/(?:button|textbox|combobox|checkbox) "(.*?)"/g)]
    .map(([, name]) => name)
    .filter((name) => !/ \d+$/.test(name));
}

describeWith(['chromium'], 'the console', () => {
  const open = sharedConsole(stack, gateway);

  it('logs in with the single-use URL from "up", and with URLs from "open"', async () => {
    const scratch = ownScratch();
    const [address] = /http:\S+#code=\S+/.exec((await holdfast(scratch, ['up', '-d'])).stdout);
    const page = await open({ address });
    await sees(page, 'No sessions yet');
    await sees(page, 'Nothing needs you');
    expect(page.url()).not.toContain('hf_');
    await page.reload();
    await sees(page, 'No sessions yet');
    await page.goto(address);
    await expect.poll(() => page.url()).not.toContain('hf_');
    await sees(page, 'No sessions yet');
    await sees(await open({ address }), 'The code is wrong, used or expired');

    await holdfast(scratch, ['start', '--name', 'hello', '--', 'echo', 'hi there']);
    writeFiles(scratch.directory, {
      'bin/xdg-open': `#!/bin/sh\necho "$@" > ~/new; mv ~/new ~/opened`,
    });
    chmodSync(scratch.path('bin/xdg-open'), 0o755);
    await holdfast(scratch, ['open', 'hello'], {
      env: { DISPLAY: ':9', PATH: `${scratch.path('bin')}:${process.env.PATH}` },
    });
    await eventually('the browser', () => existsSync(`${scratch.user}/opened`));
    const file = readFileSync(`${scratch.user}/opened`, 'utf8').trim();
    expect(statSync(file).mode & 0o777).toBe(0o600);
    const other = await open({ address: `file://${file}` });
    await shows(other, 'hi there');
    other.faults = other.faults.filter(
      (url) => ![`file://${file}`, new URL(address).origin].some((own) => url.startsWith(own)),
    );
  });

  it('accepts a pasted token, and returns to the login page on revocation or logout', async () => {
    const page = await open({ address: gateway.url });
    const enter = async (token) => {
      await page.getByLabel('Or paste a token').fill(token);
      await page.keyboard.press('Enter');
    };
    await sees(page, 'holdfast open');
    await enter('hf_wrong');
    await sees(page, 'Check that all of it was copied');
    const token = await makeToken(stack);
    await enter(token);
    await sees(page, 'Needs you');
    await revoke(stack, token);
    await sees(page, /revoked/);
    await enter(gateway.token);
    await logOut(page);
    await button(page, 'Only forget it here').click();
    await page.reload();
    await sees(page, 'holdfast open');
  });

  it('shares one session through a read-only link until the link is revoked', async () => {
    const session = await stack.sh('echo ready; cat');
    const page = await open({ session, login: { role: 'operator' } });
    await button(page, 'Share').click();
    await button(page, 'Make a link').click();
    const guest = await open({
      address: await page.getByLabel('Link', { exact: true }).inputValue(),
    });
    await shows(guest, 'ready');
    await guest.locator('.xterm').click();
    await guest.keyboard.type('mine\n');
    await guest.reload();
    await shows(guest, 'ready');
    await guest.goto(`${gateway.url}/#/sessions/other/beside/${session.id}`);
    await guest.keyboard.press('Control+k');
    await session.write('yours\n');
    await shows(guest, 'yours');
    expect(await textOf(session)).not.toContain('mine');
    expect(await controlsOf(guest)).toEqual([
      'Account and theme',
      'Screen',
      'Log',
      'Replay',
      'Terminal input',
    ]);
    expect(await guest.getByRole('link').count()).toBe(0);
    await button(page, 'Revoke its links').click();
    await sees(page, '1 link revoked');
    await sees(guest, 'ask for a new one');
  });

  it('offers a viewer no controls that change state, and an approver only the approval controls', async () => {
    const owner = 'watched';
    const client = await stack.connect({ owner });
    const monitors = [{ condition: { kind: 'output_contains', pattern: 'never' } }];
    const asking = await client.start({
      title: 'Asks',
      command: 'read -p Sure? x',
      monitors,
      until: INPUT,
    });
    await client.start({ title: 'Broke', command: 'exit 1' });
    const agent = await newAgent(stack, { client, title: 'Coder', text: script(shell('make')) });
    await asked(agent);
    await agent.call('agent.queue', { action: 'submit', text: 'Later' });
    const always = ['Next that needs you', 'Jump to…', 'Notifications', 'Account and theme'];
    const besideSession = ['Sidebar', ...always, 'Open a session beside this one'];
    const home = [...always, 'Raw input', 'All', 'Live', 'Failed', 'Finished', 'Archived', 'Kind'];

    const page = await open({ login: { owner, role: 'viewer' } });
    await Promise.all([
      sees(page, 'Sure?'),
      sees(page, '$ make'),
      needOf(page, 'Broke').waitFor(),
      rowOf(page, 'Coder').waitFor(),
    ]);
    await page.keyboard.press('t');
    expect(await controlsOf(page)).toEqual(home);
    await page.goto(`${gateway.url}/#/sessions/${asking.id}`);
    await tab(page, 'Monitors');
    await sees(page, 'The output contains never');
    await shows(page, 'Sure?');
    expect(await controlsOf(page)).toEqual([
      ...besideSession,
      'Screen',
      'Log',
      'Replay',
      'Terminal input',
    ]);
    await page.goto(`${gateway.url}/#/sessions/${agent.id}`);
    await Promise.all([
      sees(page, 'Later'),
      sees(page, 'It asks to use'),
      page.locator('.tool').waitFor(),
    ]);
    expect(await controlsOf(page)).toEqual([
      ...besideSession,
      'shell make Needs approval',
      'Raw input',
    ]);
    expect(await page.getByRole('tab').allTextContents()).toEqual([
      'Conversation',
      'Tasks',
      'Details',
    ]);
    await page.getByRole('link', { name: 'Nodes' }).click();
    await sees(page, 'Version');
    expect(await controlsOf(page)).toEqual(always);

    const approver = await open({ login: { owner, role: 'approver' } });
    await Promise.all([
      sees(approver, 'Sure?'),
      sees(approver, '$ make'),
      needOf(approver, 'Broke').waitFor(),
    ]);
    expect((await controlsOf(approver)).filter((name) => !home.includes(name))).toEqual([
      'Approve',
      'Always allow',
      'Deny',
      'Deny with a message',
      'Dismiss Asks',
      'Dismiss Broke',
    ]);
    await button(approver, 'Approve').click();
    await gone(needOf(page, 'Coder'));
    await ended(agent, agent.turnId, 'completed');
  });
});
