// The chaos test's cluster: three NATS servers, three nodes and two gateways, with links that can be cut.
import { freePort } from '../../../src/local/private-nats.js';
import { Fleet, QUICK } from '../../support/fleet.js';
import { Gateway, makeToken } from '../../support/gateway.js';
import { agentsSetting } from '../../support/scripted.js';
import { mountDisk } from '../../support/small-disk.js';
import { Stack } from '../../support/stack.js';
import { TcpProxy } from '../../support/tcp-proxy.js';

const SETTINGS = {
  ...QUICK,
  AGENTS: agentsSetting(),
  NATS_REPLICAS: 3,
  SUPERVISOR_SHARD_TIMEOUT: '4s',
  SUPERVISOR_CLOSE_GRACE: '500ms',
};

export class Cluster {
  #fleet = new Fleet();
  #closers = [];
  nodes = [];
  gateways = [];

  async start() {
    const fleet = this.#fleet;
    // A node that learned the servers' real addresses would bypass its proxy.
    await fleet.startServers({ cluster: true, advertise: false });
    ({ servers: this.servers, scratch: this.scratch } = fleet);
    for (const name of ['a', 'b', 'c']) await this.#addNode(name);
    const [first] = this.nodes;
    const patient = { retryForMs: Infinity };
    this.client = await first.connect({ nats: fleet.url, ...patient });
    const token = await makeToken(this);
    for (const name of ['x', 'y']) await this.#addGateway(name);
    const fronts = this.gateways.map(({ link }) => {
      const url = link[0].url.replace('nats:', 'http:');
      return first.connect({ nats: undefined, url, token, ...patient });
    });
    this.clients = [this.client, ...(await Promise.all(fronts))];
    return this;
  }

  /** Waits for recovery after a fault is undone. Throws if a non-fatal fault killed the service. */
  async recovered(target) {
    const { exitCode, signalCode } = target.supervisor ?? target.child;
    if (exitCode !== null || signalCode)
      throw new Error(`the service died: ${target.log.slice(-2000)}`);
    if (!this.servers.includes(target)) return;
    // Otherwise the next fault could leave two of the three servers down.
    await target.caughtUp();
    await this.#fleet.leaders();
  }

  async #linkTo(ports) {
    const link = await Promise.all(ports.map((port) => new TcpProxy().start(port)));
    this.#closers.push(() => link.forEach((proxy) => proxy.stop()));
    return link;
  }

  async #addNode(name) {
    const link = await this.#linkTo(this.servers.map(({ port }) => port));
    const nats = { url: link.map(({ url }) => url).join(',') };
    const node = new Stack({ nats, homeName: 'disk/state', settings: { ...SETTINGS, NODE: name } });
    const disk = node.scratch.path('disk');
    this.nodes.push(Object.assign(node, { name, link, disk, unmount: mountDisk(disk, '64m') }));
    await node.startSupervisor();
  }

  async #addGateway(name) {
    const port = await freePort();
    const gateway = new Gateway();
    const place = { scratch: this.nodes[0].scratch, nats: { url: this.#fleet.url } };
    const begin = () => gateway.start(place, { HOLDFAST_GATEWAY_PORT: String(port) });
    this.gateways.push(Object.assign(gateway, { name, begin, link: await this.#linkTo([port]) }));
    await begin();
  }

  async stop() {
    await Promise.all(this.gateways.map((gateway) => gateway.kill()));
    await Promise.all(this.nodes.map((node) => node.stop(node.unmount)));
    for (const close of this.#closers) close();
    await this.#fleet.stop();
  }
}
