// Drives Holdfast with nothing but a NATS client and JSON. It starts a shell on any node, runs a
// command that asks a question, answers the question, and prints the session's events as they arrive.
//
//   node examples/nats-agent.js "$(holdfast status --nats-url)" [OWNER]
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'nats';

const [address, owner = 'me'] = process.argv.slice(2);
if (!URL.canParse(address)) {
  console.error('Usage: nats-agent.js nats://USER:PASSWORD@HOST:PORT [OWNER]');
  process.exit(2);
}
const url = new URL(address);
const nats = await connect({
  servers: url.host,
  ...(url.username && { user: url.username, pass: decodeURIComponent(url.password) }),
  // A per-owner NATS user can receive replies only under this prefix.
  inboxPrefix: `holdfast.inbox.${owner}`,
});

const WAIT_MS = 5000;
const RETRY_FOR_MS = 60_000;

/** A request that gets no reply may still have taken effect, so all attempts share one key. */
async function call(method, params) {
  const body = JSON.stringify({ ...params, idempotencyKey: randomUUID() });
  for (const giveUpAt = Date.now() + RETRY_FOR_MS; ; await sleep(250)) {
    const reply = await nats
      .request(`holdfast.cmd.${owner}.any.${method}`, body, { timeout: 2 * WAIT_MS })
      .then(
        (message) => message.json(),
        (error) => ({ error: { message: `no reply (${error.message})`, retryable: true } }),
      );
    if (reply.ok) return reply.result;
    if (!reply.error.retryable || Date.now() > giveUpAt)
      throw new Error(`${method}: ${reply.error.message}`);
  }
}

/** Waits until the command finishes or needs input. A timeout leaves it running, so ask again. */
async function follow(result) {
  const { commandId, session } = result;
  while (result.outcome?.kind === 'timeout')
    result = await call('terminal.exec', {
      sessionId: session.sessionId,
      commandId,
      timeoutMs: WAIT_MS,
    });
  return result;
}

const { session } = await call('terminal.start', { shell: 'bash', profile: 'clean' });
const { sessionId } = session;
console.log(`A shell runs on ${session.node}.`);

let lastSeq = 0;
const events = nats.subscribe(`holdfast.evt.${owner}.${sessionId}.>`, {
  callback(error, message) {
    const event = error ? undefined : message.json();
    // Events are delivered at least once, so skip duplicates.
    if (!event || event.seq <= lastSeq) return;
    lastSeq = event.seq;
    console.log(`  event ${event.seq}: ${event.type}`);
  },
});

const command = 'read -p "Which branch? " branch && echo "Building $branch"';
let result = await follow(await call('terminal.exec', { sessionId, command, timeoutMs: WAIT_MS }));
if (result.status === 'needs_input') {
  console.log(`It asks: ${result.output.trim()}`);
  await call('terminal.write', { sessionId, text: 'main', enter: true });
  const { commandId } = result;
  result = await follow(await call('terminal.exec', { sessionId, commandId, timeoutMs: WAIT_MS }));
}
console.log(`It ended with ${result.exitCode}: ${result.output.trim().split('\n').at(-1)}`);

await call('session.close', { sessionId });
await events.drain();
await nats.close();
