// Benchmark: the time that the console takes to open and search a huge log, compared with a short one.
import { printLog, withConsole } from './console-page.js';
import { inRounds, printRatio, printResults, timeOf } from './figures.js';

const ROUNDS = 5;

function stepsIn(page) {
  const appears = (selector, text) =>
    page.waitForFunction(
      ([all, wanted]) =>
        [...globalThis.document.querySelectorAll(all)].at(-1)?.textContent.includes(wanted),
      [selector, text],
    );
  return {
    async 'open the log'({ count }) {
      await page.getByRole('button', { name: 'Log', exact: true }).dispatchEvent('click');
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
}

export async function consoleLog(services) {
  const logs = [await printLog(services.client, 1_000_000), await printLog(services.client, 1000)];
  await withConsole(services, async (page, visit) => {
    const steps = stepsIn(page);
    const timeSteps = (log) => async () => {
      // The page remembers the last round's view and search, so it forgets them and reloads.
      await visit('/nodes', '.node');
      await page.evaluate(() => globalThis.sessionStorage.removeItem('holdfast.places'));
      await page.reload();
      await visit(`/sessions/${log.id}`, '.xterm');
      await page.getByRole('tab', { name: 'Search' }).click();
      await page.getByLabel('Search the output').fill('needle');
      const times = {};
      for (const [name, step] of Object.entries(steps)) times[name] = await timeOf(() => step(log));
      return times;
    };
    const contenders = Object.fromEntries(
      logs.map((log) => [`${log.count.toLocaleString('en')} lines`, timeSteps(log)]),
    );
    await inRounds(1, contenders);
    const rounds = await inRounds(ROUNDS, contenders);
    for (const step of Object.keys(steps)) {
      const results = Object.fromEntries(
        Object.entries(rounds).map(([name, all]) => [name, all.map((times) => times[step])]),
      );
      printResults(`The console: ${step} (${ROUNDS} rounds)`, 'ms', 0, results);
      printRatio(results, ...Object.keys(results));
    }
  });
}
