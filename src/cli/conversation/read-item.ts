// Reads the full stored content of a tool call or a prompt. Events carry only a preview.
import type { AgentHandle } from '../../client/agent-handle.js';
import { errorText } from '../io/error-text.js';

export const PARTS = ['output', 'input', 'diff', 'plan'] as const;
export type Part = (typeof PARTS)[number];

export interface ItemText {
  text: string;
  /** The rest could not be read, and `text` ends with a note that says so. */
  missing?: boolean;
}

export async function* readItemChunks(
  agent: Pick<AgentHandle, 'call'>,
  itemId: string,
  part: Part,
): AsyncGenerator<Uint8Array, void> {
  for (let [offset, end] = [0, Infinity]; offset < end;) {
    const { data, range, byteLength } = await agent.call('agent.toolResult', {
      itemId,
      part,
      offset,
    });
    yield data;
    [offset, end] = [range.end, byteLength];
  }
}

/** `preview` is the start of the text, from the event. */
export async function readFullText(
  agent: Pick<AgentHandle, 'call'>,
  itemId: string,
  part: Part,
  preview: string,
): Promise<ItemText> {
  const partial = (reason: string): ItemText => ({
    text: `${preview}… [the rest is missing: ${reason}]`,
    missing: true,
  });
  const chunks: Uint8Array[] = [];
  try {
    for await (const chunk of readItemChunks(agent, itemId, part)) chunks.push(chunk);
  } catch (error) {
    return partial(errorText(error));
  }
  const text = Buffer.concat(chunks).toString();
  return text.length < preview.length ? partial('It is no longer kept.') : { text };
}

/** Returns the last `bytes` of a tool's output, or `preview` if the output can't be read. */
export async function readOutputTail(
  agent: Pick<AgentHandle, 'call'>,
  itemId: string,
  preview: string,
  bytes: number,
): Promise<{ text: string; truncated: boolean }> {
  try {
    const { byteLength } = await agent.call('agent.toolResult', { itemId, maxBytes: 1 });
    if (byteLength <= Buffer.byteLength(preview)) return { text: preview, truncated: false };
    const offset = Math.max(0, byteLength - bytes);
    const { data } = await agent.call('agent.toolResult', { itemId, offset });
    return { text: Buffer.from(data).toString(), truncated: offset > 0 };
  } catch {
    // The output was evicted, so the event's preview is all that is left.
    return { text: preview, truncated: false };
  }
}
