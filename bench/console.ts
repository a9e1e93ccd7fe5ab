// Benchmark: the web console's frame rate under load, compared with an idle page, and the time that
// a huge log takes to open, compared with a short one.
import { launchBrowser } from '../test/support/browser.js';
import { longTurn, manySessions, talkAtLength } from '../test/support/crowds.js';
import { compare, inRounds, percentile, printRatio, printResults, timeOf } from './figures.js';

const ROUNDS = 5;
const WATCH_MS = 4000;
const LOG_LINES = 1_000_000;

/** Runs in the page. Scrolls `selector` and returns the intervals between frames. */
async function watchFrames({ ms, selector, step }) {
  const { document, requestAnimationFrame } = globalThis;
  const times = [];
  while (!(times.at(-1) - times[0] > ms)) {
    await new Promise((resolve) => requestAnimationFrame(resolve));
    times.push(performance.now());
    if (selector) document.querySelector(selector).scrollBy(0, step);
  }
  return times.slice(1).map((at, index) => at - times[index]);
}

/** Prints `count` numbered lines in colour. The line that has "needle" is 90% of the way through. */
async function printLog(client, count) {
  const program = `BEGIN { for (n = 1; n <= ${count}; n++)
    printf "\\033[32mok\\033[0m %d GET /api/orders %s\\n", n, n == ${count * 0.9} ? "needle" : "200" }`;
  const session = await client.start({ argv: ['awk', program] });
  await session.wait({ kind: 'exit' }, { timeoutMs: Infinity });
  return { id: session.id, count };
}

/** Times opening each log, and going to a match in it. */
async function compareLogs(page, visit, logs) {
  const press = (name) => page.getByRole('button', { name, exact: true }).dispatchEvent('click');
  const appears = (selector, text) =>
    page.waitForFunction(
      ([all, wanted]) =>
        [...globalThis.document.querySelectorAll(all)].at(-1)?.textContent.includes(wanted),
      [selector, text],
    );
  const steps = {
    async 'open the log'({ count }) {
      await press('Log');
      await appears('.log-line', `ok ${count} `);
    },
    async 'search it'() {
      await page.getByLabel('Search the output').press('Enter');
      await appears('.match', 'needle');
    },
    async 'jump to the match'() {
      await page.locator('.match').dispatchEvent('click');
      await appears('.log-line.current', 'needle');
    },
  };
  const timeStep = (timed, log) => async () => {
    await visit(`/sessions/${log.id}`, '.xterm');
    await page.getByRole('tab', { name: 'Search' }).click();
    await page.getByLabel('Search the output').fill('needle');
    for (const [name, step] of Object.entries(steps)) {
      const ms = await timeOf(() => step(log));
      if (name === timed) return ms;
    }
  };
  for (const name of Object.keys(steps)) {
    await compare(
      { title: `The console: ${name}`, digits: 0, rounds: ROUNDS, warmUps: 1 },
      Object.fromEntries(
        logs.map((log) => [`${log.count.toLocaleString('en')} lines`, timeStep(name, log)]),
      ),
    );
  }
}

export async function webConsole({ client, gatewayUrl, scratch }) {
  await manySessions(client, 2000);
  const agent = await client.createAgent({ agentId: 'scripted', cwd: scratch.user });
  await talkAtLength(agent);
  const shell = await client.start({ profile: 'clean', rows: 40, cols: 110 });
  const logs = [await printLog(client, LOG_LINES), await printLog(client, 1000)];
  const { token } = await client.call('token.create', { owner: client.owner, oneTime: true });
  const browser = await launchBrowser({ whole: true });
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 860 } });
    await page.goto(`${gatewayUrl}/#code=${token}`);
    await page.getByText('2,004', { exact: true }).waitFor();
    const visit = async (path, ready) => {
      await page.goto(`${gatewayUrl}/#/sessions/none`);
      await page.getByText('no such session').waitFor();
      // Each measurement begins afresh, not at the place where the last one ended.
      await page.evaluate(() => globalThis.sessionStorage.removeItem('holdfast.places'));
      await page.reload();
      await page.getByText('no such session').waitFor();
      await page.goto(`${gatewayUrl}/#${path}`);
      await page.locator(ready).first().waitFor();
    };
    const frames = (scrolling) => page.evaluate(watchFrames, { ms: WATCH_MS, ...scrolling });
    const whileStreaming = async (scrolling) => {
      await visit(`/sessions/${agent.id}`, '.tool');
      let watching = true;
      const watched = frames(scrolling).finally(() => (watching = false));
      while (watching) await agent.wait({ turnId: await agent.prompt(longTurn(0)) });
      return watched;
    };
    const gaps = await inRounds(ROUNDS, {
      idle: () => visit('/nodes', '.node').then(() => frames()),
      list: () => visit('/', '.session-row').then(() => frames({ selector: '.page', step: 60 })),
      async sidebar() {
        await visit(`/sessions/${shell.id}`, '.sidebar-session');
        return frames({ selector: '.sidebar-list', step: 60 });
      },
      async palette() {
        await visit(`/sessions/${shell.id}`, '.sidebar-session');
        await page.keyboard.press('Control+k');
        let watching = true;
        const watched = frames().finally(() => (watching = false));
        while (watching)
          for (const key of [...'job 1234', ...Array(8).fill('Backspace')])
            await page.keyboard.press(key, { delay: 100 });
        await page.keyboard.press('Escape');
        return watched;
      },
      transcript: () =>
        visit(`/sessions/${agent.id}`, '.tool').then(() =>
          frames({ selector: '.transcript', step: -30 }),
        ),
      streaming: () => whileStreaming(),
      'streaming, scrolled up': () => whileStreaming({ selector: '.transcript', step: -30 }),
      async log() {
        await visit(`/sessions/${logs[0].id}`, '.view-switch');
        await page.getByRole('button', { name: 'Log', exact: true }).click();
        await page.locator('.log-line').first().waitFor();
        return frames({ selector: '.log-viewport', step: -120 });
      },
      async flood() {
        await visit(`/sessions/${shell.id}`, '.xterm');
        await shell.write('yes "$(seq -s " " 25)"\n');
        const watched = await frames();
        await shell.write({ controls: ['c'], until: { kind: 'prompt' } });
        return watched;
      },
    });
    const figures = {
      'frames a second': (some) => (1000 * some.length) / some.reduce((sum, gap) => sum + gap),
      'ms between frames, 99th percentile': (some) => percentile(some, 0.99),
    };
    for (const [title, figureOf] of Object.entries(figures)) {
      const results = Object.fromEntries(
        Object.entries(gaps).map(([name, rounds]) => [name, rounds.map(figureOf)]),
      );
      printResults(`The console: ${title}`, '', 0, results);
      for (const name of Object.keys(results).slice(1)) printRatio(results, name, 'idle');
    }
    await compareLogs(page, visit, logs);
  } finally {
    await browser.close();
  }
}
