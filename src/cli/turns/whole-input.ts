// A tool's input or a prompt's text, of which an event has only the start.
import type { AgentHandle } from '../../client/agent-handle.js';
import { messageOf } from '../../protocol/errors.js';

/** If the rest can't be had, it gives `start`, and says so. */
export async function wholeInput(
  agent: AgentHandle,
  itemId: string,
  start: string,
): Promise<string> {
  const pieces: Uint8Array[] = [];
  try {
    for (let [offset, end] = [0, Infinity]; offset < end;) {
      const { data, range, byteLength } = await agent.call('agent.toolResult', {
        itemId,
        part: 'input',
        offset,
      });
      pieces.push(data);
      [offset, end] = [range.end, byteLength];
    }
    return Buffer.concat(pieces).toString();
  } catch (error) {
    return `${start}… [the rest is missing: ${messageOf(error)}]`;
  }
}
