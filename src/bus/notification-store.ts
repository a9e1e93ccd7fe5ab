// The queues and positions of the `notify` entries, in JetStream. Nodes of different versions share
// these records, so keep the field names.
import type { InboxKind } from '../protocol/inbox-kinds.js';
import { hasCode, STREAM_NOT_FOUND, type JetStream } from './jetstream.js';
import { NOTIFICATIONS } from './streams.js';

/** A notification gets its first attempt from `new`. One that the receiver refused goes to `retry`. */
export const QUEUES = ['new', 'retry'] as const;
export type Queue = (typeof QUEUES)[number];

export interface DeliveryState {
  /** The run of the supervisor that delivers the entry. */
  holder: { node: string; instance: string };
  /** When the entry was first loaded. What happened earlier is not sent. */
  since: number;
  /** The sequence in the bucket through which each queue is done. */
  positions: Record<Queue, number>;
  /** The last address that a gateway gave, for links while no gateway responds. */
  gatewayUrl?: string;
}

/** What a notification says, before it takes a receiver's form. */
export interface Notification {
  id: string;
  kind: InboxKind | 'test';
  at: number;
  owner: string;
  node: string;
  summary: string;
  itemId?: string;
  actionId?: string;
  exitCode?: number;
  session?: { sessionId: string; kind: string; name?: string; labels: Record<string, string> };
  /** Text that came from programs or prompts. Stored only for an entry with `details`. */
  details?: { title?: string; text?: string };
  /** What the buttons' tokens are derived from. Stored only for an entry with `buttons`. */
  answer?: { secret: string; optionIds: string[]; inputRevision: number; expiresAt: number };
}

/** A record without a notification marks an item that the entry did not choose. */
export interface QueueRecord {
  notification?: Notification;
  /** How many times the receiver has said that this message is invalid. */
  rejections?: number;
}

export class NotificationStore {
  constructor(private readonly jetStream: JetStream) {}

  getState(entryId: string): Promise<{ value?: DeliveryState; revision: number }> {
    return this.jetStream.get(NOTIFICATIONS, `state.${entryId}`);
  }

  /** A compare-and-set. Returns the new revision, or 0 if the state is no longer at `revision`. */
  putState(entryId: string, state: DeliveryState, revision: number): Promise<number> {
    return this.jetStream.put(NOTIFICATIONS, `state.${entryId}`, state, revision);
  }

  /** Does nothing if the entry already has a record with this id. */
  async add(entryId: string, id: string, record: QueueRecord): Promise<void> {
    await this.jetStream.put(NOTIFICATIONS, `new.${entryId}.${id}`, record, 0);
  }

  /** Puts the record at the back of the `retry` queue, and removes it from any earlier place there. */
  async requeue(entryId: string, id: string, record: QueueRecord): Promise<void> {
    await this.jetStream.put(NOTIFICATIONS, `retry.${entryId}.${id}`, record);
  }

  /** The queue's first record after the sequence `after`. */
  async next(
    entryId: string,
    queue: Queue,
    after: number,
  ): Promise<(QueueRecord & { seq: number }) | undefined> {
    const filter = `$KV.${NOTIFICATIONS}.${queue}.${entryId}.*`;
    const stored = await this.jetStream.next(`KV_${NOTIFICATIONS}`, filter, after + 1);
    // A delete by the NATS tools leaves an empty message.
    return stored && { ...(stored.data.length > 0 && stored.json<QueueRecord>()), seq: stored.seq };
  }

  async find(entryId: string, id: string): Promise<Notification | undefined> {
    try {
      const { value } = await this.jetStream.get<QueueRecord>(
        NOTIFICATIONS,
        `new.${entryId}.${id}`,
      );
      return value?.notification;
    } catch (error) {
      if (hasCode(error, STREAM_NOT_FOUND)) return undefined;
      throw error;
    }
  }
}
