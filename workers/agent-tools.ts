// The MCP server through which a hosted agent uses Holdfast's own tools. The agent starts it,
// inside the agent's sandbox if there is one. It is untrusted: the supervisor authorizes each call.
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
