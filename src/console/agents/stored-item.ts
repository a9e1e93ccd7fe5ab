// Reads what a node stores of a prompt, a tool call or an attachment, of which events have only the start.
import type { Client, Params } from 'holdfast/browser';
import { useEffect, useState } from 'react';
import { messageOf } from '../state/errors.js';
import { useApp, type Query } from '../state/hooks.js';

export type ItemName = Required<Pick<Params<'agent.toolResult'>, 'sessionId' | 'itemId' | 'part'>>;

export interface ItemBytes {
  bytes: Uint8Array<ArrayBuffer>;
  /** Of the whole item. */
  byteLength: number;
}

/** It stops after the read that reaches `enough` bytes. */
export async function readItem(
  client: Client,
  name: ItemName,
  enough: number,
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
    if (data.length === 0 || offset >= Math.min(enough, byteLength))
      return { bytes: new Uint8Array(await new Blob(reads).arrayBuffer()), byteLength };
  }
}

/** By default it makes one read. Without a name it reads nothing. */
export function useItem(name: ItemName | undefined, enough = 0): Query<ItemBytes> {
  const { client } = useApp();
  const [attempt, setAttempt] = useState(0);
  const [outcome, setOutcome] = useState<{ key?: string; data?: ItemBytes; error?: string }>({});
  const key = JSON.stringify(name);
  useEffect(() => {
    if (key === undefined) return;
    const ending = new AbortController();
    readItem(client, JSON.parse(key), enough, ending.signal).then(
      (data) => setOutcome({ key, data }),
      (error: unknown) => ending.signal.aborted || setOutcome({ key, error: messageOf(error) }),
    );
    return () => ending.abort();
  }, [client, key, enough, attempt]);
  return { ...(outcome.key === key && outcome), reload: () => setAttempt(attempt + 1) };
}
