// Asks every supervisor for its metrics at once.
import { createInbox, type NatsConnection } from 'nats';
import { subjects } from '../protocol/subjects.js';
import { Notifier } from '../system/timers.js';

/** Nobody knows how many there are, so the answers are awaited for this long. */
const GATHER_MS = 250;

export function serveMetrics(connection: NatsConnection, snapshot: () => Promise<object>): void {
  connection.subscribe(subjects.metrics, {
    // An answer that can't be made is missing from one scrape.
    callback: (error, request) =>
      error ??
      snapshot()
        .then((value) => request.respond(JSON.stringify(value)))
        .catch(() => {}),
  });
}

export async function gatherMetrics<Snapshot>(connection: NatsConnection): Promise<Snapshot[]> {
  const snapshots: Snapshot[] = [];
  const reply = createInbox();
  const subscription = connection.subscribe(reply, {
    callback: (error, answer) => error ?? (answer.data.length > 0 && snapshots.push(answer.json())),
  });
  connection.publish(subjects.metrics, undefined, { reply });
  await new Notifier().wait(GATHER_MS);
  subscription.unsubscribe();
  return snapshots;
}
