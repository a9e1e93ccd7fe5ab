// Decides whether a file that a person has chosen can go with a prompt, and converts it.
import type { AgentFacts, Params } from 'holdfast/browser';
import { formatBytes } from '../components/format.js';
import { utf16Of } from '../files/decode-file.js';

/** The protocol's limit. */
const MAX_ATTACHMENTS = 32;

/** The most that `limits.prompt` can be, for a node that does not report its own. */
const MAX_PROMPT_BYTES = 16 << 20;

const IMAGE_TYPE = /^image\/(?:png|jpeg|gif|webp)$/;

export interface Attachment {
  name: string;
  size: number;
  /** Absent for a text file. */
  imageType?: string;
}

export type Limits = Pick<AgentFacts, 'maxPromptBytes'> & {
  capabilities: Pick<AgentFacts['capabilities'], 'imageAttachments'>;
};

type InputBlock = NonNullable<Params<'agent.prompt'>['input']>[number];

export function attachmentOf({ name, size, type }: File): Attachment {
  const imageType = IMAGE_TYPE.test(type) ? type : undefined;
  return { name: name.slice(0, 256) || 'pasted', size, imageType };
}

/** Returns why `file` can't join `attached`, judged without its content. */
export function whyNotAttachable(
  file: Attachment,
  attached: Attachment[],
  { maxPromptBytes = MAX_PROMPT_BYTES, capabilities }: Limits,
): string | undefined {
  const limit = formatBytes(maxPromptBytes);
  if (file.size > maxPromptBytes) return `is larger than the ${limit} that a prompt can hold.`;
  if (file.imageType && !capabilities.imageAttachments)
    return 'is an image, and this agent has not said that it accepts images.';
  if (file.imageType && file.size === 0) return 'is empty.';
  if (attached.length >= MAX_ATTACHMENTS)
    return `does not fit: a prompt can have ${MAX_ATTACHMENTS} files.`;
  if (attached.reduce((sum, { size }) => sum + size, file.size) > maxPromptBytes)
    return `does not fit: a prompt and its files can total ${limit}.`;
  return undefined;
}

function textOf(bytes: Uint8Array): string | undefined {
  try {
    const text = new TextDecoder(utf16Of(bytes) ?? 'utf-8', { fatal: true }).decode(bytes);
    return text.includes('\0') ? undefined : text;
  } catch {
    // The bytes are in another encoding, which can't be known, or are not text.
    return undefined;
  }
}

/**
 * Returns a copy that outlasts changes to the file on disk, with text in UTF-8, or else why the file
 * is unsuitable.
 */
export async function contentOf(file: File): Promise<Blob | string> {
  const bytes = await file.arrayBuffer().catch(() => undefined);
  if (!bytes) return 'could not be read. If it is a directory, attach the files in it.';
  const content = IMAGE_TYPE.test(file.type) ? bytes : textOf(new Uint8Array(bytes));
  return content === undefined
    ? 'is neither Unicode text nor an image of a supported type. You can upload it under Files.'
    : new Blob([content]);
}

/** Spreadsheets and word processors copy a picture of the text along with it, which is not wanted. */
export function pastedFiles(clipboard: DataTransfer): File[] {
  // A browser that copies an image may give its address as the text.
  const isRichText =
    clipboard.types.includes('text/html') &&
    !/^(?:https?:\S+)?$/.test(clipboard.getData('text/plain').trim());
  return isRichText ? [] : [...clipboard.files];
}

export async function blockOf({ name, imageType }: Attachment, content: Blob): Promise<InputBlock> {
  if (!imageType) return { type: 'input_file', name, text: await content.text() };
  const data = new Uint8Array(await content.arrayBuffer());
  return { type: 'input_image', name, mime_type: imageType, data };
}
