// Benchmark: echo and flood through a gateway's WebSocket, compared with direct NATS.
import { connect } from 'holdfast';
import { compareWays } from './two-ways.js';

export async function gateway({ scratch, client, gatewayUrl }) {
  const { token } = await client.call('token.create', { owner: client.owner });
  const remote = await connect({ url: gatewayUrl, token });
  try {
    await compareWays(scratch, { 'through the gateway': remote, 'over NATS': client });
  } finally {
    await remote.close();
  }
}
