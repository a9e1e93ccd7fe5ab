// Handles `session.feed`: reads the events of all of an owner's sessions from JetStream.
import type { Responder } from '../../bus/commands.js';
import { readFeed } from '../../bus/event-feed.js';
import type { JetStream } from '../../bus/jetstream.js';
import type { SessionRegistry } from '../../bus/session-registry.js';
import type { Parsed, Result } from '../../protocol/methods.js';
import type { SessionEvent } from '../../protocol/session.js';
import { hasLabels, type SessionIndex } from '../index/session-index.js';
import type { AbortableCalls } from '../routing/abortable-calls.js';

interface FeedHandlerDeps {
  index: Pick<SessionIndex, 'find'>;
  jetStream: JetStream;
  sessionRegistry: Pick<SessionRegistry, 'get'>;
  abortableCalls: Pick<AbortableCalls, 'run'>;
}

export class FeedHandler {
  constructor(private readonly deps: FeedHandlerDeps) {}

  async read(
    owner: string,
    { position, labels, types, limit, waitMs, requestId }: Parsed<'session.feed'>,
    responder: Responder,
  ): Promise<Result<'session.feed'>> {
    const { index, jetStream, sessionRegistry, abortableCalls } = this.deps;
    const accept = async ({ sessionId }: SessionEvent): Promise<boolean> => {
      if (!labels) return true;
      const session =
        index.find(owner, sessionId) ?? (await sessionRegistry.get(owner, sessionId)).value;
      return session !== undefined && hasLabels(session.labels, labels);
    };
    const page = await abortableCalls.run(owner, requestId, undefined, (signal) =>
      readFeed(jetStream, owner, { position, types, limit, waitMs, accept, signal }),
    );
    return responder.fit(limit, (size) => {
      const entries = page.entries.slice(0, size);
      const lastIfTruncated = size < page.entries.length ? entries.at(-1) : undefined;
      return {
        events: entries.map((entry) => entry.event),
        positions: entries.map((entry) => entry.position),
        position: lastIfTruncated?.position ?? page.position,
        gap: page.gap || undefined,
      };
    });
  }
}
