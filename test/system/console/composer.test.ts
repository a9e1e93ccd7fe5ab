// Tests writing to an agent in the console: drafts, attachments, the queue and the scroll position.
import { describe, expect, it } from 'vitest';
import { unpack } from '../../../src/protocol/msgpack.js';
import {
  agentsSetting,
  ended,
  newAgent,
  open as openGate,
  received,
  script,
  shell,
  turn,
} from '../../support/agents.js';
import {
  button,
  gone,
  logOut,
  moveAway,
  sees,
  send,
  sharedConsole,
  tab,
  transcriptOf,
  WIDTHS,
} from '../../support/console.js';
import { sharedStack } from '../../support/fixtures.js';
import { sharedGateway } from '../../support/gateway.js';
import { describeWith } from '../../support/needs.js';

const stack = sharedStack({ settings: { AGENTS: agentsSetting() } });
const gateway = sharedGateway(stack);

const boxOf = (page) => page.locator('.composer textarea');
const holds = (field, text) => expect.poll(() => field.inputValue()).toBe(text);
const file = (name, mimeType, content) => ({ name, mimeType, buffer: Buffer.from(content) });
const attach = (page, ...files) => page.locator('.composer [type=file]').setInputFiles(files);
const promptsOf = (agent) => received(agent, 'session/prompt').map(({ params }) => params.prompt);

/** Drops or pastes files, each given as its name and its bytes. */
const transfer = (target, type, files) =>
  target.evaluate(
    (element, [kind, list]) => {
      const data = new DataTransfer();
      for (const [name, bytes] of list) data.items.add(new File([Uint8Array.from(bytes)], name));
      const init = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
      element.dispatchEvent(new (kind === 'drop' ? DragEvent : ClipboardEvent)(kind, init));
    },
    [type, files],
  );

const storedFiles = (page) =>
  page.evaluate(async () => {
    const result = (request) =>
      new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
    const database = await result(indexedDB.open('holdfast'));
    return result(database.transaction('draftFiles').objectStore('draftFiles').count());
  });

/**
 * Runs in the page. Once `cutAt` is set, it cuts the connection just `before` or `after` the next
 * prompt reaches the gateway, and keeps that request in `cutFrame`.
 */
function installFaultyLink() {
  window.WebSocket = class extends WebSocket {
    constructor(...args) {
      super(...args);
      this.addEventListener(
        'message',
        (event) => window.cutFrame && event.stopImmediatePropagation(),
      );
    }

    send(frame) {
      if (window.cutFrame) return;
      const cuts = window.cutAt && new TextDecoder().decode(frame).includes('agent.prompt');
      if (!cuts || window.cutAt === 'after') super.send(frame);
      if (cuts) window.cutFrame = [...frame];
    }
  };
}

/** Goes to a session without loading the page again. */
async function visit(page, { id }) {
  await button(page, 'Account and theme').waitFor();
  const left = await page.$('.conversation');
  await page.evaluate((hash) => (location.hash = hash), `#/sessions/${id}`);
  await left?.waitForElementState('hidden');
}

/** Ends with a logout. */
async function checkDrafts(page, width) {
  const agent = await newAgent(stack);
  await turn(agent, 'Hello');
  const { admittedAt } = await agent.refresh();
  await visit(page, agent);
  const [box, composer] = [boxOf(page), page.locator('.composer')];
  const image = Buffer.alloc(width === 'desk' ? 3 << 20 : 1000, 7);
  await box.fill('/st Look');
  await button(page, /^\/steps/).click();
  await attach(
    page,
    file('notes.txt', 'text/plain', 'Buy milk'),
    file('a.bin', 'x/y', [255]),
    file('shot.png', 'image/png', image),
  );
  await sees(composer, 'Not attached: a.bin is neither Unicode text nor an image');
  await transfer(transcriptOf(page), 'drop', [
    ['b.bin', [0]],
    ['dropped.txt', [65]],
  ]);
  await sees(composer, 'Not attached: b.bin');
  await transfer(box, 'paste', [['pasted.txt', [66]]]);
  await gone(composer.getByRole('alert'));
  await button(page, 'Run').click();
  await sees(composer, "A command can't have attachments");
  await button(page, 'Remove /steps').click();
  await gone(composer.getByRole('alert'));
  expect(await page.locator('.chips .clipped').allTextContents()).toEqual([
    'notes.txt',
    'shot.png',
    'dropped.txt',
    'pasted.txt',
  ]);

  await page.evaluate(() => (window.cutAt = 'before'));
  await button(page, 'Send').click();
  await holds(box, '');
  await box.fill('And more');
  const cutFrame = () => page.evaluate(() => window.cutFrame);
  await expect.poll(cutFrame).toBeDefined();
  const { method, params } = unpack(Buffer.from(await cutFrame()));
  await page.reload();
  await sees(composer, 'This prompt was not sent');
  await holds(box, 'Look\n\nAnd more');
  await expect(stack.client.call(method, params)).rejects.toMatchObject({
    code: 'idempotency_conflict',
  });

  // The commands are fetched now, while the connection still works.
  await box.fill('/st');
  await button(page, /^\/steps/).waitFor();
  await box.fill('Look');
  await page.evaluate(() => (window.cutAt = 'after'));
  await button(page, 'Send').click();
  await holds(box, '');
  await box.fill('/st Next');
  await button(page, /^\/steps/).click();
  await expect.poll(async () => (await agent.refresh()).admittedAt).not.toBe(admittedAt);
  await page.reload();
  await holds(box, 'Next');
  await gone(page.locator('.outgoing'));
  expect(await box.inputValue()).toBe('Next');
  expect(await page.locator('.chips .clipped').allTextContents()).toEqual(['/steps']);
  await ended(agent);
  const [, sent, ...repeats] = promptsOf(agent);
  expect(repeats).toEqual([]);
  expect(JSON.stringify(sent)).toContain('Buy milk');
  expect(sent.some(({ data }) => data === image.toString('base64'))).toBe(true);
  await expect.poll(() => storedFiles(page)).toBe(0);

  await attach(page, file('private.txt', 'text/plain', 'Private'));
  await button(page, 'Remove private.txt').waitFor();
  await logOut(page);
  await expect.poll(() => storedFiles(page)).toBe(0);
  expect(await page.evaluate(() => JSON.stringify(sessionStorage))).not.toMatch(/agent_/);
}

/** Ends with the session closed. */
async function checkRepliesAndQueue(page) {
  const question = {
    message: 'Name it',
    requestedSchema: {
      type: 'object',
      properties: { name: { type: 'string', title: 'Its name' } },
    },
  };
  const steps = [
    shell('rm -r build'),
    { ask: { method: 'elicitation/create', params: { mode: 'form', ...question } } },
  ];
  const agent = await newAgent(stack, { text: script(...steps) });
  for (const text of ['One', 'Two']) await agent.call('agent.queue', { action: 'submit', text });
  await visit(page, agent);
  const queue = page.getByRole('group', { name: 'Queued follow-ups' });
  const [message, answer] = [page.getByLabel('Message for the agent'), page.getByLabel('Its name')];
  const editor = queue.getByRole('textbox');
  await sees(queue, '2 follow-ups queued');
  await button(page, 'Deny with a message').click();
  await message.fill('Use make');
  await button(queue.locator('li', { hasText: 'One' }), 'Edit').click();
  await editor.fill('');
  await button(queue, 'Save').click();
  await sees(queue, "A follow-up can't be empty");
  await editor.fill('One, edited');
  await gone(queue.getByRole('alert'));
  await page.reload();
  await holds(message, 'Use make');
  await holds(editor, 'One, edited');
  await button(page, 'Approve').press('Enter');
  await answer.fill('Half');
  await tab(page, 'Details');
  await tab(page, 'Conversation');
  await holds(answer, 'Half');
  await button(queue.locator('li', { hasText: 'One' }), 'Withdraw').click();
  await button(queue, 'Move to the prompt box').click();
  await holds(boxOf(page), 'One, edited');

  await button(page, 'Cancel turn').click();
  await sees(queue, '1 follow-up paused because a turn was cancelled');
  await expect
    .poll(() => page.evaluate(() => JSON.stringify(sessionStorage)))
    .not.toContain('Half');
  // The queue can show the pause before the page knows that the turn has ended.
  await page.getByPlaceholder('Write a prompt').waitFor();
  await send(page, script({ gate: 'go' }, { fail: 'No credit' }));
  await page.getByPlaceholder('Add to the paused follow-ups').waitFor();
  openGate(agent, 'go');
  await sees(transcriptOf(page), 'The turn failed');
  await sees(queue, '1 follow-up paused because a turn was cancelled');
  await button(queue, 'Edit').press('Enter');
  await editor.fill('Two, edited');
  await boxOf(page).fill('Too late');
  await agent.close();
  await holds(page.getByLabel('Your draft'), 'Two, edited\n\nToo late');
  await sees(transcriptOf(page), 'dropped, because the session was closed: Two');
}

async function checkPlace(page, width) {
  const paragraphs = (name, count) =>
    Array.from({ length: count }, (_, at) => [{ think: '.' }, { say: `${name} ${at}.` }]).flat();
  // At a desk, the place ends up more than a page of events back.
  const unseen = width === 'desk' ? 300 : 0;
  const steps = [
    ...paragraphs('Old', 30),
    { gate: 'more' },
    ...paragraphs('New', 20),
    ...Array.from({ length: unseen }, (_, usage) => ({ usage })),
  ];
  const agent = await newAgent(stack, {
    text: 'Begin',
    env: { SCRIPTS: JSON.stringify({ Begin: steps }) },
  });
  await visit(page, agent);
  const transcript = transcriptOf(page);
  const line = (text) => transcript.getByText(text, { exact: true });
  const topOf = async (text) => Math.round((await line(text).boundingBox()).y);
  const isAtEnd = () =>
    expect
      .poll(() => transcript.evaluate((all) => all.scrollHeight - all.clientHeight - all.scrollTop))
      .toBeLessThan(2);
  await line('Old 29.').waitFor();
  await isAtEnd();
  await line('Old 5.').evaluate((element) => element.scrollIntoView({ block: 'center' }));
  await button(page, 'Jump to latest').waitFor();
  const top = await topOf('Old 5.');
  const staysPut = () =>
    expect.poll(async () => Math.abs((await topOf('Old 5.')) - top)).toBeLessThan(2);
  await tab(page, 'Details');
  await tab(page, 'Conversation');
  await staysPut();
  await page.evaluate(() => (location.hash = '#/nodes'));
  await gone(transcript);
  await visit(page, agent);
  await staysPut();
  openGate(agent, 'more');
  await line('New 0.').waitFor();
  await ended(agent);
  await staysPut();
  await page.reload();
  await staysPut();
  await button(page, 'Jump to latest').click();
  await isAtEnd();

  await line('New 0.').evaluate((element) => element.scrollIntoView());
  await button(page, 'Jump to latest').waitFor();
  await send(page, 'Last');
  await transcript.locator('.markdown', { hasText: 'Last' }).waitFor();
  await isAtEnd();
}

/** Ends with the page's storage broken. */
async function checkKeysAndStorage(page, width) {
  const agent = await newAgent(stack, { text: script({ say: 'Busy' }, { gate: 'never' }) });
  await visit(page, agent);
  const [box, composer] = [boxOf(page), page.locator('.composer')];
  await button(page, /^Effort: /).waitFor();
  await box.fill('A');
  await box.dispatchEvent('keydown', { key: 'Enter', isComposing: true });
  await box.dispatchEvent('keydown', { key: 'Enter', keyCode: 229 });
  await box.press(width === 'phone' ? 'Enter' : 'Shift+Enter');
  await box.press('B');
  await holds(box, 'A\nB');
  await (width === 'phone' ? button(page, 'Queue').tap() : box.press('Enter'));
  await sees(page.locator('.queue'), 'A B');
  await page.locator('.composer textarea:focus').waitFor();

  // A narrow pane, and a keyboard that lies over the page as Safari's does.
  await page.evaluate(() => {
    document.querySelector('.session').style.maxWidth = '400px';
    Object.defineProperty(visualViewport, 'height', { value: 440 });
    visualViewport.dispatchEvent(new Event('resize'));
  });
  const misplaced = () =>
    composer.evaluate((form) => {
      const { left, right } = form.getBoundingClientRect();
      return [...form.querySelectorAll('textarea, button, label')].flatMap((control) => {
        const edges = control.getBoundingClientRect();
        const fits = edges.left >= left && edges.right <= right && edges.bottom <= 440;
        return fits || edges.width === 0 ? [] : control.outerHTML;
      });
    });
  await expect.poll(misplaced).toEqual([]);

  await page.evaluate(() => {
    const refuse = () => {
      throw new DOMException('', 'QuotaExceededError');
    };
    IDBObjectStore.prototype.put = refuse;
    window.fillStorage = () => (Storage.prototype.setItem = refuse);
  });
  await attach(page, file('kept.txt', 'text/plain', 'Kept'));
  await sees(composer, 'A reload would lose kept.txt');
  await page.evaluate(() => window.fillStorage());
  await box.fill('Unsaved');
  await sees(composer, 'A reload would lose this draft');
  await moveAway(page);
  await button(page, 'Queue').press('Enter');
  await page.locator('.queue li', { hasText: 'Unsaved · kept.txt' }).waitFor({ state: 'attached' });
  await gone(composer.getByText('A reload would lose'));
}

describeWith(['chromium'], 'writing to an agent in the console', () => {
  const open = sharedConsole(stack, gateway);

  // Opening a page costs more than most checks, so each page serves two.
  describe.each(Object.entries(WIDTHS))('at a %s', (width, options) => {
    it('keeps the place in the transcript, and the whole draft until it is sent once', async () => {
      const page = await open({
        ...options,
        before: (each) => each.addInitScript(installFaultyLink),
      });
      await checkPlace(page, width);
      await checkDrafts(page, width);
    }, 240_000);

    it('keeps replies and edits, labels the queue truly, and suits the keyboard', async () => {
      const page = await open(options);
      await checkRepliesAndQueue(page);
      await checkKeysAndStorage(page, width);
    }, 240_000);
  });
});
