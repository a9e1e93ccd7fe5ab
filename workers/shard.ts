// A shard's thread. Its one piscina task lasts until the shard is stopped or dies.
import { openReconnectingConnection, type NatsConnection } from '../src/bus/connection.js';
import { syncNow } from '../src/store/append-file.js';
import { useStoredClock } from '../src/store/clock-file.js';
import { Layout } from '../src/store/layout.js';
import type { ShardTask } from '../src/supervisor/shard/shard-contract.js';
import { HEARTBEAT_MS, ShardVitals } from '../src/supervisor/shard/shard-vitals.js';
import { Shard } from '../src/supervisor/shard/shard.js';

export default async function runShard(task: ShardTask): Promise<void> {
  useStoredClock(new Layout(task.settings.home));
  const vitals = new ShardVitals(task.vitals);
  vitals.beat();
  setInterval(() => vitals.beat(), HEARTBEAT_MS);
  const open = (use: string): Promise<NatsConnection> =>
    openReconnectingConnection(task.natsUrl, `holdfast ${task.node} shard ${task.index} ${use}`, {
      waitForServer: true,
      login: task.settings,
    });
  const [commands, bulk, output, copies] = await Promise.all([
    open('commands'),
    open('bulk'),
    open('output'),
    open('copies'),
  ]);
  await new Promise<void>((stop, fail) => {
    new Shard(task, { commands, bulk, output, copies }, vitals, stop).recover().catch(fail);
  });
  await syncNow();
}
