// Kinds of text that both params and shapes are made of.
import * as z from 'zod';
import { NAME_PATTERN, NAME_RULE } from './names.js';

export const name = z.string().regex(NAME_PATTERN, `must be ${NAME_RULE}`);

/** Text that goes to the system as a C string. */
export const systemText = z
  .string()
  .refine((text) => !text.includes('\0'), 'must not hold a NUL byte');

export const sha256 = z.string().regex(/^[0-9a-f]{64}$/, 'must be a SHA-256, as 64 hex digits');
