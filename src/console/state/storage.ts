// The console's browser storage. If the browser blocks storage, nothing is persisted.
import { Observable } from './observable.js';

type StorageName = 'localStorage' | 'sessionStorage';

export function readStored(
  name: string,
  storage: StorageName = 'localStorage',
): string | undefined {
  try {
    return window[storage].getItem(`holdfast.${name}`) ?? undefined;
  } catch {
    // Storage is blocked, so nothing is stored.
    return undefined;
  }
}

export function writeStored(
  name: string,
  value?: string,
  storage: StorageName = 'localStorage',
): void {
  try {
    if (value === undefined) window[storage].removeItem(`holdfast.${name}`);
    else window[storage].setItem(`holdfast.${name}`, value);
  } catch {
    // Storage is blocked or full. The console works without it.
  }
}

/** Returns the stored names that start with `prefix`, with the prefix removed. */
export function namesUnder(prefix: string, storage: StorageName = 'localStorage'): string[] {
  const start = `holdfast.${prefix}`;
  try {
    const keys = Object.keys(window[storage]).filter((key) => key.startsWith(start));
    return keys.map((key) => key.slice(start.length));
  } catch {
    // Storage is blocked, so nothing is stored.
    return [];
  }
}

const logoutHandlers: (() => void)[] = [];

/** Registers a function that clears a module's in-memory user data on logout. */
export function onLogout(handler: () => void): void {
  logoutHandlers.push(handler);
}

/** Erases everything that this tab holds for a login. */
export function clearTab(): void {
  for (const name of namesUnder('', 'sessionStorage'))
    writeStored(name, undefined, 'sessionStorage');
  for (const handler of logoutHandlers) handler();
}

/** A stored value that is kept in sync across tabs. */
class Preference extends Observable<string> {
  constructor(private readonly name: string) {
    super(readStored(name) ?? '');
    addEventListener('storage', () => super.set(readStored(name) ?? ''));
  }

  override set(value: string): void {
    writeStored(this.name, value);
    super.set(value);
  }
}

export const theme = new Preference('theme');
export const notifying = new Preference('notifying');
