// What this browser remembers. A browser may refuse all storage, and the console then forgets.
import { Observable } from './observable.js';

type Shelf = 'localStorage' | 'sessionStorage';

export function readStored(name: string, shelf: Shelf = 'localStorage'): string | undefined {
  try {
    return window[shelf].getItem(`holdfast.${name}`) ?? undefined;
  } catch {
    return undefined;
  }
}

export function writeStored(name: string, value?: string, shelf: Shelf = 'localStorage'): void {
  try {
    if (value === undefined) window[shelf].removeItem(`holdfast.${name}`);
    else window[shelf].setItem(`holdfast.${name}`, value);
  } catch {
    // See above.
  }
}

/** The names that begin with `prefix`, without it. */
export function namesUnder(prefix: string, shelf: Shelf = 'localStorage'): string[] {
  const start = `holdfast.${prefix}`;
  try {
    const keys = Object.keys(window[shelf]).filter((key) => key.startsWith(start));
    return keys.map((key) => key.slice(start.length));
  } catch {
    // See above.
    return [];
  }
}

const forgetters: (() => void)[] = [];

/** For what a module keeps in memory of a person's work. */
export function onLogout(forget: () => void): void {
  forgetters.push(forget);
}

/** Erases all that this tab holds of a login. */
export function clearTab(): void {
  for (const name of namesUnder('', 'sessionStorage'))
    writeStored(name, undefined, 'sessionStorage');
  for (const forget of forgetters) forget();
}

/** It is the same in every tab. */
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

/** The keys of what has been put away from "Needs you", with spaces between them. */
export const dismissed = new Preference('dismissed');

const DISMISSED_KEPT = 5000;

export function dismiss(keys: string[]): void {
  dismissed.set([...dismissed.get().split(' '), ...keys].slice(-DISMISSED_KEPT).join(' '));
}
