// Reads the stored content of an item: a tool call's input, output, diff or plan, or a long prompt.
import type { Preview } from '../protocol/agent.js';
import type { Params } from '../protocol/methods.js';
import type { ProviderCalls, RequestOptions } from './calls.js';
import { ignoreNotFound } from './errors.js';

type ItemPart = Pick<Params<'agent.toolResult'>, 'sessionId' | 'itemId' | 'part'>;

export type Fields = Record<string, unknown>;

/** Reads the whole part, unless `offset` or `length` limits it. */
export async function readItem(
  { call }: ProviderCalls,
  item: ItemPart,
  options: RequestOptions & { offset?: number; length?: number },
): Promise<Uint8Array<ArrayBuffer>> {
  const pieces: Uint8Array[] = [];
  let { offset = 0 } = options;
  for (let end = offset + (options.length ?? Number.MAX_SAFE_INTEGER - offset); offset < end;) {
    const { data, range, byteLength } = await call(
      'agent.toolResult',
      { ...item, offset, maxBytes: end - offset },
      options,
    );
    pieces.push(data);
    [offset, end] = [range.end, Math.min(end, byteLength)];
  }
  const bytes = new Uint8Array(pieces.reduce((sum, { length }) => sum + length, 0));
  let filled = 0;
  for (const piece of pieces) {
    bytes.set(piece, filled);
    filled += piece.length;
  }
  return bytes;
}

/** Returns undefined if the item is empty or has been evicted. */
export async function readItemText(
  calls: ProviderCalls,
  item: ItemPart,
  options: RequestOptions & { length?: number },
): Promise<string | undefined> {
  const bytes = await readItem(calls, item, options).catch(ignoreNotFound);
  return bytes?.length ? new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes) : undefined;
}

/** Parses a tool's arguments. Returns undefined if their JSON was truncated. */
export function parseInput(json: string): Fields | undefined {
  try {
    const input: unknown = JSON.parse(json);
    const isObject = typeof input === 'object' && input !== null && !Array.isArray(input);
    return isObject ? { ...input } : { input };
  } catch {
    // A preview is cut at a byte limit, so invalid JSON is expected.
    return undefined;
  }
}

export function previewOf(text: string): Preview {
  return { text, truncated: false, byteLength: new TextEncoder().encode(text).length };
}

export interface ToolDetails {
  /** Includes an edit's diff as `patch`, which the front end renders. */
  input: Fields | null;
  output: string | null;
  truncated: boolean;
}

export async function toolDetails(
  { call }: ProviderCalls,
  sessionId: string,
  itemId: string,
  options: RequestOptions,
): Promise<ToolDetails> {
  // The front end asks about every row, including rows with nothing stored.
  const found = await call('agent.toolDetails', { sessionId, itemId }, options).catch(
    ignoreNotFound,
  );
  if (!found) return { input: null, output: null, truncated: false };
  const { input, output, diff, plan = '', truncated } = found;
  const parsed = input ? (parseInput(input) ?? { input }) : null;
  const patch = truncated ? `${diff}\n[This diff may be cut]` : diff;
  return { input: diff ? { patch, ...parsed } : parsed, output: output || plan, truncated };
}
