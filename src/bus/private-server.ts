// Verifies that a connection leads to Holdfast's private NATS server, before anything is sent on
// it.
//
// Any local user can listen on the server's port while it is down. But the server opens its
// listener only once, and two processes cannot share an address. So if the server holds the port
// both before and after the dial, it accepted the connection. TLS is not an option: once a server
// offers it, the plain `nats` client insists on a trusted certificate.
import type { ConnectionOptions, NatsConnection } from 'nats';
import { NatsConnectionImpl, setTransportFactory } from 'nats/lib/src/nats-base-client.js';
import { nodeResolveHost, NodeTransport } from 'nats/lib/src/node_transport.js';
import { Layout } from '../store/layout.js';
import { readIfPresent } from '../system/files.js';
import { listensOn } from '../system/listening-socket.js';
import { isAlive, type ProcessIdentity } from '../system/process-identity.js';

export interface VerifiedOptions extends ConnectionOptions {
  /** The state directory whose private server this must be. */
  privateHome?: string;
}

function recordedServer(home: string): ProcessIdentity | undefined {
  return JSON.parse(readIfPresent(new Layout(home).services)?.toString() || '{}').processes?.nats;
}

async function requireServer(server: ProcessIdentity | undefined, port: number): Promise<void> {
  if (!server || !(await listensOn(server.pid, port)) || !isAlive(server))
    throw new Error("Holdfast's own server is not listening there");
}

class VerifyingTransport extends NodeTransport {
  override async dial(address: {
    hostname: string;
    port: number;
  }): ReturnType<NodeTransport['dial']> {
    const { privateHome }: VerifiedOptions = this.options;
    if (privateHome === undefined) return super.dial(address);
    const server = recordedServer(privateHome);
    await requireServer(server, address.port);
    // If this throws, the transport destroys the socket that it holds.
    this.socket = await super.dial(address);
    // The server's greeting stays buffered during the check. An error destroys the socket, which is
    // checked below.
    this.socket.on('error', () => {});
    await requireServer(server, address.port);
    if (this.socket.destroyed) throw new Error('the connection was closed');
    return this.socket;
  }
}

/** The NATS client's `connect`, with a transport that also verifies each reconnect. */
export function connectVerified(options: VerifiedOptions): Promise<NatsConnection> {
  setTransportFactory({ factory: () => new VerifyingTransport(), dnsResolveFn: nodeResolveHost });
  return NatsConnectionImpl.connect(options);
}
