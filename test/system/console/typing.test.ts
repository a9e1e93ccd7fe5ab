// Tests input to a terminal from the console: pastes, answers, focus, outages, resizes, pipes and touch.
import { readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import {
  button,
  gone,
  moveAway,
  needOf,
  PERSON,
  screenOf,
  sees,
  sharedConsole,
  shows,
  takeOver,
  WIDTHS,
} from '../../support/console.js';
import { sharedStack } from '../../support/fixtures.js';
import { sharedGateway } from '../../support/gateway.js';
import { describeWith } from '../../support/needs.js';
import { dataOf, EXIT, INPUT, numbers, reached, seen, textOf } from '../../support/sessions.js';

const stack = sharedStack();
const gateway = sharedGateway(stack);

const CLIPBOARD = { permissions: ['clipboard-read', 'clipboard-write'] };

const bash = (script, params) => stack.client.start({ argv: ['bash', '-c', script], ...params });
const focused = (page) =>
  page.locator('.driving .xterm textarea:focus').waitFor({ state: 'attached' });
const copy = (page, text) => page.evaluate((text) => navigator.clipboard.writeText(text), text);

async function visit(page, session) {
  await page.evaluate((id) => (globalThis.location.hash = `/sessions/${id}`), session.id);
  await page.getByRole('heading', { level: 1, name: session.facts.title, exact: true }).waitFor();
}

async function paste(page, text) {
  await copy(page, text);
  await page.keyboard.press('Control+Shift+V');
}

/** Waits until the terminal has been resized this many times, and the page shows it at its size. */
async function resized(page, session, count) {
  await expect
    .poll(async () => (await dataOf(session, 'resized')).length)
    .toBeGreaterThanOrEqual(count);
  const excess = async () =>
    (await page.locator('.xterm-rows > div').count()) - (await session.refresh()).rows;
  await expect.poll(excess).toBe(0);
}

/** While `link.down` is set, the page can't reach the gateway. `link.onRequest` can delay a frame. */
function cuttableLink() {
  const sockets = [];
  const link = {
    down: false,
    before: (page) =>
      page.routeWebSocket(/./, (socket) => {
        if (link.down) return socket.close();
        const server = socket.connectToServer();
        sockets.push(socket, server);
        socket.onMessage(async (frame) => {
          await link.onRequest?.(frame);
          server.send(frame);
        });
      }),
    async cut() {
      link.down = true;
      await Promise.all(sockets.splice(0).map((socket) => socket.close()));
    },
  };
  return link;
}

describeWith(['chromium', 'vim', 'less'], 'typing in the console', () => {
  const open = sharedConsole(stack, gateway);

  describe.each(Object.entries(WIDTHS))('at a %s', (width, options) => {
    /** It pastes CRLF text into bash and vim, and says when a paste is refused. */
    async function pastesCrlf(page) {
      const session = await stack.shell();
      await visit(page, session);
      await takeOver(page);
      await shows(page, /[$#]$/);
      await paste(page, 'echo one \\\r\n  two\x1b[201~\r\n');
      await page.keyboard.press('Enter');
      await shows(page, /^one two$/m);

      const path = stack.scratch.path(`pasted-${width}`);
      await page.keyboard.type(`vim -u DEFAULTS -n ${path}\n`);
      await expect
        .poll(async () => (await session.screen()).modes)
        .toMatchObject({ alternateScreen: true, bracketedPaste: true });
      await page.keyboard.type('i');
      await paste(page, 'a\r\n  b\nc\rd');
      await shows(page, /^a\n {2}b\nc\nd\n/);
      await page.keyboard.press('Escape');
      await shows(page, /^(?!.*INSERT)/s);
      await page.keyboard.type(':wq\n');
      await expect.poll(() => readFileSync(path, 'utf8')).toBe('a\n  b\nc\nd\n');

      await expect.poll(async () => (await session.refresh()).activity.state).toBe('prompt');
      await page.keyboard.type(`stty -echo; echo re''ady; cat >${path}; exit\n`);
      await seen(session, 'ready');
      await paste(page, 'x'.repeat(5000));
      await sees(page, 'The paste was not sent');
      // It is larger than one write, and the key after it must not overtake any of it.
      await paste(page, numbers(50_000, '\r\n'));
      await page.keyboard.press('Control+d');
      await session.wait(EXIT);
      expect(readFileSync(path, 'utf8') === numbers(50_000)).toBe(true);
    }

    /** It answers a one-key question from its card, and leaves the next question open. */
    async function answersOneKey(page) {
      const title = `Keys ${width}`;
      const session = await bash('read -n1 -p "Go? " a; read -e -p "Name? " b; echo "<$a|$b>"', {
        title,
      });
      const card = needOf(page, title);
      for (const [question, answer] of [
        ['Go?', 'y'],
        ['Name?', 'Ann'],
      ]) {
        await sees(card, question);
        await card.locator('button[type=submit]:not([aria-disabled])').waitFor();
        await card.getByLabel('Answer').fill(answer);
        await card.getByLabel('Answer').press('Enter');
      }
      await session.wait(EXIT);
      expect(await textOf(session)).toContain('<y|Ann>');
    }

    /** It keeps the scrollback when the window is resized. */
    async function keepsScrollback(page) {
      const session = await stack.sh('echo ready; read x; seq 1500; cat');
      await visit(page, session);
      await takeOver(page);
      await resized(page, session, 1);
      await page.keyboard.press('Enter');
      await shows(page, /1500$/);
      await page.setViewportSize({ width: options.viewport.width - 30, height: 640 });
      await resized(page, session, 2);
      await page.keyboard.type('end');
      await shows(page, /1500\nend$/);
      // Shift-PageUp, without a round trip for each press.
      await page.locator('.xterm textarea').evaluate((field) => {
        for (let count = 0; count < 200; count++)
          field.dispatchEvent(
            new globalThis.KeyboardEvent('keydown', { keyCode: 33, shiftKey: true }),
          );
      });
      await shows(page, /^ready\n\n1\n2\n/);
    }

    /** It keeps a line that runs from the scrollback to the cursor whole, through two resizes. */
    async function keepsUnfinishedLine(page) {
      const session = await stack.sh(`stty -echo; seq 2500 | tr '\\n' ,; read x; echo end; cat`);
      await seen(session, '2500,');
      await visit(page, session);
      await takeOver(page);
      await resized(page, session, 1);
      await page.setViewportSize({ width: options.viewport.width - 70, height: 600 });
      await resized(page, session, 2);
      await page.keyboard.press('Enter');
      await shows(page, /e\n?n\n?d$/);
      await button(page, 'Select text').press('Enter');
      await button(page, 'Copy all').press('Enter');
      await expect
        .poll(() => page.evaluate(() => navigator.clipboard.readText()))
        .toBe(`${numbers(2500, ',')}end`);
    }

    /** It edits lines for a program on pipes, interrupts it, and ends its input. */
    async function editsLines(page) {
      const script = `trap 'echo INT >&2' INT; (trap '' INT; echo ready; exec sed -u 's/.*/<&>/') <&0 & wait; wait; echo done; exec sleep 600`;
      const session = await bash(script, { pty: false });
      await visit(page, session);
      const line = () => page.locator('.pending-line').innerText();
      await shows(page, 'ready');
      await takeOver(page);
      await page.keyboard.type('wrong');
      await page.keyboard.press('Control+u');
      await page.keyboard.type('日本x語 extra');
      for (const key of ['Control+w', 'Backspace', 'ArrowLeft', 'Backspace'])
        await page.keyboard.press(key);
      await expect.poll(line).toBe('日本語');
      await page.keyboard.press('Enter');
      await shows(page, /^ready\n日本語\n<日本語>$/);
      await paste(page, 'a\r\nb');
      await shows(page, /\na\n<a>$/);
      await page.keyboard.press('Control+c');
      await shows(page, /\nb\^C\nINT$/);
      await page.keyboard.press('Control+d');
      await shows(page, /\ndone$/);
      expect(await textOf(session)).toBe('ready\n<日本語>\n<a>\ndone\n');
      await page.keyboard.type('late\n');
      await sees(page, 'The program no longer takes input');
    }

    // These share a page, since loading one costs more than any of them.
    it('answers one question, pastes, keeps its scrollback, and edits lines for pipes', async () => {
      const page = await open({ ...options, ...CLIPBOARD });
      for (const step of [answersOneKey, pastesCrlf, editsLines, keepsScrollback]) await step(page);
      // Only a touch screen has the button that copies all the text.
      if (options.hasTouch) await keepsUnfinishedLine(page);
    }, 240_000);

    it('keeps the focus, the size and control through toolbar actions, bars and an outage', async () => {
      const link = cuttableLink();
      const session = await bash(
        `read; read -sp 'Key: ' a; trap 'echo INT' INT; echo "<$a>"; (trap '' INT; exec cat) <&0 & while :; do wait; done`,
      );
      const page = await open({ session, before: link.before, ...options });
      await takeOver(page);
      await resized(page, session, 1);
      await page.keyboard.press('Enter');
      await page.getByLabel('Password').fill('hunter2');
      await button(page, 'Send').click();
      await seen(session, '<hunter2>');
      await focused(page);
      await button(page, 'Interrupt').press('Enter');
      await seen(session, 'INT');
      await focused(page);
      await button(page, 'Share').click();
      await page.getByRole('dialog').waitFor();
      await page.keyboard.press('Escape');
      await focused(page);
      await page.keyboard.type('h\n');
      await shows(page, /^h\nh$/m);
      expect(await dataOf(session, 'resized')).toHaveLength(1);

      /** The lease runs out during the outage, as it would after 30 s. */
      const outlastLease = async (typed) => {
        await link.cut();
        await sees(page, 'Reconnecting…');
        await page.keyboard.type(typed);
        const { length } = await dataOf(session, 'lease_changed');
        await session.call('terminal.lease', { action: 'acquire', ttlMs: 1, caller: PERSON });
        await expect
          .poll(() => dataOf(session, 'lease_changed'))
          .toSatisfy((all) => all.length > length && all.at(-1).expired);
      };
      await outlastLease('during\n');
      link.down = false;
      await shows(page, /^during\nduring$/m);
      await expect.poll(async () => (await session.refresh()).lease?.caller).toEqual(PERSON);
      await focused(page);
      await gone(page.getByText('Reconnecting…'));

      await outlastLease('lost\n');
      const caller = { kind: 'agent', id: 'builder' };
      await session.call('terminal.lease', { action: 'acquire', ttlMs: 600_000, caller });
      link.down = false;
      await sees(page, 'The agent builder took control.');
      await sees(page, /typed (?:last was not sent|were dropped)/);
      expect((await session.refresh()).lease.caller).toEqual(caller);
      expect(await textOf(session)).not.toContain('lost');
      await button(page.locator('.screen-card'), 'Dismiss this message').click();
      await page.locator('.xterm textarea').press('x');
      await sees(page, 'You are watching, so that was not sent');

      // A lease that is granted after the person has left is given back.
      link.onRequest = async (frame) => {
        if (!frame.includes('terminal.lease')) return;
        link.onRequest = undefined;
        await page.evaluate(() => (globalThis.location.hash = '/nodes'));
        await gone(page.locator('.xterm'));
      };
      const { length } = await dataOf(session, 'lease_changed');
      await button(page, 'Take over').click();
      await expect
        .poll(async () => (await dataOf(session, 'lease_changed')).slice(length).slice(-2))
        .toMatchObject([{ lease: { caller: PERSON } }, { lease: null }]);
    });
  });

  describe('on a phone', () => {
    // A key that is tapped twice must not be taken for a double tap.
    const openRaw = sharedConsole(stack, gateway, { rawGestures: true });

    async function touchOf(page) {
      const devTools = await page.context().newCDPSession(page);
      const touch = (type, ...touchPoints) =>
        devTools.send('Input.dispatchTouchEvent', { type, touchPoints });
      const centreOf = async (locator) => {
        const { x, y, width, height } = await locator.boundingBox();
        return { x: x + width / 2, y: y + height / 2 };
      };
      return {
        async hold(locator, until) {
          await touch('touchStart', await centreOf(locator));
          await until();
          await touch('touchEnd');
        },
        /** It ends with a cancel, so that no glide follows. */
        async drag(right, down) {
          const { x, y } = await centreOf(page.locator('.screen-box'));
          await touch('touchStart', { x, y });
          for (const part of [0.3, 0.6, 1])
            await touch('touchMove', { x: x + right * part, y: y + down * part });
          await touch('touchCancel');
        },
      };
    }

    it('has a row of keys that stays above the keyboard, and pastes and copies', async () => {
      const session = await stack.sh(
        `stty raw -echo; printf 'started\\r\\n'; head -c 9 | cat -v; printf '\\033[?1h!'; cat -v`,
      );
      const page = await openRaw({ session, ...WIDTHS.phone, ...CLIPBOARD });
      await shows(page, 'started');
      await takeOver(page);
      await resized(page, session, 1);
      const hidden = (box) => box.scrollHeight - box.clientHeight;
      await expect.poll(() => page.locator('.screen-box').evaluate(hidden)).toBe(0);
      const keys = page.getByRole('group', { name: 'Terminal keys' });
      const field = page.locator('.xterm textarea');
      for (const name of ['autocorrect', 'autocapitalize', 'autocomplete'])
        expect(await field.getAttribute(name)).toBe('off');
      await field.evaluate((field) =>
        field.addEventListener('blur', () => (field.dataset.blurred = '')),
      );
      for (const name of ['Esc', 'Tab', 'Tab', 'Up', 'Ctrl']) await button(keys, name).tap();
      await keys.getByRole('button', { name: 'Ctrl', pressed: true }).waitFor();
      await page.keyboard.type('aa');
      await button(keys, '|').tap();
      await seen(session, '!');
      expect(await textOf(session)).toMatch(/\^\[\s+\^\[\[A\^Aa\|!/);
      await shows(page, /!/);
      await button(keys, 'Left').scrollIntoViewIfNeeded();
      await (await touchOf(page)).hold(button(keys, 'Left'), () => seen(session, '^[OD'.repeat(3)));
      expect(await field.getAttribute('data-blurred')).toBeNull();

      // Safari's keyboard covers the page, and only the visual viewport tells.
      const { rows } = await session.refresh();
      await page.evaluate(() => {
        Object.defineProperty(globalThis.visualViewport, 'height', { value: 430 });
        globalThis.visualViewport.dispatchEvent(new Event('resize'));
      });
      await expect.poll(() => keys.boundingBox()).toSatisfy(({ y, height }) => y + height === 430);
      await expect.poll(async () => (await session.refresh()).rows).toBeLessThan(rows);

      await copy(page, 'from the clipboard');
      await button(keys, 'Paste').tap();
      await seen(session, 'from the clipboard');
      await page.context().clearPermissions();
      await page.context().grantPermissions([]);
      await moveAway(page);
      await button(keys, 'Paste').press('Enter');
      await page.getByLabel('Text to paste').fill(' by hand');
      await button(page, 'Send').click();
      await expect.poll(async () => (await screenOf(page)).replace(/\s/g, '')).toContain('byhand');
      await page.context().grantPermissions(CLIPBOARD.permissions);
      await button(page, 'Select text').press('Enter');
      await button(page, 'Copy all').press('Enter');
      await expect
        .poll(() => page.evaluate(() => navigator.clipboard.readText()))
        .toMatch(/^started\n.*from the clipboard by hand$/);
    });

    it('pans a large terminal at full size, and scrolls its scrollback, less and vim by touch', async () => {
      const path = stack.scratch.path('numbers');
      writeFileSync(path, numbers(300));
      const script = `cat ${path}; read x; less ${path}; vim -u DEFAULTS -n -c 'set mouse=a ttymouse=sgr' ${path}`;
      const session = await stack.sh(script, { rows: 50, cols: 160 });
      const page = await open({ session, ...WIDTHS.phone });
      const { drag } = await touchOf(page);
      const topLine = async () => parseInt(await screenOf(page));
      const box = page.locator('.screen-box');
      await shows(page, /300$/);
      expect(
        await page.locator('.xterm-rows').evaluate((rows) => getComputedStyle(rows).fontSize),
      ).toBe('13px');
      await drag(-150, 0);
      await expect.poll(() => box.evaluate(({ scrollLeft }) => scrollLeft)).toBeGreaterThan(100);
      // The first drags reach the top of the screen, and later ones the scrollback.
      await expect.poll(() => drag(0, 200).then(topLine)).toBeLessThan(245);
      expect(await box.evaluate(({ scrollTop }) => scrollTop)).toBe(0);

      await takeOver(page);
      await resized(page, session, 1);
      for (const [key, start] of [
        ['Enter', /numbers$/],
        ['q', /Top$/],
      ]) {
        await page.keyboard.press(key);
        await shows(page, start);
        await reached(session, INPUT);
        await drag(0, -200);
        await expect.poll(topLine).toBeGreaterThan(5);
      }
    });
  });
});
