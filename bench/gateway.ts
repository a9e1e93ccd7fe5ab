// Echo and floods through a gateway's WebSocket, beside the direct path over NATS.
import { connect } from 'holdfast';
import { echoing, KEYS } from './echo.js';
import { inRounds, medianTime, printRatio, printResults } from './figures.js';
import { floodFile, floodRate } from './flood.js';

const ROUNDS = 11;

export async function gateway({ scratch, client, services }) {
  const { token } = await client.call('token.create', { owner: client.owner });
  const remote = await connect({ url: services.status().gatewayUrl, token });
  const echoes = [await echoing(remote), await echoing(client)];
  async function compare(title, unit, digits, [through, direct]) {
    const contenders = { 'through the gateway': through, 'over NATS': direct };
    await inRounds(2, contenders);
    const results = await inRounds(ROUNDS, contenders);
    printResults(`${title} (${ROUNDS} rounds)`, unit, digits, results);
    printRatio(results, ...Object.keys(contenders));
  }
  try {
    await compare(
      `Key to echo, the median of ${KEYS}`,
      'ms',
      3,
      echoes.map(
        ({ key }) =>
          () =>
            medianTime(KEYS, key),
      ),
    );
    const file = floodFile(scratch);
    await compare(
      'Flood',
      'MB/s',
      1,
      [remote, client].map((each) => () => floodRate(each, file)),
    );
  } finally {
    for (const { end } of echoes) await end();
    await remote.close();
  }
}
