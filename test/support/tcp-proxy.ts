// A loopback TCP proxy for simulating network faults.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';

export class TcpProxy {
  #sockets = new Set();
  #state = 'open';
  /** A regex. Connections whose first bytes from the client match it are dropped. */
  refused;
  /** The delay in each direction. */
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

  /** Closes all connections, and refuses new ones. */
  cut() {
    this.#state = 'cut';
    for (const socket of this.#sockets) socket.destroy();
  }

  /** Stops forwarding without closing connections. Buffered data arrives after `restore`. */
  stall() {
    this.#state = 'stalled';
    for (const socket of this.#sockets) socket.pause();
  }

  restore() {
    this.#state = 'open';
    for (const socket of this.#sockets) socket.resume();
  }

  stop() {
    this.cut();
    this.server.close();
  }
}
