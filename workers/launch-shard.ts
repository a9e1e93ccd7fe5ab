// The file that piscina loads into a shard's thread. It runs `shard.ts` from its precompiled script.
import type { ShardTask } from '../src/supervisor/shard/shard-contract.js';
import { shippedFile } from '../src/system/installation.js';
import { runPrecompiled } from '../src/system/precompiled-script.js';
import type * as shardModule from './shard.js';

// Loading starts with the thread, while the supervisor is still connecting.
const loaded = runPrecompiled<{ shard(): Promise<typeof shardModule> }>(
  shippedFile('shard.cjs'),
).shard();

export default async function launchShard(task: ShardTask): Promise<void> {
  return (await loaded).default(task);
}
