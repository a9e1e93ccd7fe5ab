// Compares echo and flood between two clients. `clients` maps names to clients, baseline last.
import { echoing, KEYS } from './echo.js';
import { compare, medianTime } from './figures.js';
import { floodFile, floodRate } from './flood.js';

export async function compareWays(scratch, clients) {
  const byName = (measures) =>
    Object.fromEntries(Object.keys(clients).map((name, index) => [name, measures[index]]));
  const echoes = [];
  try {
    for (const client of Object.values(clients)) echoes.push(await echoing(client));
    const keys = echoes.map(
      ({ key }) =>
        () =>
          medianTime(KEYS, key),
    );
    await compare({ title: `Key to echo, the median of ${KEYS}` }, byName(keys));
    const file = floodFile(scratch);
    const floods = Object.values(clients).map((each) => () => floodRate(each, file));
    await compare({ title: 'Flood', unit: 'MB/s', digits: 1 }, byName(floods));
  } finally {
    for (const { end } of echoes) await end();
  }
}
