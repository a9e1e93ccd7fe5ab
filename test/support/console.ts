// Test helpers that drive the web console in a real browser. A test fails on any page error, CSP
// violation or cross-origin request.
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { launchBrowser } from './browser.js';
import { makeToken } from './gateway.js';

export const PERSON = { kind: 'human', id: 'pat' };

/** Page options for `describe.each(Object.entries(WIDTHS))`. */
export const WIDTHS = {
  desk: { viewport: { width: 1280, height: 800 } },
  phone: { viewport: { width: 390, height: 800 }, hasTouch: true, isMobile: true },
};

/**
 * Runs in the page. A test can press two controls on one spot sooner than a person could, which the
 * console would take for a double click. Moving the pointer before each press keeps them apart.
 */
function separatePresses() {
  const { addEventListener, dispatchEvent, PointerEvent } = globalThis;
  const move = () => dispatchEvent(new PointerEvent('pointermove', { screenX: -10_000 }));
  addEventListener('pointerdown', move, true);
}

/**
 * Returns a function that opens a page, by default logged in as an admin with a one-time code.
 * `rawGestures` lets two quick presses count as a double click.
 */
export function sharedConsole(defaultStack, defaultGateway, { rawGestures = false } = {}) {
  let browser;
  beforeAll(async () => void (browser = await launchBrowser()));
  afterAll(() => browser.close());
  return async ({
    session,
    login,
    address,
    stack = defaultStack,
    gateway = defaultGateway,
    before,
    ...options
  } = {}) => {
    // Spinners keep a headless browser busy.
    const context = await browser.newContext({ reducedMotion: 'reduce', ...options });
    if (!rawGestures) await context.addInitScript(separatePresses);
    const page = await context.newPage();
    page.faults = [];
    page.on('pageerror', (error) => page.faults.push(error.message));
    page.on(
      'console',
      (message) =>
        /Content.Security|Trusted/i.test(message.text()) && page.faults.push(message.text()),
    );
    onTestFinished(async () => {
      await context.close();
      expect(page.faults).toEqual([]);
    });
    const params = { role: 'admin', as: PERSON.kind, name: PERSON.id, oneTime: true, ...login };
    address ??= `${gateway.url}/#code=${await makeToken(stack, params)}${session ? `&session=${session.id}` : ''}`;
    const { origin } = new URL(address);
    page.on(
      'request',
      (request) => request.url().includes(origin) || page.faults.push(request.url()),
    );
    await before?.(page);
    await page.goto(address);
    return page;
  };
}

export const button = (within, name) =>
  within.getByRole('button', { name, exact: typeof name === 'string' });
export const tab = (page, name) => page.getByRole('tab', { name }).click();

/** Waits for text. The sidebar repeats titles and states, so a search of a whole page skips it. */
export function sees(within, text) {
  const matches = within.getByText(text);
  const isPage = 'goto' in within;
  return (isPage ? matches.and(within.locator(':not(.sidebar *)')) : matches).first().waitFor();
}

export const gone = (locator) => locator.waitFor({ state: 'detached' });

export const needOf = (page, title) => page.locator('li.need', { hasText: title });
export const rowOf = (page, title) =>
  page.locator('.session-row', { has: page.getByRole('link', { name: title, exact: true }) });
export const sidebarOf = (page) => page.getByRole('navigation', { name: 'Sidebar' });
export const transcriptOf = (page) => page.getByRole('region', { name: 'Transcript' });

export async function send(page, text) {
  await page.locator('.composer textarea').fill(text);
  // On a touch screen, Enter alone starts a new line.
  await page.keyboard.press('Control+Enter');
  await page.locator('.composer:not(:has(.outgoing)) textarea:placeholder-shown').waitFor();
}

export async function screenOf(page) {
  const rows = await page.locator('.xterm-rows > div').allTextContents();
  return rows
    .map((row) => row.replaceAll('\xa0', ' ').trimEnd())
    .join('\n')
    .trimEnd();
}

export const shows = (page, pattern) => expect.poll(() => screenOf(page)).toMatch(pattern);

export async function takeOver(page) {
  await button(page, 'Take over').click();
  await page.locator('.driving .xterm textarea:focus').waitFor({ state: 'attached' });
  await moveAway(page);
}

/** Stops a quick second click in the same place from counting as a double click. */
export const moveAway = (page) => page.mouse.move(0, 0);

/** Picks an option from a setting's menu, and waits until the page shows it. */
export async function pick(page, setting, choice) {
  await button(page, new RegExp(`^${setting}: `)).click();
  await page.getByRole('menuitemradio', { name: choice, exact: true }).click();
  await button(page, `${setting}: ${choice}`).waitFor();
}

/** Opens the palette by its button, and picks the best match for `text` once `option` is that. */
export async function jump(page, text, option = text, key = 'Enter') {
  await button(page, 'Jump to…').press('Enter');
  await page.getByRole('dialog').getByRole('combobox').fill(text);
  await page.getByRole('option', { name: option, selected: true }).waitFor();
  await page.keyboard.press(key);
}

export async function logOut(page, item = 'Log out') {
  await button(page, 'Account and theme').click();
  await page.getByRole('menuitem', { name: item }).click();
}

export async function choose(page, title, item) {
  await button(page, `Actions for ${title}`).click();
  await page.getByRole('menuitem', { name: item, exact: true }).click();
}
