// Benchmark: `session.list` with 100,000 and with 1,000 finished sessions, and the cost per session.
// It runs every session for real, which takes many minutes, so it is not in the default set.
import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { keepersOf, memoryOf } from '../test/support/processes.js';
import { Stack, TWO_SHARDS } from '../test/support/stack.js';
import { inRounds, medianTime, printRatio, printResults } from './figures.js';
import { manyTimes } from './services.js';

const [FEW, MANY] = [1000, Number(process.env.SESSIONS ?? 100_000)];
const LIVE = 250;

/** Long enough for finished sessions to be unloaded. */
const SETTLE_MS = 6000;

const kilobytes = (bytes) => `${(bytes / 1000).toFixed(2).padStart(9)} kB`;

/** The oldest hundred get a different label, so that a filter must scan all the others. */
async function fill(stack, count) {
  await manyTimes(count, (index) =>
    stack.client.start({
      ...{ argv: ['echo', 'done'], pty: false, until: { kind: 'exit' } },
      labels: { batch: index < 100 ? 'first' : 'later' },
    }),
  );
  await sleep(SETTLE_MS);
}

async function timeRestart(stack) {
  await stack.killSupervisor('SIGTERM');
  const startedAt = performance.now();
  await stack.startSupervisor();
  const seconds = (performance.now() - startedAt) / 1000;
  await sleep(SETTLE_MS);
  return seconds;
}

async function comparePages(stacks, title, filterFor) {
  const contenders = {};
  for (const [name, stack] of Object.entries(stacks)) {
    const filter = await filterFor(stack);
    const once = async () => {
      const startedAt = performance.now();
      await stack.client.call('session.list', filter);
      return performance.now() - startedAt;
    };
    contenders[name] = () => medianTime(100, once);
  }
  const results = await inRounds(7, contenders);
  printResults(title, 'ms', 2, results);
  printRatio(results, ...Object.keys(stacks).reverse());
}

async function costsOf(stack) {
  const { streams } = await stack.raw.jetstreamManager();
  const stored = (await streams.list().next()).map(({ config, state }) => [
    config.name,
    state.bytes,
  ]);
  const disk = execFileSync('du', ['-sk', stack.scratch.layout.sessions], { encoding: 'utf8' });
  return {
    'supervisor memory': memoryOf(stack.supervisor.pid),
    'NATS memory': memoryOf(stack.nats.child.pid),
    "node's disk": parseInt(disk) * 1024,
    ...Object.fromEntries(stored),
  };
}

async function printLiveCost(stack) {
  const sum = (pids) => pids.reduce((total, pid) => total + memoryOf(pid), 0);
  const own = () => [memoryOf(stack.supervisor.pid), sum(keepersOf(stack.scratch.home))];
  const before = own();
  const shells = [];
  await manyTimes(LIVE, async () =>
    shells.push(await stack.shell('bash', { until: { kind: 'prompt' } })),
  );
  await sleep(SETTLE_MS);
  const [supervisor, keepers] = own().map((bytes, index) => bytes - before[index]);
  const bash = sum(shells.map(({ facts }) => facts.pid));
  console.log(`\nMemory (PSS) for each of ${LIVE} idle shells`);
  for (const [name, bytes] of Object.entries({ supervisor, keepers, bash }))
    console.log(`  ${name.padEnd(24)} ${kilobytes(bytes / LIVE)}`);
}

export async function scale() {
  const [few, many] = [new Stack({ settings: TWO_SHARDS }), new Stack({ settings: TWO_SHARDS })];
  const stacks = { [`${FEW} sessions`]: few, [`${MANY} sessions`]: many };
  try {
    await fill(await few.start(), FEW);
    const startedAt = performance.now();
    await fill(await many.start(), MANY);
    const rate = (MANY * 1000) / (performance.now() - startedAt - SETTLE_MS);
    console.log(`\n${MANY} sessions were run, ${rate.toFixed(0)} a second`);
    console.log(`  the supervisor then had ${(memoryOf(many.supervisor.pid) / 1e6).toFixed(0)} MB`);
    await comparePages(stacks, 'The first page of 100', () => ({}));
    await comparePages(stacks, 'The oldest 100, by a label', () => ({
      labels: { batch: 'first' },
    }));
    await comparePages(stacks, 'The running ones, of which there are none', () => ({
      lifecycle: 'running',
    }));
    await comparePages(stacks, 'A title that none has', () => ({ titleQuery: 'nowhere' }));
    console.log('\nA start of the supervisor');
    for (const [name, stack] of Object.entries(stacks))
      console.log(`  ${name.padEnd(24)} ${(await timeRestart(stack)).toFixed(1).padStart(9)} s`);
    const [small, large] = [await costsOf(few), await costsOf(many)];
    console.log(`\nWith ${FEW} sessions, and for each one more`);
    for (const name of Object.keys(large))
      console.log(
        `  ${name.padEnd(24)} ${kilobytes(small[name]).padStart(14)} ${kilobytes((large[name] - small[name]) / (MANY - FEW))}`,
      );
    await printLiveCost(few);
  } finally {
    await Promise.all([few.stop(), many.stop()]);
  }
}
