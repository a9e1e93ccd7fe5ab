// Benchmark: the web console's frame rate under load, compared with an idle page.
import { launchBrowser } from '../test/support/browser.js';
import { longTurn, manySessions, talkAtLength } from '../test/support/crowds.js';
import { inRounds, percentile, printRatio, printResults } from './figures.js';

const ROUNDS = 5;
const WATCH_MS = 4000;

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

export async function webConsole({ client, gatewayUrl, scratch }) {
  await manySessions(client, 2000);
  const agent = await client.createAgent({ agentId: 'scripted', cwd: scratch.user });
  await talkAtLength(agent);
  const shell = await client.start({ profile: 'clean', rows: 40, cols: 110 });
  const { token } = await client.call('token.create', { owner: client.owner, oneTime: true });
  const browser = await launchBrowser();
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 860 } });
    await page.goto(`${gatewayUrl}/#code=${token}`);
    await page.getByText('2,002').waitFor();
    const visit = async (path, ready) => {
      await page.goto(`${gatewayUrl}/#/sessions/none`);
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
      transcript: () =>
        visit(`/sessions/${agent.id}`, '.tool').then(() =>
          frames({ selector: '.transcript', step: -30 }),
        ),
      streaming: () => whileStreaming(),
      'streaming, scrolled up': () => whileStreaming({ selector: '.transcript', step: -30 }),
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
  } finally {
    await browser.close();
  }
}
