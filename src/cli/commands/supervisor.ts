// `holdfast supervisor`: one supervisor, in the foreground.
import type { CliCommand } from './shared/command.js';
import type { ServiceOptions } from './shared/context.js';
import { collectPairs } from '../options/option-values.js';
import { runService } from './shared/run-service.js';

export const supervisor: CliCommand<ServiceOptions> = {
  usage: 'supervisor',
  summary: 'run one supervisor, in the foreground',
  details:
    'It needs a NATS server with JetStream: --nats, or the one of "up --only nats". When it stops, its sessions go on.',
  examples: ['holdfast supervisor --nats nats://127.0.0.1:4222 --node build-1 --label zone=a'],
  configure(command) {
    command
      .option('--node <name>', "this node's name")
      .option('--label <key=value>', 'add a label to this node (repeatable)', collectPairs);
  },
  run: (context, _, options) =>
    runService(
      context,
      'supervisor',
      options,
      async () => (await import('../../supervisor/run-supervisor.js')).runSupervisor,
    ),
};
