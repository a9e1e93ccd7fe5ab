// Runs one command for each item, spread over the nodes, and prints each result as it comes.
// The command has its item in $ITEM. With the same RUN, a second try picks up the first one's sessions.
//
//   RUN=nightly node examples/fan-out.js 'make test-$ITEM' unit api browser
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'holdfast';

const [command, ...items] = process.argv.slice(2);
if (items.length === 0) {
  console.error('Give a command, and the items to run it for.');
  process.exit(2);
}
const run = process.env.RUN ?? randomUUID();
const holdfast = await connect();

/** Holdfast picks the least loaded node. If all are full, this waits for room. */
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

/** The wait outlasts a node's silence. Only a session that is lost for good is run again. */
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
