// Carries metrics over NATS: each supervisor serves its own, and a gateway gathers them all.
import { createInbox, type NatsConnection } from 'nats';
import { subjects } from '../protocol/subjects.js';
import { Notifier } from '../system/timers.js';

/** The number of supervisors is unknown, so replies are collected for this long. */
const GATHER_MS = 250;

export function serveMetrics(connection: NatsConnection, snapshot: () => Promise<object>): void {
  connection.subscribe(subjects.metrics, {
    // If the snapshot or the reply fails, this node is only missing from one scrape.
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
    callback: (error, message) =>
      error ?? (message.data.length > 0 && snapshots.push(message.json())),
  });
  connection.publish(subjects.metrics, undefined, { reply });
  await new Notifier().wait(GATHER_MS);
  subscription.unsubscribe();
  return snapshots;
}
