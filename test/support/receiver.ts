// A receiver of notifications on loopback, which records each request and can fail on demand.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import { eventually } from './processes.js';

export const SECRET = `whsec_${Buffer.from('a secret that is only for tests').toString('base64')}`;

export class Receiver {
  /** Each has `path`, `headers`, the raw `body`, its `json`, and the `status` of the reply. */
  requests = [];
  /** Returns a status, or `[status, headers]`, or nothing to leave the request unanswered. */
  reply = () => 204;
  #port = 0;
  #server = createServer(async (request, response) => {
    const body = await text(request).catch(() => {});
    if (body === undefined) return;
    const received = { path: request.url, headers: request.headers, body, json: JSON.parse(body) };
    const [status, headers] = [this.reply(received)].flat();
    this.requests.push({ ...received, status });
    if (status) response.writeHead(status, headers).end();
  });

  /** After a stop, it listens on the same port again. */
  async start() {
    await once(this.#server.listen(this.#port, '127.0.0.1'), 'listening');
    this.#port = this.#server.address().port;
    this.url = `http://127.0.0.1:${this.#port}`;
    return this;
  }

  async stop() {
    if (!this.#server.listening) return;
    const closed = once(this.#server.close(), 'close');
    this.#server.closeAllConnections();
    await closed;
  }

  /** A `notify` entry that posts to `/<name>` at once. */
  entry(name, more) {
    return { owner: 'me', webhook: `${this.url}/${name}`, secret: SECRET, delay: '0s', ...more };
  }

  /** The `data` of the webhooks that `/<name>` accepted. Throws if one fails verification. */
  accepted(name) {
    return this.requests
      .filter(({ path, status }) => path === `/${name}` && status < 300)
      .map(({ body, headers }) => new Webhook(SECRET).verify(body, headers).data);
  }

  about(name, { id }) {
    return this.accepted(name).filter(({ session }) => session?.sessionId === id);
  }

  /** Waits for the session's first accepted notification, of `kind` if that is given. */
  next(name, session, kind) {
    const find = () => this.about(name, session).find((data) => !kind || data.kind === kind);
    return eventually(`a notification at /${name}`, find, 60_000);
  }
}
