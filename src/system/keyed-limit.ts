// A concurrency limit per key, so that one key's backlog does not block the others.
import pLimit, { type LimitFunction } from 'p-limit';

export function keyedLimit(
  concurrency: number,
): <T>(key: string, work: () => Promise<T>) => Promise<T> {
  const inUse = new Map<string, { limit: LimitFunction; users: number }>();
  return async (key, work) => {
    const entry = inUse.get(key) ?? { limit: pLimit(concurrency), users: 0 };
    inUse.set(key, entry);
    entry.users++;
    try {
      return await entry.limit(work);
    } finally {
      if (--entry.users === 0) inUse.delete(key);
    }
  };
}
