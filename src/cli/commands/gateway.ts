// `holdfast gateway`: one gateway, in the foreground.
import type { CliCommand } from './shared/command.js';
import type { ServiceOptions } from './shared/context.js';
import { runService } from './shared/run-service.js';

export const gateway: CliCommand<ServiceOptions> = {
  usage: 'gateway',
  summary: 'run one gateway, in the foreground',
  details:
    'It serves HTTP, WebSocket and MCP to those with a token. It keeps nothing, so any number can run.',
  examples: [
    'holdfast gateway --nats nats://127.0.0.1:4222 --host 0.0.0.0 --cert cert.pem --key key.pem',
  ],
  configure(command) {
    command
      .option('--host <address>', 'listen here (default: 127.0.0.1)')
      .option('--port <n>', 'on this port (default: 7433, or a free one)')
      .option('--cert <file>', 'its TLS certificate')
      .option('--key <file>', "that certificate's key");
  },
  run: (context, _, options) =>
    runService(
      context,
      'gateway',
      options,
      async () => (await import('../../gateway/gateway.js')).runGateway,
    ),
};
