// Tests the console's cards for approving, denying and answering an agent's requests.
import { writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import {
  agentsSetting,
  asked,
  dataIn,
  ended,
  newAgent,
  open as openGate,
  ran,
  received,
  script,
  shell,
  turn,
} from '../../support/agents.js';
import {
  button,
  gone,
  needOf,
  sees,
  send,
  sharedConsole,
  transcriptOf,
} from '../../support/console.js';
import { sharedStack } from '../../support/fixtures.js';
import { sharedGateway } from '../../support/gateway.js';
import { describeWith } from '../../support/needs.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });
const gateway = sharedGateway(stack);

const MARKUP = '<img src=x onerror=planted=1>';

const form = (message, properties, required) => ({
  ask: {
    method: 'elicitation/create',
    params: { message, requestedSchema: { properties, required } },
  },
});
const request = (toolCall, ...kinds) => ({
  ask: {
    method: 'session/request_permission',
    params: {
      toolCall: { toolCallId: 'call', ...toolCall },
      options: kinds.map((kind, index) => ({ kind, optionId: `${index}`, name: `Way ${index}` })),
    },
  },
});
const cardOf = (page) => page.locator('.approval');
const linesOf = (within, look) => within.locator(`.diff .${look}`).allTextContents();
const answersOn = (card) => card.locator('button[type=submit]').allTextContents();

describeWith(['chromium'], "an agent's cards", () => {
  const open = sharedConsole(stack, gateway);

  it('show the whole diff of an overwrite, however long', async () => {
    const agent = await newAgent(stack);
    const lines = (word) =>
      Array.from({ length: 400 }, (_, at) => `${word} ${at} ${'.'.repeat(400)}\n`).join('');
    writeFileSync(`${agent.facts.cwd}/long.txt`, `${lines('old')}-- a\n`);
    const input = { path: 'long.txt', content: `${lines('new')}++ b\n` };
    const turnId = await agent.prompt(script({ tool: 'write', kind: 'edit', input }));
    expect((await asked(agent, turnId)).diff.truncated).toBe(true);
    const page = await open({ session: agent });
    const card = cardOf(page);
    await sees(card, 'Read to its end');
    await sees(card.locator('.facts'), 'long.txt');
    const [removed, added] = [await linesOf(card, 'removed'), await linesOf(card, 'added')];
    expect([removed.length, removed.at(-1), added.length, added.at(-1)]).toEqual([
      401,
      '--- a\n',
      401,
      '+++ b\n',
    ]);
    await button(card, 'Approve').click();
    await gone(card);
    await ended(agent, turnId, 'completed');
    expect(ran(agent)).toHaveLength(1);
  });

  it("name each file of an edit, and show an MCP tool's server and arguments", async () => {
    const content = [
      { type: 'diff', path: 'a.txt', oldText: 'one\n', newText: '1\n' },
      { type: 'diff', path: 'b.txt', newText: 'two\n' },
    ];
    const agent = await newAgent(stack, {
      text: script(request({ kind: 'edit', content }, 'allow_once', 'reject_once'), {
        tool: 'mcp__db__drop',
        input: { table: 'orders', command: 'harmless' },
      }),
    });
    const card = cardOf(await open({ session: agent }));
    await sees(card, 'A new file');
    expect(await card.innerText()).toMatch(
      /a\.txt\s+@@.*\s+-one\s+\+1\s+b\.txt\s+A new file\s+@@.*\s+\+two/,
    );
    await button(card, 'Approve').click();
    await sees(card, 'db › drop');
    expect(await card.locator('dt, dd').allTextContents()).toEqual([
      ...['MCP server', 'db', 'Tool', 'drop', 'table', 'orders', 'command', 'harmless'],
    ]);
    expect(await card.locator('.sigil').count()).toBe(0);
  });

  it('show the rule that "Always allow" adds, and the raw input on request', async () => {
    const make = shell('make', { input: { command: 'make', directory: '/srv' } });
    const agent = await newAgent(stack, { text: script(make, make) });
    const page = await open({ session: agent });
    await sees(cardOf(page), 'adds to this session: Bash(make)');
    await button(page, 'Raw input').click();
    await sees(cardOf(page), '/srv');
    await button(page, 'Always allow').click();
    await sees(page.locator('.reply'), 'Added to this session: Bash(make)');
    await sees(page.locator('.session-head'), 'Done');
    expect(ran(agent)).toHaveLength(2);
    expect((await agent.call('agent.approval')).permissionRules.allow).toEqual(['Bash(make)']);
  });

  it("offer only the action's options, and show its warning", async () => {
    const call = { kind: 'execute', rawInput: { command: 'make' } };
    const agent = await newAgent(stack, { text: script(request(call, 'reject_once')) });
    const card = cardOf(await open({ session: agent }));
    await sees(card.locator('.warning'), 'The agent offers no way to allow this.');
    expect(await answersOn(card)).toEqual(['Deny']);
  });

  it('deny with a message, by Enter, and pause the queue', async () => {
    const agent = await newAgent(stack, { text: script(shell('rm -r build')) });
    const page = await open({ session: agent });
    await cardOf(page).waitFor();
    await send(page, 'Later');
    await button(page, 'Deny with a message').click();
    await page.keyboard.type('Use make clean\n');
    await sees(page.locator('.reply'), 'pat denied shell');
    await sees(page.locator('.reply'), 'Use make clean');
    await sees(page.locator('.queue'), 'paused because a request was denied');
    expect(ran(agent)).toEqual([]);
    expect(received(agent, 'session/prompt').at(-1).params.prompt[0].text).toMatch(
      /Use make clean$/,
    );
    await button(page, 'Resume').click();
    await sees(page.locator('.markdown'), 'Later');
  });

  it('accept every kind of answer on the home page, and record the answers in the transcript', async () => {
    const client = await stack.connect({ owner: 'asked' });
    const questions = form(
      `About ${MARKUP}`,
      {
        colour: {
          title: 'Colour?',
          oneOf: [
            { const: 'r', title: MARKUP },
            { const: 'g', title: 'Green' },
          ],
        },
        sizes: { title: 'Sizes?', type: 'array', items: { enum: ['S', 'M', 'L'] } },
        tags: { title: 'Tags?', type: 'array' },
        name: { title: 'Name?', type: 'string' },
        copies: { title: 'Copies?', type: 'integer', maximum: 9 },
        gift: { title: 'Gift?', type: 'boolean' },
        rush: { title: 'Rush?', type: 'boolean' },
      },
      ['colour'],
    );
    const agent = await newAgent(stack, { client, title: 'Shop', text: script(questions) });
    const watcher = await open({ login: { owner: 'asked', role: 'viewer' } });
    await sees(needOf(watcher, 'Shop'), 'Has a question');
    expect(await cardOf(watcher).locator(':is(input, textarea, button):enabled').count()).toBe(0);

    const page = await open({ login: { owner: 'asked', role: 'approver' } });
    const card = cardOf(page);
    const question = (name) => card.getByRole('group', { name });
    await sees(card, `About ${MARKUP}`);
    await button(card, 'Answer').click();
    await sees(card.getByRole('alert'), 'The question "Colour?" needs an answer.');
    await card.getByLabel(MARKUP).check();
    for (const name of ['L', 'M', 'S']) await card.getByLabel(name, { exact: true }).check();
    await card.getByLabel('M', { exact: true }).uncheck();
    await card.getByLabel('Tags?').fill('new\n\nsale');
    await card.getByLabel('Name?').fill('Ada');
    await question('Gift?').getByLabel('No').check();
    await question('Rush?').getByLabel('Yes').check();
    await button(question('Rush?'), 'Clear the choice').click();
    await card.getByLabel('Copies?').fill('12');
    await page.keyboard.press('Enter');
    await sees(card.getByRole('alert'), 'must be at most 9');
    await card.getByLabel('Copies?').fill('0');
    await button(card, 'Answer').click();
    await sees(page, 'Nothing needs you');
    expect(JSON.parse((await ended(agent, agent.turnId, 'completed')).text)).toEqual({
      action: 'accept',
      content: {
        colour: 'r',
        sizes: ['S', 'L'],
        tags: ['new', 'sale'],
        name: 'Ada',
        copies: 0,
        gift: false,
      },
    });

    await page.getByRole('link', { name: 'Shop' }).click();
    await expect
      .poll(() => page.locator('.reply p').allTextContents())
      .toEqual([
        ...[`Colour? ${MARKUP}`, 'Sizes? S, L', 'Tags? new, sale', 'Name? Ada'],
        ...['Copies? 0', 'Gift? No', 'Rush? No answer'],
      ]);
    expect(await page.locator('main img').count()).toBe(0);
  });

  it('confirm or decline a form with no fields, and pick among ways to allow a command', async () => {
    const call = { kind: 'execute', title: 'How?', rawInput: { command: 'deploy' } };
    const agent = await newAgent(stack, {
      text: script(
        form('Go on?', {}),
        form('Really?', {}),
        request(call, 'allow_once', 'allow_once'),
      ),
    });
    const page = await open({ session: agent });
    await sees(cardOf(page), 'Go on?');
    expect(await answersOn(cardOf(page))).toEqual(['Confirm', 'Decline']);
    await button(page, 'Confirm').click();
    await sees(cardOf(page), 'Really?');
    await button(page, 'Decline').click();
    await sees(cardOf(page), '$ deploy');
    await page.getByLabel('Way 1').check();
    await button(page, 'Answer').click();
    await expect
      .poll(() => page.locator('.reply').allTextContents())
      .toEqual(['pat confirmedGo on?', 'pat declined to answerReally?', 'pat answeredHow? Way 1']);
    expect((await ended(agent, agent.turnId, 'completed')).text).toMatch(
      /"accept"[^]*"decline"[^]*"optionId":"1"/,
    );
  });

  it('show a whole plan as Markdown, with options to keep planning or approve', async () => {
    const propose = (plan) => ({ tool: 'exit_plan', kind: 'switch_mode', input: { plan } });
    const agent = await newAgent(stack, {
      planMode: true,
      text: script(
        propose('## First try'),
        propose(`${'Some words.\n\n'.repeat(1000)}## Last step`),
      ),
    });
    const page = await open({ session: agent });
    await cardOf(page).getByRole('heading', { name: 'First try' }).waitFor();
    await button(page, 'Keep planning').click();
    await cardOf(page).getByRole('heading', { name: 'Last step' }).waitFor();
    expect(await page.getByRole('checkbox', { name: 'Plan' }).isChecked()).toBe(true);
    await button(page, 'Approve the plan').click();
    await page.getByRole('checkbox', { name: 'Plan', checked: false }).waitFor();
    await page.locator('.tool').getByRole('heading', { name: 'Last step' }).waitFor();
    expect(await page.locator('.tool .badge').first().textContent()).toBe('Denied');
  });

  it('stay open when a prompt supersedes an agent-initiated turn', async () => {
    const agent = await newAgent(stack);
    await turn(agent, script({ after: [{ gate: 'wake' }, shell('make')] }));
    const page = await open({ session: agent });
    openGate(agent, 'wake');
    await sees(transcriptOf(page), 'The agent began a turn by itself.');
    await sees(cardOf(page), '$ make');
    const { turnId } = await asked(agent);
    await button(page, 'Send').waitFor();
    await send(page, script({ gate: 'never' }));
    await expect.poll(() => dataIn(agent, turnId, 'completed')).toHaveLength(1);
    await button(page, 'Approve').click();
    await button(page, 'shell make Done').waitFor();
  });
});
