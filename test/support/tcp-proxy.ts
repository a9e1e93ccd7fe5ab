// A TCP proxy on loopback that a test can cut.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';

export class TcpProxy {
  #sockets = new Set();
  #state = 'open';
  /** Connections whose own first words match this are dropped. */
  refused;
  /** Each way. */
  delayMs = 0;

  async start(port) {
    this.server = createServer((near) => {
      if (this.#state !== 'open') return near.destroy();
      const far = connect(port, '127.0.0.1');
      near.once('data', (data) => this.refused?.test(data) && far.destroy());
      for (const [from, to] of [
        [near, far],
        [far, near],
      ]) {
        this.#sockets.add(from.setNoDelay());
        const pass = (data) =>
          this.delayMs ? setTimeout(() => to.write(data), this.delayMs) : to.write(data);
        from.on('data', pass).on('error', () => {});
        from.on('close', () => this.#sockets.delete(from) && to.destroy());
      }
    });
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.url = `nats://127.0.0.1:${this.server.address().port}`;
    return this;
  }

  /** Both ends see their connections end, and new ones are refused. */
  cut() {
    this.#state = 'cut';
    for (const socket of this.#sockets) socket.destroy();
  }

  /** Nothing passes, and neither end is told. What was sent arrives after `mend`. */
  stall() {
    this.#state = 'stalled';
    for (const socket of this.#sockets) socket.pause();
  }

  mend() {
    this.#state = 'open';
    for (const socket of this.#sockets) socket.resume();
  }

  stop() {
    this.cut();
    this.server.close();
  }
}
