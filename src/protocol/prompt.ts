// The schemas for prompts, and for the blobs that carry their large parts.
import * as z from 'zod';
import { name } from './method.js';
import { bytesParam } from './bytes.js';

export const blobReference = z.strictObject({ blobId: name });
export type BlobReference = z.infer<typeof blobReference>;

export const promptText = z.union([z.string(), blobReference], 'must be a string, or {blobId}');

export const largeBytes = z.union(
  [bytesParam, blobReference],
  'must be bytes (base64 in JSON), or {blobId}',
);

const fileName = z.string().min(1).max(256);
const mimeType = z.string().regex(/^[\w.+-]{1,64}\/[\w.+-]{1,64}$/, 'must be a media type');

export const inputBlock = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('input_text'), text: promptText }).describe('Additional text.'),
  z
    .strictObject({
      type: z.literal('input_file'),
      name: fileName,
      mime_type: mimeType.optional(),
      text: promptText,
    })
    .describe("A text file's content."),
  z
    .strictObject({
      type: z.literal('input_image'),
      name: fileName.optional(),
      mime_type: mimeType,
      data: largeBytes,
    })
    .describe('An image, as bytes.'),
]);

export const promptParams = {
  text: promptText
    .optional()
    .describe('The prompt. It is sent as plain text even if it begins with `/`.'),
  input: z
    .array(inputBlock)
    .max(32)
    .optional()
    .describe('Further blocks to send after `text`: text, files or images.'),
};

export type PromptParams = z.output<z.ZodObject<typeof promptParams>>;

export function isPrompt({ text, input }: { text?: unknown; input?: unknown }): boolean {
  return Boolean(text) || (Array.isArray(input) && input.length > 0);
}

export function blobIdsOf({ text, input = [] }: PromptParams): string[] {
  const parts = [text, ...input.map((block) => ('data' in block ? block.data : block.text))];
  return parts.flatMap((part) => (typeof part === 'object' && 'blobId' in part ? part.blobId : []));
}
