// Reads the stored parts of a tool call or a prompt, of which an event has only the start.
import type { AgentHandle } from '../../client/agent-handle.js';
import { messageOf } from '../../protocol/errors.js';

export const PARTS = ['output', 'input', 'diff', 'plan'] as const;
export type Part = (typeof PARTS)[number];

export interface FullText {
  text: string;
  /** The rest could not be read, and `text` ends by saying so. */
  missing?: boolean;
}

export async function* readItemChunks(
  agent: AgentHandle,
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

/** `start` is what the event had. */
export async function readFullText(
  agent: AgentHandle,
  itemId: string,
  part: Part,
  start: string,
): Promise<FullText> {
  const cut = (why: string): FullText => ({
    text: `${start}… [the rest is missing: ${why}]`,
    missing: true,
  });
  const pieces: Uint8Array[] = [];
  try {
    for await (const piece of readItemChunks(agent, itemId, part)) pieces.push(piece);
  } catch (error) {
    return cut(messageOf(error));
  }
  const text = Buffer.concat(pieces).toString();
  return text.length < start.length ? cut('It is no longer kept.') : { text };
}

/** The last `bytes` of a tool's output, or else `preview`. `cut` means that there was more. */
export async function readOutputTail(
  agent: AgentHandle,
  itemId: string,
  preview: string,
  bytes: number,
): Promise<{ text: string; cut: boolean }> {
  try {
    const { byteLength } = await agent.call('agent.toolResult', { itemId, maxBytes: 1 });
    if (byteLength <= Buffer.byteLength(preview)) return { text: preview, cut: false };
    const offset = Math.max(0, byteLength - bytes);
    const { data } = await agent.call('agent.toolResult', { itemId, offset });
    return { text: Buffer.from(data).toString(), cut: offset > 0 };
  } catch {
    // It has given way to newer ones, and the event's preview is all that is left.
    return { text: preview, cut: false };
  }
}
