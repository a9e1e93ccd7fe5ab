// Benchmark: the web console's frame rate under load, compared with an idle page.
import { longTurn, manySessions, talkAtLength } from '../test/support/crowds.js';
import { printLog, withConsole } from './console-page.js';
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

/** Each returns the intervals between frames. None reloads, or it would measure the page's start. */
const SCENARIOS = {
  async idle({ visit, frames }) {
    await visit('/nodes', '.node');
    return frames();
  },
  async list({ visit, frames }) {
    await visit('/', '.session-row');
    return frames({ selector: '.page', step: 60 });
  },
  async sidebar({ page, visit, frames, shell }) {
    await visit(`/sessions/${shell.id}`, '.sidebar-session');
    await page.locator('.sidebar-list').evaluate((list) => list.scrollTo(0, 0));
    return frames({ selector: '.sidebar-list', step: 60 });
  },
  async palette({ page, visit, frames, shell }) {
    await visit(`/sessions/${shell.id}`, '.sidebar-session');
    await page.keyboard.press('Control+k');
    let watching = true;
    const watched = frames().finally(() => (watching = false));
    const keys = [...'job 1234', ...Array(8).fill('Backspace')];
    for (let at = 0; watching; at++)
      await page.keyboard.press(keys[at % keys.length], { delay: 100 });
    await page.keyboard.press('Escape');
    return watched;
  },
  async transcript(scene) {
    await showLatest(scene);
    return scene.frames({ selector: '.transcript', step: -30 });
  },
  streaming: (scene) => whileStreaming(scene),
  'streaming-up': (scene) => whileStreaming(scene, { selector: '.transcript', step: -30 }),
  async log({ page, visit, frames, log }) {
    await visit(`/sessions/${log.id}`, '.view-switch');
    await page.getByRole('button', { name: 'Log', exact: true }).click();
    await page.locator('.log-line').first().waitFor();
    return frames({ selector: '.log-viewport', step: -120 });
  },
  async flood({ visit, frames, shell }) {
    await visit(`/sessions/${shell.id}`, '.xterm');
    await shell.write('yes "$(seq -s " " 25)"\n');
    const watched = await frames();
    await shell.write({ controls: ['c'], until: { kind: 'prompt' } });
    return watched;
  },
};

/** A transcript opens where the last measurement left it, so this goes to its end and reopens it. */
async function showLatest({ page, visit, agent }) {
  await visit(`/sessions/${agent.id}`, '.tool');
  const jump = page.locator('.transcript-frame > button');
  if ((await jump.count()) === 0) return;
  await jump.dispatchEvent('click');
  await visit(`/sessions/${agent.id}`, '.tool');
}

async function whileStreaming(scene, scrolling) {
  const { agent, frames } = scene;
  await showLatest(scene);
  let watching = true;
  const watched = frames(scrolling).finally(() => (watching = false));
  while (watching) await agent.wait({ turnId: await agent.prompt(longTurn(0)) });
  return watched;
}

/** `SCENARIOS=list,flood` in the environment measures only those, and the idle page. */
function chosenScenarios() {
  const all = Object.keys(SCENARIOS);
  const names = process.env.SCENARIOS?.split(',') ?? all;
  const unknown = names.find((name) => !all.includes(name));
  if (unknown !== undefined)
    throw new Error(`No scenario ${unknown}. Choose from: ${all.join(', ')}`);
  return all.filter((name) => name === 'idle' || names.includes(name));
}

function printFrames(gaps) {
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
}

export async function webConsole(services) {
  const { client, scratch } = services;
  const names = chosenScenarios();
  await manySessions(client, 2000);
  const agent = await client.createAgent({ agentId: 'scripted', cwd: scratch.user });
  await talkAtLength(agent);
  const shell = await client.start({ profile: 'clean', rows: 40, cols: 110 });
  const log = await printLog(client, 1_000_000);
  await withConsole(services, async (page, visit) => {
    const frames = (scrolling) => page.evaluate(watchFrames, { ms: WATCH_MS, ...scrolling });
    const scene = { page, visit, frames, agent, shell, log };
    const contenders = names.map((name) => [name, () => SCENARIOS[name](scene)]);
    printFrames(await inRounds(ROUNDS, Object.fromEntries(contenders)));
  });
}
