// A viewer in a process of its own, which a test can suspend: `viewer.js sdk|raw URL SESSION`.
// The SDK's prints how many bytes it got and their hash, once the output has ended.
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
