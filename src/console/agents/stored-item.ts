// Reads the stored content of a prompt, tool call or attachment. Events carry only a preview.
import type { Client, Params } from 'holdfast/browser';
import { useEffect, useState } from 'react';
import { messageOf } from '../state/errors.js';
import { useApp, type Query } from '../state/hooks.js';

/** Identifies one part of a stored item. */
export type ItemRef = Required<Pick<Params<'agent.toolResult'>, 'sessionId' | 'itemId' | 'part'>>;

export interface ItemBytes {
  bytes: Uint8Array<ArrayBuffer>;
  /** The size of the whole item, which may be more than `bytes` holds. */
  byteLength: number;
}

/** Stops after the read that reaches `minBytes`. */
export async function readItem(
  client: Client,
  itemRef: ItemRef,
  minBytes: number,
  signal?: AbortSignal,
): Promise<ItemBytes> {
  const reads: Uint8Array<ArrayBuffer>[] = [];
  for (let offset = 0; ;) {
    // Despite its name, `agent.toolResult` also reads prompts and attachments.
    const { data, range, byteLength } = await client.call(
      'agent.toolResult',
      { ...itemRef, offset },
      { signal },
    );
    reads.push(new Uint8Array(data));
    offset = range.end;
    if (data.length === 0 || offset >= Math.min(minBytes, byteLength))
      return { bytes: new Uint8Array(await new Blob(reads).arrayBuffer()), byteLength };
  }
}

/** Makes one read by default. Reads nothing if `itemRef` is undefined. */
export function useItem(itemRef: ItemRef | undefined, minBytes = 0): Query<ItemBytes> {
  const { client } = useApp();
  const [attempt, setAttempt] = useState(0);
  const [outcome, setOutcome] = useState<{ key?: string; data?: ItemBytes; error?: string }>({});
  // Callers pass a new object on every render, so the effect depends on its JSON, and parses that.
  const key = JSON.stringify(itemRef);
  useEffect(() => {
    if (key === undefined) return;
    const controller = new AbortController();
    readItem(client, JSON.parse(key), minBytes, controller.signal).then(
      (data) => setOutcome({ key, data }),
      (error: unknown) => {
        if (!controller.signal.aborted) setOutcome({ key, error: messageOf(error) });
      },
    );
    return () => controller.abort();
  }, [client, key, minBytes, attempt]);
  // The outcome of reading a previous item must not be shown for this one.
  const current = outcome.key === key ? outcome : {};
  return { ...current, reload: () => setAttempt(attempt + 1) };
}
