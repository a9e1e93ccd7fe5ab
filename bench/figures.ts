// Medians, spreads and the table that shows them.

export function percentile(values, share) {
  const sorted = values.toSorted((a, b) => a - b);
  return sorted[Math.min(sorted.length - 1, Math.floor(sorted.length * share))];
}

export const median = (values) => percentile(values, 0.5);

/** Each measurement begins once the one before is wholly done with. */
export async function medianTime(count, measure) {
  const times = [];
  while (times.length < count) times.push(await measure());
  return median(times);
}

/** Runs each contender once a round, in an order that turns, so that none always follows another. */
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
    console.log(`  ${name.padEnd(24)} ${middle.padStart(8)} ${unit}  (${low} to ${high})`);
  }
}

/** The median of each round's own ratio, which a machine that drifts disturbs least. */
export function printRatio(results, name, baseline) {
  const ratios = results[name].map((value, round) => value / results[baseline][round]);
  const [middle, low, high] = [median(ratios), Math.min(...ratios), Math.max(...ratios)].map(
    (value) => value.toFixed(2),
  );
  console.log(`  ${name} / ${baseline}: ${middle}  (${low} to ${high})`);
}
