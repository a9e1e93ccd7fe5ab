// Runs a command once per item, spread across the nodes, and prints each result as it arrives.
// The command gets its item in $ITEM. RUN seeds the idempotency keys, so running this again with
// the same RUN reuses the earlier sessions instead of starting new ones.
//
//   RUN=nightly node examples/fan-out.js 'make test-$ITEM' unit api browser
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'holdfast';

const [command, ...items] = process.argv.slice(2);
if (items.length === 0) {
  console.error('Usage: fan-out.js COMMAND ITEM...');
  process.exit(2);
}
const run = process.env.RUN ?? randomUUID();
const holdfast = await connect();

/** Holdfast picks the least loaded node. If every node is full, this retries until one has room. */
async function start(item, idempotencyKey) {
  for (; ; await sleep(500)) {
    try {
      const params = { command, env: { ITEM: item }, title: item, labels: { run }, pty: false };
      return await holdfast.start({ ...params, idempotencyKey });
    } catch (error) {
      if (error.code !== 'capacity_exceeded') throw error;
    }
  }
}

/** The wait continues while a node is unreachable, so only a lost session is run again. */
async function runItem(item, index) {
  for (let attempt = 1; ; attempt++) {
    const session = await start(item, `${run} ${index} ${attempt}`);
    const outcome = await session.wait({ kind: 'exit' }, { timeoutMs: Infinity });
    if (outcome.kind === 'lost' && attempt < 3) continue;
    const { text } = await session.read({ tailLines: 1 });
    const status = outcome.exitCode ?? outcome.signal ?? outcome.kind;
    console.log(`${item} on ${session.facts.node}: ${status}: ${text.trim()}`);
    return status === 0;
  }
}

const passed = (await Promise.all(items.map(runItem))).filter(Boolean).length;
console.log(`${passed} of ${items.length} passed.`);
process.exitCode = passed === items.length ? 0 : 1;
await holdfast.close();
