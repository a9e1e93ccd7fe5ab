// The MCP server that a hosted agent starts, for Holdfast's own tools. It runs beside the agent, in its
// sandbox if it has one, and is trusted with nothing: the supervisor judges each call.
import { createClient } from '../src/client/client.js';
import { Requester, requesterOptions } from '../src/client/requester.js';
import { SocketTransport } from '../src/client/socket-transport.js';
import { serveStdio } from '../src/mcp/server.js';

const [socket = '', project = '', owner = '', suffix = '', version = ''] = process.argv.slice(2);
const transport = new SocketTransport(socket);
const requester = new Requester(transport, {
  open: async () => transport,
  ...requesterOptions({}),
});

await serveStdio({
  connect: async () => createClient(requester, owner),
  project,
  hosted: { suffix, version },
  startParams: (cwd) => ({ cwd }),
});
process.exit();
