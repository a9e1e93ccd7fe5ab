// Encodes an outbox frame as a line of JSON-RPC, adding the parts that are kept out of the journal.
import type { ContentBlock } from '@agentclientprotocol/sdk';
import type { AgentContext } from '../core/context.js';
import type { Frame } from '../core/state.js';
import { openingParams } from '../process/launch.js';
import type { PromptBlock, PromptFiles } from '../turn/prompts.js';

const ZERO_WIDTH_SPACE = '\u200b';

function contentOf(block: PromptBlock, embedsFiles: boolean): ContentBlock {
  if (block.type === 'input_image')
    return {
      type: 'image',
      mimeType: block.mime_type,
      data: Buffer.from(block.data).toString('base64'),
    };
  // Agents treat a leading slash, and in one case a leading `$`, as a command that could
  // change their mode or settings. A zero-width space prevents that.
  if (block.type === 'input_text')
    return {
      type: 'text',
      text: block.isCommand ? block.text : block.text.replace(/^(?=\s*[/$])/, ZERO_WIDTH_SPACE),
    };
  const { name, mime_type: mimeType, text } = block;
  if (!embedsFiles)
    return { type: 'text', text: `The attached file ${JSON.stringify(name)}:\n\n${text}` };
  return {
    type: 'resource',
    resource: {
      uri: `attachment:///${encodeURIComponent(name.replace(/\p{Cs}/gu, '?'))}`,
      mimeType,
      text,
    },
  };
}

/** Returns no bytes for the frame that closes stdin. */
export function encodeFrame(
  agent: AgentContext,
  prompts: Pick<PromptFiles, 'read'>,
  { message, promptFile, note, withServers }: Frame,
): Uint8Array[] {
  const { offer } = agent.store.state;
  if (!message) return [];
  const prompt =
    promptFile &&
    prompts.read(promptFile).blocks.map((block) => contentOf(block, offer?.embeddedFiles ?? false));
  if (prompt && note) prompt.push({ type: 'text', text: `\n\n[Holdfast] ${note}` });
  const deferred = prompt ? { prompt } : withServers && openingParams(agent);
  const params = deferred ? { ...message.params, ...deferred } : message.params;
  return [Buffer.from(`${JSON.stringify({ jsonrpc: '2.0', ...message, params })}\n`)];
}
