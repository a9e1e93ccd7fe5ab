// A short hash, for keys and revisions.
import { createHash } from 'node:crypto';

export function hashOf(text: string | Uint8Array): string {
  return createHash('sha256').update(text).digest('base64url').slice(0, 22);
}
