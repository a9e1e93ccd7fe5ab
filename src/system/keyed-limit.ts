// Limits how much work runs at once for each key, so that one key's backlog holds up no other.
import pLimit, { type LimitFunction } from 'p-limit';

export function keyedLimit(most: number): <T>(key: string, work: () => Promise<T>) => Promise<T> {
  const inUse = new Map<string, { limit: LimitFunction; users: number }>();
  return async (key, work) => {
    const entry = inUse.get(key) ?? { limit: pLimit(most), users: 0 };
    inUse.set(key, entry);
    entry.users++;
    try {
      return await entry.limit(work);
    } finally {
      if (--entry.users === 0) inUse.delete(key);
    }
  };
}
