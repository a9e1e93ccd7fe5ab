// Tests the console's terminal page: watching, typing, side panels and replay.
import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import {
  button,
  gone,
  PERSON,
  screenOf,
  sees,
  sharedConsole,
  shows,
  tab,
  takeOver,
} from '../../support/console.js';
import { sharedStack } from '../../support/fixtures.js';
import { sharedGateway } from '../../support/gateway.js';
import { describeWith } from '../../support/needs.js';
import { dataOf, EXIT, failsWith, seen, textOf } from '../../support/sessions.js';
import { inForeground } from '../../support/processes.js';

const stack = sharedStack();
const gateway = sharedGateway(stack);

describeWith(['chromium', 'vim', 'python3'], 'a terminal in the console', () => {
  const open = sharedConsole(stack, gateway);

  it('starts a shell that accepts typing and fills the window', async () => {
    const page = await open({ permissions: ['clipboard-read', 'clipboard-write'] });
    await button(page, 'New terminal').click();
    await button(page, 'Start').click();
    await page.locator('.driving .xterm textarea:focus').waitFor({ state: 'attached' });
    await shows(page, /[$#]$/);
    await page.keyboard.type('echo é$((6 * 7))\n');
    await shows(page, /^é42$/m);
    await page.keyboard.type('sleep 600\n');
    await sees(page.locator('.side'), 'Running');
    const session = await stack.client.session(page.url().split('/').at(-1));
    await inForeground(session, 'sleep');
    await page.keyboard.press('Control+c');
    await sees(page.locator('.side'), 'Exit 130');
    await page.evaluate(() => navigator.clipboard.writeText('echo one\necho two'));
    await page.keyboard.press('Control+Shift+V');
    await shows(page, /echo one\necho two$/);
    await page.keyboard.press('Enter');
    await shows(page, /^one\ntwo$/m);

    const { rows, cols } = session.facts;
    await page.setViewportSize({ width: 1600, height: 900 });
    await expect
      .poll(() => session.refresh())
      .toSatisfy((facts) => facts.rows > rows && facts.cols > cols);
    await expect
      .poll(
        async () =>
          (await page.locator('.xterm-rows > div').count()) - (await session.refresh()).rows,
      )
      .toBe(0);
    await expect
      .poll(async () => (await screenOf(page)) === (await session.screen()).text.trimEnd())
      .toBe(true);
  });

  it('shows the screen of a vim that was already running, and edits with it', async () => {
    const path = stack.scratch.path('poem');
    const session = await stack.client.start({ argv: ['vim', '-u', 'DEFAULTS', '-n', path] });
    await session.write({ text: 'iroses\nviolets', until: { kind: 'screen', pattern: 'violets' } });
    const page = await open({ session });
    await shows(page, /^roses\nviolets\n~.*-- INSERT --/s);
    await takeOver(page);
    await page.keyboard.press('ArrowUp');
    await page.keyboard.type(' are red');
    await page.keyboard.press('Escape');
    await shows(page, /^roses are red\n(?!.*INSERT)/s);
    await page.keyboard.type(':wq\n');
    await sees(page, 'Exited 0');
    expect(readFileSync(path, 'utf8')).toBe('roses are red\nviolets\n');
  });

  it('is read-only until the user takes the lease from a program, and releases the lease', async () => {
    const session = await stack.sh('echo ready; cat');
    const [caller, other] = [
      { kind: 'agent', id: 'builder' },
      { kind: 'human', id: 'sam' },
    ];
    await session.call('terminal.lease', { action: 'acquire', ttlMs: 600_000, caller });
    const page = await open({ session });
    await sees(page, 'The agent builder holds the lease');
    await page.locator('.xterm').click();
    await page.keyboard.type('unheard\n');
    await takeOver(page);
    await page.keyboard.type('mine\n');
    await seen(session, 'mine\nmine');
    expect(session.facts).toMatchObject({ attention: 'user_takeover', lease: { caller: PERSON } });
    await failsWith(session.write({ text: 'x', caller }), 'lease_conflict');
    await page.keyboard.press('Control+\\');
    await sees(page, 'Nobody holds the lease');
    await session.write({ text: 'theirs\n', caller });
    await shows(page, /^ready\nmine\nmine\ntheirs\ntheirs$/);

    await page.keyboard.press('Enter');
    await sees(page, 'You have control');
    await session.call('terminal.lease', { action: 'revoke', caller: other });
    await session.call('terminal.lease', { action: 'acquire', caller: other });
    await sees(page, 'The person sam holds the lease');
    await takeOver(page);
    await page.getByRole('link', { name: 'Sessions' }).click();
    await expect.poll(async () => (await session.refresh()).lease).toBeNull();
    expect((await dataOf(session, 'lease_changed')).at(-2).lease.caller).toEqual(PERSON);
  });

  it('sends input from whichever of two tabs took over last', async () => {
    const session = await stack.sh('echo ready; cat');
    const first = await open({ session });
    await takeOver(first);
    const second = await first.context().newPage();
    await second.goto(first.url());
    await takeOver(second);
    await sees(first, 'Another window of yours holds the lease');
    await first.close();
    await second.keyboard.type('still mine\n');
    await seen(session, 'still mine\nstill mine');
    expect(session.facts.lease.caller).toEqual(PERSON);
  });

  it('keeps the last row of a large screen visible on a phone', async () => {
    const session = await stack.sh('seq 3000; printf last; sleep 600', { rows: 80, cols: 200 });
    const page = await open({ session, viewport: { width: 375, height: 700 } });
    await shows(page, /last$/);
    const bottomOf = async (selector) => {
      const { y, height } = await page.locator(selector).boundingBox();
      return y + height;
    };
    await expect
      .poll(
        async () =>
          (await bottomOf('.xterm-rows > div:last-child')) - (await bottomOf('.screen-box')),
      )
      .toBeLessThan(2);
  });

  it('never replies to a terminal query, live or in a replay', async () => {
    const queries = [
      ...[
        '[c',
        '[0c',
        '[>c',
        '[=c',
        '[5n',
        '[6n',
        '[?6n',
        '[?1$p',
        '[4$p',
        '[14t',
        '[16t',
        '[18t',
        '[>q',
        '[?u',
        'Z',
        '[?1004h',
      ],
      ...[
        ']10;?\x07',
        ']11;?\x1b\\',
        ']12;?\x07',
        ']4;1;?\x07',
        ']4;1;#102030;2;?\x07',
        ']52;c;?\x07',
        'P$qm\x1b\\',
        'P+q544e\x1b\\',
      ],
    ].map((each) => `\x1b${each}`);
    const program = `
import os, sys, tty
tty.setraw(0)
os.write(1, b'ready\\r\\n'); os.read(0, 1)
os.write(1, sys.argv[1].encode() + b'asked\\r\\n')
heard = b''
while not heard.endswith(b'!'): heard += os.read(0, 4096)
os.write(1, b'reports: %d' % heard.count(b'R'))`;
    const session = await stack.client.start({
      argv: ['python3', '-c', program, queries.join('')],
    });
    const page = await open({ session });
    await shows(page, 'ready');
    await takeOver(page);
    await page.keyboard.type('g');
    await shows(page, 'asked');
    await tab(page, 'Details');
    await page.locator('.xterm').click();
    await button(page, 'Give back').click();
    await button(page, 'Replay').click();
    await shows(page, 'asked');
    await button(page, 'Screen').click();
    await takeOver(page);
    await page.keyboard.type('!');
    await session.wait(EXIT);
    // These are Holdfast's own replies to the two cursor position queries.
    expect(await textOf(session)).toContain('reports: 2');
    await expect
      .poll(async () => (await dataOf(session, 'input')).reduce((sum, { bytes }) => sum + bytes, 0))
      .toBe(2);
  });

  it('lists its commands and monitors, and searches output that has scrolled away', async () => {
    const session = await stack.shell();
    await session.exec('seq -f line-%g 5000');
    await session.exec('echo sorry; false');
    await session.call('terminal.monitor', {
      action: 'add',
      definition: { condition: { kind: 'output_contains', pattern: 'PANIC' } },
    });
    const page = await open({ session });
    const side = page.locator('.side');
    await expect
      .poll(() => side.locator('.command').allInnerTexts())
      .toEqual([
        expect.stringMatching(/echo sorry; false\s+Exit 1/),
        expect.stringMatching(/seq .*\s+Exit 0/),
      ]);
    await button(side, 'Preview its output').first().click();
    await expect.poll(() => side.locator('pre').allTextContents()).toEqual(['sorry']);
    await tab(page, 'Monitors');
    await button(page, 'Pause mon_1').click();
    await sees(side, 'Paused');
    await button(page, 'Remove mon_1').click();
    await sees(side, 'No monitors');
    await tab(page, 'Search');
    await page.getByLabel('Regex').check();
    await page.getByRole('searchbox').fill('(?i)^LINE-1[23]$');
    await page.keyboard.press('Enter');
    await expect.poll(() => side.locator('mark').allTextContents()).toEqual(['line-12', 'line-13']);
    await page.getByRole('searchbox').fill('(');
    await page.keyboard.press('Enter');
    await side.getByRole('alert').waitFor();
  });

  it('scrubs and plays a replay', async () => {
    const scenes = ['first', 'second', 'third'].map((word) => `printf '\\033[2J\\033[H${word}'`);
    const session = await stack.sh(scenes.join('; sleep 1; '), { until: EXIT });
    const page = await open({ session });
    await button(page, 'Replay').click();
    const slider = page.getByRole('slider');
    await slider.waitFor();
    await shows(page, /^third$/);
    const shown = [];
    for (let place = 500; place >= 0; place -= 25) {
      await slider.fill(String(place));
      await page.evaluate(
        () =>
          new Promise((resolve) =>
            globalThis.requestAnimationFrame(() => globalThis.requestAnimationFrame(resolve)),
          ),
      );
      shown.push(await screenOf(page));
    }
    expect([...new Set(shown.filter(Boolean))]).toEqual(['third', 'second', 'first']);
    await shows(page, /^$/);
    await button(page, 'Play').click();
    await shows(page, /^third$/);
    await gone(button(page, 'Pause'));
  });

  it('does not hang on escape sequences with huge repeat counts', async () => {
    const sequences = [...'LMSTIZb'].map((final) => `x\\033[2147483647${final}`).join('');
    const session = await stack.sh(`echo ready; read x; printf '${sequences}\\nover'`);
    const page = await open({ session });
    await shows(page, 'ready');
    await session.write('\n');
    await shows(page, /over$/);
    expect(await screenOf(page)).toBe((await session.screen()).text.trimEnd());
  });

  it('shows both streams of a program with pipes', async () => {
    const session = await stack.sh(
      "printf 'out\\033[?1004h\\n'; echo err >&2; read x; echo then $x ${#x}",
      {
        pty: false,
      },
    );
    const page = await open({ session });
    await shows(page, /^(?:out\nerr|err\nout)$/);
    await takeOver(page);
    await page.keyboard.type('more\n');
    await shows(page, /\nthen more 4$/);
  });
});
