// Stores the images, audio, resources and links that an agent or its tools return, as items.
import type { Content } from '../../protocol/agent-conversation.js';
import type { AcpBlock } from '../acp/messages.js';
import type { Step } from '../core/step.js';

export function storeContent(step: Step, block: AcpBlock): Content {
  const { resource, data } = block;
  const itemId = step.newItem();
  const encoded = data ?? resource?.blob;
  const bytes = encoded === undefined ? resource?.text : Buffer.from(encoded, 'base64');
  if (bytes !== undefined) step.items.write(`${itemId}.output`, bytes);
  const media = block.type === 'image' || block.type === 'audio' ? block.type : 'resource';
  return {
    type: bytes === undefined ? 'link' : media,
    itemId,
    name: block.title ?? block.name,
    uri: block.uri ?? resource?.uri,
    mimeType: block.mimeType ?? resource?.mimeType,
    byteLength: bytes === undefined ? undefined : Buffer.byteLength(bytes),
  };
}
