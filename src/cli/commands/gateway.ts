// `holdfast gateway`: runs one gateway in the foreground.
import type { CliCommand } from './common/command.js';
import type { ServiceOptions } from './common/context.js';
import { runService } from './common/run-service.js';

export const gateway: CliCommand<ServiceOptions> = {
  usage: 'gateway',
  summary: 'run a gateway in the foreground',
  details:
    'Serves HTTP, WebSocket and MCP to clients with a token. Gateways are stateless, so you can run any number.',
  examples: [
    'holdfast gateway --nats nats://127.0.0.1:4222 --host 0.0.0.0 --cert cert.pem --key key.pem',
  ],
  configure(command) {
    command
      .option('--host <address>', 'address to listen on (default: 127.0.0.1)')
      .option('--port <n>', 'port to listen on (default: 7433, or any free port)')
      .option('--cert <file>', 'TLS certificate file')
      .option('--key <file>', 'TLS private key file');
  },
  run: (context, _, options) =>
    runService(
      context,
      'gateway',
      options,
      async () => (await import('../../gateway/gateway.js')).runGateway,
    ),
};
