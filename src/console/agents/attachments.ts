// Converts a file that a person has chosen into a prompt attachment.
import type { Params } from 'holdfast/browser';
import { formatBytes } from '../components/format.js';

/** Keeps the page from reading a huge file into memory. The node has its own limit. */
const MAX_BYTES = 64 << 20;

export const MAX_ATTACHMENTS = 32;

export type Attachment = NonNullable<Params<'agent.prompt'>['input']>[number] & { name: string };

export async function bytesOf(file: File): Promise<Uint8Array> {
  if (file.size > MAX_BYTES) throw new Error(`${file.name} is over ${formatBytes(MAX_BYTES)}.`);
  return new Uint8Array(await file.arrayBuffer());
}

export async function attachmentOf(file: File, acceptsImages: boolean): Promise<Attachment> {
  const name = file.name.slice(0, 256) || 'pasted';
  const data = await bytesOf(file);
  if (/^image\/(?:png|jpeg|gif|webp)$/.test(file.type)) {
    if (acceptsImages) return { type: 'input_image', name, mime_type: file.type, data };
    throw new Error('This agent does not accept images, or has not reported yet that it does.');
  }
  try {
    return {
      type: 'input_file',
      name,
      text: new TextDecoder('utf-8', { fatal: true }).decode(data),
    };
  } catch {
    throw new Error(
      `${name} is neither text nor an image. Upload it under Files, and name it in the prompt.`,
    );
  }
}
