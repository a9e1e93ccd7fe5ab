// Tests the console's log view, and the search and commands that open it.
import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import {
  button,
  gone,
  moveAway,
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
import { INPUT, numbers } from '../../support/sessions.js';
import { IN_TURNS, printInTurns } from '../../support/two-streams.js';

const stack = sharedStack();
const gateway = sharedGateway(stack);

const logOf = (page) => page.locator('.log-viewport');
const fieldOf = (page) => page.locator('.search-form [type=search]');

/** The lines that are on the screen, without their newlines. */
const visibleLines = (page) =>
  logOf(page).evaluate((log) => {
    const { top, bottom } = log.getBoundingClientRect();
    return [...log.querySelectorAll('.log-line')]
      .filter((line) => {
        const box = line.getBoundingClientRect();
        return box.bottom > top + 2 && box.top < bottom;
      })
      .map((line) => line.textContent.trimEnd());
  });

const seesLine = (page, text) => expect.poll(() => visibleLines(page)).toContain(text);
const topLine = async (page) => (await visibleLines(page))[0];
const current = (page) => expect.poll(() => page.locator('.log-line.current').allTextContents());

/** Finding a role is slow among thousands of lines and matches, so this looks only in the bars. */
async function press(page, name) {
  await button(page.locator('.screen-bar, .log-jump'), name).click();
  await moveAway(page);
}

async function tab(page, name) {
  await page.locator('[role=tab]', { hasText: name }).click();
  await moveAway(page);
}

async function choose(page, text) {
  await page.locator('.openable > .entry', { hasText: text }).click();
  await moveAway(page);
}

async function search(page, pattern) {
  await tab(page, 'Search');
  await fieldOf(page).fill(pattern);
  await page.keyboard.press('Enter');
}

describeWith(['chromium'], 'the log view', () => {
  const open = sharedConsole(stack, gateway);

  describe.each(Object.entries(WIDTHS))('on a %s', (_, width) => {
    it('shows a shared link both streams in order and in colour, and finds an error on stderr', async () => {
      const session = await stack.sh(IN_TURNS, { pty: false, title: 'a/b build' });
      const long = `o${'-'.repeat(400)}failed`;
      const colours = 'o\x1b[1;32mgreen\x1b[0;38;5;208mamber\x1b[38;2;120;200;255msky\x1b[m';
      await printInTurns(session, colours, 'error:<b>failed', 'o-10%\ro-100%', 'e2', long);
      const { token } = await stack.client.call('link.create', { session: session.id });
      const address = `${gateway.url}/#token=${token}`;
      const page = await open({ ...width, address, permissions: ['clipboard-read'] });
      await search(page, 'failed');
      await choose(page, 'error:<b>failed');
      await current(page).toEqual(['error:<b>failed\n']);
      const lines = ['ogreenambersky', 'error:<b>failed', 'o-100%', 'e2', long];
      expect(await visibleLines(page)).toEqual(lines);
      expect(await logOf(page).locator('.stderr').allTextContents()).toEqual([
        'error:<b>failed\n',
        'e2\n',
      ]);
      const styles = await logOf(page)
        .locator('span')
        .evaluateAll((spans) => spans.map(({ style }) => `${style.color} ${style.fontWeight}`));
      expect(styles).toEqual([
        'rgb(110, 231, 160) 700',
        'rgb(255, 135, 0) ',
        'rgb(120, 200, 255) ',
      ]);

      await page.keyboard.press('Control+a');
      await page.keyboard.press('Control+c');
      const text = `${lines.join('\n')}\n`;
      expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(text);
      const [file] = await Promise.all([
        page.waitForEvent('download'),
        press(page, 'Download the log'),
      ]);
      expect([file.suggestedFilename(), readFileSync(await file.path(), 'utf8')]).toEqual([
        'a-b-build.log',
        text,
      ]);

      const scrolledSideways = () => logOf(page).evaluate(({ scrollLeft }) => scrollLeft > 0);
      await press(page, 'Wrap long lines');
      await press(page, 'Next match');
      await current(page).toEqual([`${long}\n`]);
      await expect.poll(scrolledSideways).toBe(true);
      await press(page, 'Previous match');
      await sees(page, 'Match 1 of 2');
      await press(page, 'Replay');
      await shows(page, /^ogreenambersky\nerror:<b>failed$/);

      await search(page, '(');
      await page.getByLabel('Regex').check();
      await sees(page.getByRole('search', { name: 'Output' }), "regular expression can't be used");
      await fieldOf(page).fill('(a)');
      await gone(page.getByRole('alert'));
    });

    it("opens at a command or a match, follows output, and keeps a person's place and control", async () => {
      const session = await stack.shell();
      await session.exec('seq -f row-%g 500');
      await session.exec('echo later');
      const page = await open({ ...width, session });
      await takeOver(page);
      await tab(page, 'Commands');
      await choose(page, 'seq -f');
      await seesLine(page, 'row-1');
      expect((await visibleLines(page)).join('\n')).toContain('row-%g 500\nrow-1\n');
      expect(await logOf(page).locator('.chosen').first().textContent()).toBe('row-1\n');

      await press(page, 'Follow the output');
      await sees(page, 'Following');
      await press(page, 'Screen');
      await page.keyboard.type('echo hi\n');
      await shows(page, /^hi$/m);
      await press(page, 'Give back');
      await press(page, 'Log');
      await expect.poll(async () => (await session.refresh()).lease).toBe(null);
      await expect.poll(async () => (await session.refresh()).activity.state).toBe('prompt');
      await session.exec('seq -f more-%g 300');
      await seesLine(page, 'more-300');
      await page.keyboard.press('PageUp');
      await page.locator('.log-jump').waitFor();
      const top = await topLine(page);
      await session.exec('seq -f unseen-%g 100');
      await logOf(page).getByText('unseen-1', { exact: true }).waitFor();
      expect(await topLine(page)).toBe(top);

      await search(page, 'row-22');
      await choose(page, /^row-21row-22row-23$/);
      await current(page).toEqual(['row-22\n']);
      await seesLine(page, 'row-22');
      const place = await topLine(page);
      await tab(page, 'Details');
      await page.reload();
      await sees(page, 'Match 1 of 11');
      await expect.poll(() => topLine(page)).toBe(place);
      await tab(page, 'Search');
      expect(await fieldOf(page).inputValue()).toBe('row-22');
    });
  });

  it('moves through a million lines with few of them in the page, replays any, and survives an outage', async () => {
    const session = await stack.sh('seq 1000000; read x; echo resumed', {
      pty: false,
      until: INPUT,
    });
    const page = await open({ ...WIDTHS.desk, session });
    await press(page, 'Log');
    await seesLine(page, '1000000');
    await stack.restartSupervisor();
    await session.write('\n');
    await seesLine(page, 'resumed');
    const expectConsecutive = async () => {
      const text = await logOf(page).textContent();
      const lines = text.split(/(?<=\n)/);
      expect(lines.length).toBeLessThan(1300);
      expect(lines).toEqual(lines.map((_, index) => `${Number(lines[0]) + index}\n`));
    };
    const scrollsUpTo = async (line) => {
      await expect
        .poll(
          async () => {
            await logOf(page).evaluate((log) => log.scrollBy(0, -4000));
            return Number(await topLine(page));
          },
          { interval: 10 },
        )
        .toBeLessThan(line);
      await expectConsecutive();
    };
    await scrollsUpTo(998_000);
    await page.keyboard.press('Home');
    await expect.poll(() => topLine(page)).toBe('1');

    const { x, y, height } = await page.locator('[role=scrollbar]').boundingBox();
    await page.mouse.click(x + 7, y + height / 2);
    await expect.poll(async () => Math.round((await topLine(page)) / 100_000)).toBe(5);
    await expectConsecutive();

    await page.keyboard.press('Control+f');
    await page.keyboard.type('876\n');
    const found = numbers(100_000)
      .split('\n')
      .filter((line) => line.includes('876'));
    await page.locator('.match').nth(199).click();
    await press(page, 'Next match');
    await current(page).toEqual([`${found[200]}\n`]);
    await press(page, 'Previous match');
    await current(page).toEqual([`${found[199]}\n`]);

    await page.setViewportSize(WIDTHS.phone.viewport);
    await search(page, '876543');
    await choose(page, '876543');
    await current(page).toEqual(['876543\n']);
    await seesLine(page, '876543');
    await scrollsUpTo(875_000);
    await tab(page, 'Search');
    await button(page.locator('.side'), 'Replay from here').click();
    await sees(page, 'Only the part around this moment');
    await expect.poll(() => screenOf(page)).toMatch(/876542\n876543$/);
  }, 240_000);
});
