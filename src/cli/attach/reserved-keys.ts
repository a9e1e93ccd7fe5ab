// The keys that Holdfast keeps for itself while the user is attached.
import type { Settings } from '../../config/settings.js';
import { canonicalKey } from '../../vt/input/key-decoder.js';
import { UsageError } from '../io/usage-error.js';

const SETTING_OF = {
  detach: 'detachKey',
  dashboard: 'dashboardKey',
  last: 'lastSessionKey',
  next: 'nextSessionKey',
} as const;

export type KeyPurpose = keyof typeof SETTING_OF;

/** The names of the keys, as the key decoder spells them. */
export type ReservedKeys = Partial<Record<KeyPurpose, string>> & { detach: string };

const PURPOSES = ['detach', 'dashboard', 'last', 'next'] as const;

export function purposeOf(keys: ReservedKeys, name: string): KeyPurpose | undefined {
  return PURPOSES.find((purpose) => keys[purpose] === name);
}

export function reservedKeys(
  settings: Pick<Settings, (typeof SETTING_OF)[KeyPurpose]>,
): ReservedKeys {
  const keys: ReservedKeys = { detach: canonicalKey(settings.detachKey) };
  for (const purpose of PURPOSES.slice(1)) {
    const spelling = settings[SETTING_OF[purpose]];
    if (spelling === undefined || /^none$/i.test(spelling)) continue;
    const name = canonicalKey(spelling);
    const taken = purposeOf(keys, name);
    // The user chose the detach key, and may never have heard of the dashboard's default.
    if (taken === 'detach' && purpose === 'dashboard') continue;
    if (taken) {
      throw new UsageError(
        `The settings ${SETTING_OF[taken]} and ${SETTING_OF[purpose]} are both ${spelling}. Change one of them.`,
      );
    }
    keys[purpose] = name;
  }
  return keys;
}

/** Returns `Ctrl-Space` for `ctrl+space`. */
export function keyLabel(name: string): string {
  return name.replace(/\b[a-z]/g, (letter) => letter.toUpperCase()).replace(/\+(?=.)/g, '-');
}
