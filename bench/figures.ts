// Timing, statistics and result tables for the benchmarks.

export function percentile(values, share) {
  const sorted = values.toSorted((a, b) => a - b);
  return sorted[Math.min(sorted.length - 1, Math.floor(sorted.length * share))];
}

export const median = (values) => percentile(values, 0.5);

/** Takes `count` measurements, one at a time. */
export async function sample(count, measure) {
  const times = [];
  while (times.length < count) times.push(await measure());
  return times;
}

export const medianTime = async (count, measure) => median(await sample(count, measure));

export async function timeOf(work) {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

/** Runs each contender once per round, rotating the order to avoid ordering bias. */
export async function inRounds(rounds, contenders) {
  const entries = Object.entries(contenders);
  const results = Object.fromEntries(entries.map(([name]) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (let turn = 0; turn < entries.length; turn++) {
      const [name, measure] = entries[(round + turn) % entries.length];
      results[name].push(await measure());
    }
  }
  return results;
}

export function printResults(title, unit, digits, results) {
  console.log(`\n${title}`);
  for (const [name, values] of Object.entries(results)) {
    const [middle, low, high] = [median(values), Math.min(...values), Math.max(...values)].map(
      (value) => value.toFixed(digits),
    );
    console.log(`  ${name.padEnd(28)} ${middle.padStart(8)} ${unit}  (${low} to ${high})`);
  }
}

/** Prints the median of the per-round ratios, which is least affected by drift in machine speed. */
export function printRatio(results, name, baseline) {
  const ratios = results[name].map((value, round) => value / results[baseline][round]);
  const [middle, low, high] = [median(ratios), Math.min(...ratios), Math.max(...ratios)].map(
    (value) => value.toFixed(2),
  );
  console.log(`  ${name} / ${baseline}: ${middle}  (${low} to ${high})`);
}

/**
 * Measures after `warmUps` discarded rounds, and prints the first contender's ratio to each of the
 * others.
 */
export async function compare(
  { title, unit = 'ms', digits = 3, rounds = 11, warmUps = 2 },
  contenders,
) {
  await inRounds(warmUps, contenders);
  const results = await inRounds(rounds, contenders);
  printResults(`${title} (${rounds} rounds)`, unit, digits, results);
  const [first, ...others] = Object.keys(contenders);
  for (const other of others) printRatio(results, first, other);
  return results;
}
