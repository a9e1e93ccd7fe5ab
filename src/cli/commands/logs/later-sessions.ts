// Finds the terminals with some labels that start while `logs -f` runs.
import type { Client } from '../../../client/client.js';
import { hasLabels, listAll, type Labels } from '../common/select-sessions.js';

/** Yields each terminal that is not among `known` once, in batches, and never ends. */
export async function* laterSessions(
  client: Client,
  labels: Labels,
  known: Iterable<string>,
): AsyncGenerator<{ sessionId: string }[], void> {
  const seen = new Set(known);
  const unseen = (sessions: { sessionId: string }[]): { sessionId: string }[] =>
    sessions.filter(({ sessionId }) => !seen.has(sessionId) && seen.add(sessionId));
  const list = async (): Promise<{ sessionId: string }[]> =>
    unseen((await listAll(client, { labels, kind: 'terminal' })).sessions);
  const types = ['created'];
  const { position } = await client.call('session.feed', { position: 'now', types });
  // The list is taken after the position, so that no session starts unnoticed between the two.
  yield await list();
  for await (const { events, gap } of client.feed({ position, types })) {
    if (gap) yield await list();
    yield unseen(
      events.filter(
        ({ type, data }) =>
          type === 'created' && data.kind === 'terminal' && hasLabels(data, labels),
      ),
    );
  }
}
