// Tests the non-text parts of an agent's conversation in the console, and the composer's controls.
import { mkdirSync, readFileSync } from 'node:fs';
import { extract } from 'tar';
import { expect, it, onTestFinished } from 'vitest';
import { ENV, STATES, up } from '../../compat/services.js';
import {
  agentsSetting,
  newAgent,
  nextEvent,
  open as openGate,
  received,
  script,
  turn,
} from '../../support/agents.js';
import {
  button,
  gone,
  needOf,
  pick,
  rowOf,
  sees,
  send,
  sharedConsole,
  tab,
  transcriptOf,
} from '../../support/console.js';
import { ownScratch, ownStack, sharedStack } from '../../support/fixtures.js';
import { ownGateway, sharedGateway } from '../../support/gateway.js';
import { describeWith } from '../../support/needs.js';
import { CHART } from '../../support/tour.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });
const gateway = sharedGateway(stack);

const update = (sessionUpdate, fields) => ({ update: { sessionUpdate, ...fields } });
const chunk = (content) => update('agent_message_chunk', { content });
const todos = (...statuses) =>
  update('plan', {
    entries: statuses.map((status, at) => ({ content: `<b>Step ${at}</b>`, status })),
  });
const printed = (text) => [{ type: 'content', content: { type: 'text', text } }];
const lastPrompt = (agent) => received(agent, 'session/prompt').at(-1).params.prompt[0].text;

describeWith(['chromium'], "an agent's conversation", () => {
  const open = sharedConsole(stack, gateway);

  it('shows the to-do list, plans and notices', async () => {
    const agent = await newAgent(stack, {
      text: script(
        todos('completed', 'in_progress', 'pending'),
        update('plan_update', { plan: { content: '## The way' } }),
        update('notice', { severity: 'warning', title: '<i>Slow</i> down' }),
        { gate: 'on' },
        todos(),
      ),
    });
    const page = await open({ session: agent });
    const list = page.getByRole('group', { name: 'To-do list' });
    await sees(list, '1 of 3 done');
    expect(
      await list
        .locator('li')
        .evaluateAll((all) =>
          all.map((each) => `${each.firstChild.ariaLabel}: ${each.textContent}`),
        ),
    ).toEqual(['Done: <b>Step 0</b>', 'In progress: <b>Step 1</b>', 'To do: <b>Step 2</b>']);
    await page.getByRole('heading', { name: 'The way' }).waitFor();
    await sees(page.locator('.note.warning'), '<i>Slow</i> down');
    openGate(agent, 'on');
    await gone(list);
    await button(page, /^Updated the to-dos/).click();
    await sees(transcriptOf(page).locator('.todos'), '<b>Step 2</b>');
  });

  it("shows a command's exit code and late output, and raw input for a tool with no other details", async () => {
    const call = {
      toolCallId: 'one',
      name: 'shell',
      kind: 'execute',
      rawInput: { command: 'make' },
    };
    const agent = await newAgent(stack, {
      text: script(
        update('tool_call', {
          ...call,
          status: 'completed',
          content: printed('Oops'),
          rawOutput: { exitCode: 3 },
        }),
        { tool: 'ponder', unasked: true, input: { topic: 'herons' } },
        { gate: 'on' },
        update('tool_call_update', { toolCallId: 'one', content: printed('Oops, and more') }),
      ),
    });
    const page = await open({ session: agent });
    await button(page, 'shell make Exit 3').click();
    await expect
      .poll(() => page.locator('.tool-body').innerText())
      .toMatch(/^\$ make\s+Oops\s+Exit code 3$/);
    openGate(agent, 'on');
    await sees(page.locator('.tool-body'), 'Oops, and more');
    await button(page, 'shell make Exit 3').waitFor();
    await button(page, /^ponder/).click();
    await sees(page.locator('.tool-body dd'), 'herons');
  });

  it('shows images, reads and downloads resources, and links only to safe addresses', async () => {
    const link = (uri) => chunk({ type: 'resource_link', name: 'Look', uri });
    const agent = await newAgent(stack, {
      text: script(
        chunk({ type: 'image', mimeType: 'image/png', data: CHART }),
        chunk({
          type: 'image',
          name: 'drawing',
          mimeType: 'image/svg+xml',
          data: btoa('<svg onload="planted=1"/>'),
        }),
        chunk({
          type: 'resource',
          resource: { uri: 'file:///a/page.html', mimeType: 'text/html', text: '<h1>Hi</h1>' },
        }),
        chunk({
          type: 'resource',
          resource: { uri: 'file:///a/b.bin', mimeType: 'application/zip', blob: 'AP8B' },
        }),
        ...['javascript:planted=1', 'file:///a/c', 'https://example.com/'].map(link),
      ),
    });
    const page = await open({ session: agent });
    const group = (name) => page.getByRole('group', { name });
    await expect
      .poll(() =>
        page
          .getByRole('img', { name: 'Image' })
          .evaluate((canvas) => [
            ...[canvas.width, canvas.height],
            ...canvas.getContext('2d').getImageData(159, 47, 1, 1).data,
          ]),
      )
      .toEqual([160, 48, 15, 118, 110, 255]);
    await sees(group('drawing'), "can't show this image");
    await button(group('page.html'), 'Read').click();
    await sees(group('page.html').locator('pre'), '<h1>Hi</h1>');
    expect(await group('b.bin').getByRole('button').allTextContents()).toEqual(['Download']);
    const [saved] = await Promise.all([
      page.waitForEvent('download'),
      button(group('b.bin'), 'Download').click(),
    ]);
    expect([saved.suggestedFilename(), ...readFileSync(await saved.path())]).toEqual([
      'b.bin',
      0,
      255,
      1,
    ]);
    await expect.poll(() => page.locator('.attached-link').count()).toBe(3);
    expect(
      await transcriptOf(page)
        .locator('a')
        .evaluateAll((all) => all.map(({ href }) => href)),
    ).toEqual(['https://example.com/']);
  });

  it('shows tokens and cost, and reports a truncated reply', async () => {
    const agent = await newAgent(stack, { title: 'Wordy' });
    const spend = (inputTokens, amount) => [
      { tokens: { inputTokens, outputTokens: 50 } },
      update('usage_update', { used: 10, size: 1000, cost: { amount, currency: 'USD' } }),
    ];
    await turn(agent, script(...spend(1000, 0.25)));
    await turn(
      agent,
      script(
        ...spend(2000, 0.75),
        { say: 'It goes' },
        { stop: 'max_tokens' },
        { after: [{ think: 'Hm' }, { say: 'on and' }] },
      ),
    );
    const page = await open({ session: agent });
    await sees(page.locator('.markdown'), 'on and');
    await sees(page.locator('.session-usage'), '3,100 tokens · 0.75 USD');
    await sees(page.locator('.usage'), '1,050 tokens · 0.25 USD · 1,000 in, 50 out');
    expect(await transcriptOf(page).innerText()).toMatch(
      /on and\s+The answer was cut off at the token limit\.\s+2,050 tokens · 0\.50 USD/,
    );
    await page.getByRole('link', { name: 'Sessions' }).click();
    await sees(rowOf(page, 'Wordy'), 'Cut short');
  });

  it('changes the effort, and runs a slash command only when it is picked', async () => {
    const agent = await newAgent(stack);
    await turn(agent, 'Hello');
    const page = await open({ session: agent });
    await pick(page, 'Effort', 'high effort');
    await page.getByLabel('Prompt').fill('/steps');
    await button(page, /^\/steps/).waitFor();
    await send(page, '/steps typed');
    await sees(page.locator('.markdown'), 'typed');
    expect(lastPrompt(agent)).not.toMatch(/^\//);
    await sees(page.locator('.session-head'), 'Done');

    const steps = script({ report: 'effort' });
    await page.getByLabel('Prompt').fill(`/st ${steps}`);
    await button(page, /^\/steps/).click();
    await page.keyboard.press('Enter');
    await sees(page.locator('.markdown'), /^high$/);
    expect(lastPrompt(agent)).toBe(`/steps ${steps}`);
    await gone(button(page, 'Remove /steps'));
    await button(page, 'Slash commands').click();
    await button(page, '/compact').click();
    await button(page, 'Remove /compact').click();
    await button(page, 'Send').waitFor();
  });

  it('trusts the repository after warning that its hooks will run, and revokes the trust', async () => {
    const agent = await newAgent(stack);
    const page = await open({ session: agent });
    await button(page, 'Trust this repository').click();
    await sees(page.getByRole('dialog'), /hooks .* will run commands without asking you/);
    await button(page, 'Trust').click();
    await button(page, 'Stop trusting this repository').click();
    expect((await agent.refresh()).trusted).toBe(true);
    await button(page, 'Stop trusting').click();
    await tab(page, 'Details');
    await sees(page, 'Not trusted');
  });

  it('logs the agent in with one of its auth methods, offered only to operators', async () => {
    const client = await stack.connect({ owner: 'stranger' });
    const env = { QUIRKS: 'login', AUTH_METHODS: 'expired,key' };
    const agent = await newAgent(stack, { client, title: 'Locked', env });
    await nextEvent(agent, 'failed', await agent.prompt('Hello'));
    const approver = await open({ login: { owner: 'stranger', role: 'approver' } });
    await sees(needOf(approver, 'Locked'), 'not logged in');
    expect(await button(approver, 'Log the agent in').count()).toBe(0);
    const page = await open({ session: agent, login: { owner: 'stranger' } });
    await button(page, 'Log the agent in').click();
    await button(page, 'Log in').click();
    await sees(page.getByRole('dialog').getByRole('alert'), 'The key has expired');
    await page.getByLabel('Method').selectOption('By key');
    await button(page, 'Log in').click();
    await sees(page, 'The agent is logged in.');
    await send(page, 'Again');
    await sees(page.locator('.markdown'), 'Again');
  });

  it('shows install commands, and hides parameter names in validation errors', async () => {
    const { notInstalled } = await stack.client.call('agent.catalog', {});
    const page = await open();
    await button(page, 'New agent').click();
    await page.getByText('Not installed:').click();
    expect(await page.getByRole('dialog').locator('pre').allInnerTexts()).toEqual(
      notInstalled.map(({ install }) => install),
    );
    await page.getByLabel('Title').fill('x'.repeat(2000));
    await button(page, 'Start').click();
    await sees(page.getByRole('alert'), /^The title can have at most 1,024 characters\.$/);
  });

  it('shows a session whose stored events predate the normalised format', async () => {
    const scratch = ownScratch({ env: ENV });
    mkdirSync(scratch.home);
    await extract({ file: `${STATES}format-1.tar.gz`, cwd: scratch.home });
    const { client, url } = await up(scratch);
    onTestFinished(() => client.close());
    const session = await client.session('agent');
    const page = await open({
      stack: { client },
      gateway: { url },
      session,
      login: { owner: 'me' },
    });
    await button(page, /^shell .* Done$/).click();
    await sees(page.locator('.tool-body dd'), 'make');
    await sees(page.locator('.tool-body'), /é{5000}/);
    await sees(page.locator('.markdown'), 'Made.');
  });

  it('shows that a turn is waiting for a free agent process', async () => {
    const small = await ownStack({
      settings: { AGENTS: agentsSetting(), LIMITS_AGENT_PROCESSES: '1' },
    });
    const first = await newAgent(small, { text: script({ gate: 'on' }) });
    await expect.poll(async () => (await first.refresh()).phase).toBe('agent_running');
    const second = await newAgent(small, { text: 'My turn' });
    const page = await open({ stack: small, gateway: await ownGateway(small), session: second });
    await sees(page.locator('.session-head'), 'Waiting to start');
    await sees(transcriptOf(page), 'at most 1 agent at once');
    openGate(first, 'on');
    await sees(page.locator('.markdown'), 'My turn');
  });
});
