// Keeps a form's choices stable. If a chosen option were removed, its `select` would silently take
// another value.
import { useState } from 'react';

export interface Listed<Item> {
  item: Item;
  /** The item is not in the latest list. */
  gone: boolean;
}

/**
 * Returns every item that has been listed while the component has been mounted, in the order in
 * which they first appeared. `items` is undefined while the list is unknown.
 */
export function useEverListed<Item>(
  items: Item[] | undefined,
  keyOf: (item: Item) => string,
): Listed<Item>[] {
  const [seen] = useState(() => new Map<string, Item>());
  const current = new Set(items?.map(keyOf));
  // Repeating this has no further effect, so it is safe in a render.
  for (const item of items ?? []) seen.set(keyOf(item), item);
  return [...seen].map(([key, item]) => ({ item, gone: items !== undefined && !current.has(key) }));
}
