// An output subscriber in its own process, so a test can suspend it: `viewer.js sdk|raw URL SESSION`.
// In `sdk` mode it sends its parent the output's hash once the output has ended.
import { createHash } from 'node:crypto';
import { connect } from 'holdfast';
import { connect as connectNats } from 'nats';

const [kind, url, id] = process.argv.slice(2);

if (kind === 'raw') {
  const nats = await connectNats({ servers: url });
  nats.subscribe(`holdfast.out.me.${id}`, { callback: () => {} });
  await nats.flush();
  process.send('following');
} else {
  const client = await connect({ nats: url, owner: 'me', config: '/dev/null' });
  const hash = createHash('sha256');
  for await (const { offset, data } of (await client.session(id)).output()) {
    if (offset === 0) process.send('following');
    hash.update(data);
  }
  process.send(hash.digest('hex'));
  await client.close();
}
