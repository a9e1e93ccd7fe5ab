// String schemas that params and results share.
import * as z from 'zod';
import { because } from './error-causes.js';
import { NAME_PATTERN, NAME_RULE } from './names.js';

export const name = z.string().regex(NAME_PATTERN, `must be ${NAME_RULE}`);

/** Text that is passed to the operating system as a C string. */
export const systemText = z.string().refine((text) => !text.includes('\0'), {
  error: 'must not contain a NUL byte',
  params: because('nul_byte'),
});

export const sha256 = z.string().regex(/^[0-9a-f]{64}$/, 'must be a SHA-256, as 64 hex digits');
