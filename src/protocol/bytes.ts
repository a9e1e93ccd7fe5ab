// The schemas for binary data in params and results.
import * as z from 'zod';

export const bytes = z.custom<Uint8Array>((value) => value instanceof Uint8Array);

export const bytesParam = z.union(
  [bytes, z.base64().transform((text): Uint8Array => Buffer.from(text, 'base64'))],
  'must be bytes: bin in MessagePack, base64 in JSON',
);
