// Echo and floods by two clients in turn. `clients` has each under its name, the baseline last.
import { echoing, KEYS } from './echo.js';
import { inRounds, medianTime, printRatio, printResults } from './figures.js';
import { floodFile, floodRate } from './flood.js';

const ROUNDS = 11;

export async function compareWays(scratch, clients) {
  const names = Object.keys(clients);
  async function compare(title, unit, digits, measures) {
    const contenders = Object.fromEntries(names.map((name, index) => [name, measures[index]]));
    await inRounds(2, contenders);
    const results = await inRounds(ROUNDS, contenders);
    printResults(`${title} (${ROUNDS} rounds)`, unit, digits, results);
    printRatio(results, ...names);
  }
  const echoes = [];
  try {
    for (const client of Object.values(clients)) echoes.push(await echoing(client));
    const keys = echoes.map(
      ({ key }) =>
        () =>
          medianTime(KEYS, key),
    );
    await compare(`Key to echo, the median of ${KEYS}`, 'ms', 3, keys);
    const file = floodFile(scratch);
    await compare(
      'Flood',
      'MB/s',
      1,
      Object.values(clients).map((each) => () => floodRate(each, file)),
    );
  } finally {
    for (const { end } of echoes) await end();
  }
}
