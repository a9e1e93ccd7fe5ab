// `holdfast supervisor`: runs one supervisor in the foreground.
import { collectPairs } from '../options/option-values.js';
import type { CliCommand } from './common/command.js';
import type { ServiceOptions } from './common/context.js';
import { runService } from './common/run-service.js';

export const supervisor: CliCommand<ServiceOptions> = {
  usage: 'supervisor',
  summary: 'run a supervisor in the foreground',
  details:
    'Needs a NATS server with JetStream: pass --nats, or run "holdfast up --only nats". Sessions keep running when the supervisor stops.',
  examples: ['holdfast supervisor --nats nats://127.0.0.1:4222 --node build-1 --label zone=a'],
  configure(command) {
    command
      .option('--node <name>', 'name of this node')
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
