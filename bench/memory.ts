// Benchmark: the memory of all Holdfast processes while a terminal prints 2 GB to a subscriber.
import { memoryOf } from '../test/support/processes.js';

const STEP_BYTES = 200e6;
const STEPS = 10;

const megabytes = (bytes) => (bytes / 1e6).toFixed(0).padStart(11);

export async function memory(services) {
  const session = await services.client.start({ argv: ['yes', 'the quick brown fox '.repeat(4)] });
  console.log(
    `\nMemory (PSS, MB) while a terminal prints ${(STEPS * STEP_BYTES) / 1e9} GB to a subscriber`,
  );
  console.log(
    ['printed', ...Object.keys(services.pids), 'all'].map((name) => name.padStart(11)).join(''),
  );
  const totals = [];
  for await (const { offset, gap } of session.output()) {
    if (gap) throw new Error('The subscriber missed some output');
    if (offset < (totals.length + 1) * STEP_BYTES) continue;
    const sizes = Object.values(services.pids).map((each) =>
      each.reduce((sum, pid) => sum + memoryOf(pid), 0),
    );
    totals.push(sizes.reduce((sum, size) => sum + size));
    console.log([offset, ...sizes, totals.at(-1)].map(megabytes).join(''));
    if (totals.length === STEPS) break;
  }
  const [first, second] = [totals.slice(0, STEPS / 2), totals.slice(STEPS / 2)].map((half) =>
    Math.max(...half),
  );
  console.log(`  highest in the second GB / highest in the first: ${(second / first).toFixed(2)}`);
  await session.delete();
}
