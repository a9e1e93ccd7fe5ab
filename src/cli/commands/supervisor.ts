import type { SupervisorMessage } from '../../local/run-services.js';
import { messageOf } from '../../protocol/errors.js';
import { UsageError, type CliCommand } from '../command.js';
import { pair } from '../option-values.js';
import { stopSignal } from '../stop-signal.js';

/** There is a channel only when `up` started this process, and `up` may have been killed since. */
function tellUp(message: SupervisorMessage): Promise<unknown> {
  return new Promise((resolve) => process.send?.(message, resolve) ?? resolve(undefined));
}

export const supervisor: CliCommand<{ node?: string; label?: Record<string, string> }> = {
  usage: 'supervisor',
  summary: 'run one supervisor, in the foreground',
  details:
    'It needs a NATS server with JetStream: --nats, or the one of "up --only nats". When it stops, its sessions go on.',
  examples: ['holdfast supervisor --nats nats://127.0.0.1:4222 --node build-1 --label zone=a'],
  configure(command) {
    command
      .option('--node <name>', "this node's name")
      .option('--label <key=value>', 'add a label to this node (repeatable)', pair);
  },
  async run(context, _, options) {
    const signal = stopSignal();
    process.title = 'holdfast supervisor';
    try {
      const settings = await context.settings(options);
      const natsUrl = settings['nats.url'] ?? (await context.local()).status().natsUrl;
      if (!natsUrl)
        throw new UsageError('Give --nats URL, or use "holdfast up", which brings its own NATS.');
      const { runSupervisor } = await import('../../supervisor/supervisor.js');
      await runSupervisor(settings, natsUrl, signal, () => void tellUp({ ready: true }));
    } catch (error) {
      await tellUp({ error: messageOf(error) });
      throw error;
    }
  },
};
