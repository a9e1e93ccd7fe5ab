// Reads the stored content of a prompt, tool call or attachment. Events carry only a preview.
import type { Client, Params } from 'holdfast/browser';
import { useEffect, useState } from 'react';
import { messageOf } from '../state/errors.js';
import { useApp, type Query } from '../state/hooks.js';

export type ItemName = Required<Pick<Params<'agent.toolResult'>, 'sessionId' | 'itemId' | 'part'>>;

export interface ItemBytes {
  bytes: Uint8Array<ArrayBuffer>;
  /** The size of the whole item, which may be more than `bytes` holds. */
  byteLength: number;
}

/** Stops after the read that reaches `minBytes`. */
export async function readItem(
  client: Client,
  name: ItemName,
  minBytes: number,
  signal?: AbortSignal,
): Promise<ItemBytes> {
  const reads: Uint8Array<ArrayBuffer>[] = [];
  for (let offset = 0; ;) {
    const { data, range, byteLength } = await client.call(
      'agent.toolResult',
      { ...name, offset },
      { signal },
    );
    reads.push(new Uint8Array(data));
    offset = range.end;
    if (data.length === 0 || offset >= Math.min(minBytes, byteLength))
      return { bytes: new Uint8Array(await new Blob(reads).arrayBuffer()), byteLength };
  }
}

/** Makes one read by default. Reads nothing if `name` is undefined. */
export function useItem(name: ItemName | undefined, minBytes = 0): Query<ItemBytes> {
  const { client } = useApp();
  const [attempt, setAttempt] = useState(0);
  const [outcome, setOutcome] = useState<{ key?: string; data?: ItemBytes; error?: string }>({});
  const key = JSON.stringify(name);
  useEffect(() => {
    if (key === undefined) return;
    const controller = new AbortController();
    readItem(client, JSON.parse(key), minBytes, controller.signal).then(
      (data) => setOutcome({ key, data }),
      (error: unknown) => controller.signal.aborted || setOutcome({ key, error: messageOf(error) }),
    );
    return () => controller.abort();
  }, [client, key, minBytes, attempt]);
  return { ...(outcome.key === key && outcome), reload: () => setAttempt(attempt + 1) };
}
