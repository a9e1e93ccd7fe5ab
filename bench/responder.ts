// The other end of a bare NATS request: a process that answers at once.
import { openConnection } from '../src/bus/connection.js';

const nats = await openConnection(process.env.NATS_URL, {});
nats.subscribe('bench.echo', { callback: (_, request) => request.respond(request.data) });
await nats.flush();
process.send('ready');
