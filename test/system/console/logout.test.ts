// Tests that logging out ends the login in every tab and on the gateway, and erases private data.
import { expect, it } from 'vitest';
import { agentsSetting, newAgent } from '../../support/agents.js';
import { button, logOut, sees, sharedConsole, shows } from '../../support/console.js';
import { ownStack, sharedStack } from '../../support/fixtures.js';
import { makeToken, ownGateway, revoke, sharedGateway } from '../../support/gateway.js';
import { describeWith } from '../../support/needs.js';
import { OUTAGES } from '../../support/outages.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });
const gateway = sharedGateway(stack, { HOLDFAST_GATEWAY_FAILED_LOGINS: '1000' });

const statusWith = async (token, front = gateway) => (await front.post(token, 'node.list')).status;
const storageOf = (page) => page.evaluate(() => JSON.stringify([localStorage, sessionStorage]));

async function tokenOf(page) {
  await button(page, 'Account and theme').waitFor();
  return page.evaluate(() => localStorage.getItem('holdfast.token'));
}

async function otherTab(page, address) {
  const tab = await page.context().newPage();
  await tab.goto(address);
  return tab;
}

describeWith(['chromium'], 'logging out of the console', () => {
  const open = sharedConsole(stack, gateway);
  const codeAddress = async (role) =>
    `${gateway.url}/#code=${await makeToken(stack, { role, oneTime: true })}`;

  it("revokes all of the browser's logins, logs out its tabs, and erases their drafts", async () => {
    const agent = await newAgent(stack);
    const address = `${gateway.url}/#/sessions/${agent.id}`;
    const writing = await open({ session: agent });
    await writing.getByLabel('Prompt').fill('Private words');
    const earlier = await tokenOf(writing);
    const away = await otherTab(writing, address);
    await away.getByLabel('Prompt').fill('Private words');
    await away.goto(`${gateway.url}/healthz`);
    const page = await otherTab(writing, await codeAddress('viewer'));
    const later = await tokenOf(page);
    expect([await statusWith(earlier), await statusWith(later)]).toEqual([200, 200]);

    await logOut(page);
    await sees(page, 'You are logged out, and the token is revoked');
    expect([await statusWith(earlier), await statusWith(later)]).toEqual([401, 401]);
    await away.goto(address);
    for (const tab of [writing, away]) await sees(tab, 'You were logged out in another tab');
    for (const tab of [page, writing, away])
      await expect.poll(() => storageOf(tab)).not.toMatch(/hf_|logout_|Private|agent_/);
    await writing.goto(`${await codeAddress('admin')}&session=${agent.id}`);
    expect(await writing.getByLabel('Prompt').inputValue()).toBe('');
  });

  it('erases the drafts of a login that is revoked from elsewhere', async () => {
    const page = await open({ session: await newAgent(stack) });
    await page.getByLabel('Prompt').fill('Private words');
    await revoke(stack, await tokenOf(page));
    await sees(page, 'revoked');
    expect(await storageOf(page)).not.toMatch(/hf_|Private/);
  });

  it.each([
    ['Only forget it here', 'It stays valid', 200],
    ['Revoke the token', 'the token is revoked', 401],
  ])('asks whether to revoke a pasted token: %s', async (choice, message, status) => {
    const token = await makeToken(stack);
    const page = await open({ address: gateway.url });
    await page.getByLabel('Or paste a token').fill(token);
    await page.keyboard.press('Enter');
    await tokenOf(page);
    const tab = await otherTab(page, gateway.url);
    await tokenOf(tab);
    await logOut(page);
    await sees(page, 'also ends every program');
    await button(page, choice).click();
    await sees(page, message);
    await sees(tab, 'logged out in another tab');
    expect(await statusWith(token)).toBe(status);
  });

  it('keeps a shared link working for others, independently of the login', async () => {
    const session = await stack.sh('echo ready; cat');
    const { token } = await stack.client.call('link.create', { session: session.id });
    const page = await open();
    await tokenOf(page);
    const [leaving, staying] = await Promise.all(
      [1, 2].map(() => otherTab(page, `${gateway.url}/#token=${token}`)),
    );
    await logOut(leaving, 'Leave this link');
    await sees(leaving, 'It still works for all who have it');
    expect(await storageOf(leaving)).not.toContain(token);
    await logOut(page);
    await sees(page, 'the token is revoked');
    await session.write('still\n');
    await shows(staying, 'still');
  });

  it.each(['the gateway is down', 'NATS is down'])(
    'warns that the token is still valid while %s, and revokes it later even if the tab was closed',
    async (outage) => {
      const own = await ownStack();
      const front = await ownGateway(own, { HOLDFAST_GATEWAY_FAILED_LOGINS: '1000' });
      const page = await open({ stack: own, gateway: front });
      const token = await tokenOf(page);
      const tab = await otherTab(page, front.url);
      await tokenOf(tab);
      const [begin, end] = OUTAGES[outage](own, front);
      await begin();
      await logOut(page);
      for (const each of [page, tab]) {
        await sees(each, 'has not revoked it yet');
        await sees(each, `holdfast token revoke ${token.split('_')[1]}`);
        expect(await storageOf(each)).not.toContain(token.split('_')[2]);
      }
      await Promise.all([page.close(), tab.close()]);
      await end();
      await expect.poll(() => statusWith(token, front)).toBe(200);
      const later = await otherTab(page, front.url);
      await expect.poll(() => statusWith(token, front)).toBe(401);
      await expect.poll(() => storageOf(later)).not.toContain('logout_');
    },
  );
});
