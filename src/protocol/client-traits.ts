// The traits that the SDK needs, taken from the method table.
//
// The build replaces this module with its value, so that clients start without loading zod and the
// schemas. It must therefore export plain JSON only.
import type { ClientTraits } from './method.js';
import { METHODS } from './methods.js';

export const CLIENT_TRAITS: Partial<Record<string, ClientTraits & { admin?: true }>> =
  Object.fromEntries(
    Object.entries(METHODS).map(([name, { effect, slow, abortable, afterWrites, takesBlobs }]) => [
      name,
      { admin: effect === 'admin' || undefined, slow, abortable, afterWrites, takesBlobs },
    ]),
  );
