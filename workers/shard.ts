// The entry point of a shard's thread. Its single piscina task runs until the shard is stopped or
// dies.
import { openReconnectingConnection, type NatsConnection } from '../src/bus/connection.js';
import { syncNow } from '../src/store/append-file.js';
import { useStoredClock } from '../src/store/clock-file.js';
import { Layout } from '../src/store/layout.js';
import type { ShardTask } from '../src/supervisor/shard/shard-contract.js';
import { HEARTBEAT_MS, ShardVitals } from '../src/supervisor/shard/shard-vitals.js';
import { startShard } from '../src/supervisor/shard/shard.js';

export default async function runShard(task: ShardTask): Promise<void> {
  useStoredClock(new Layout(task.settings.home));
  const vitals = new ShardVitals(task.vitals);
  vitals.beat();
  setInterval(() => vitals.beat(), HEARTBEAT_MS);
  const open = (purpose: string): Promise<NatsConnection> => {
    const name = `holdfast ${task.node} shard ${task.index} ${purpose}`;
    return openReconnectingConnection(task.natsUrl, name, {
      waitForServer: true,
      login: task.settings,
    });
  };
  const [commands, bulk, output, jetStream] = await Promise.all([
    open('commands'),
    open('bulk'),
    open('output'),
    open('jetstream'),
  ]);
  await new Promise<void>((stop, fail) => {
    startShard(task, { commands, bulk, output, jetStream }, vitals, stop).catch(fail);
  });
  await syncNow();
}
