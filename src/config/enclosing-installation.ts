// `HOLDFAST_INSTALLATION`, which tells a client that runs inside a session which installation owns
// that session. It contains no secrets.
import { withoutCredentials } from '../protocol/address.js';
import type { PartialSettings } from './config-file.js';
import { SettingsError } from './settings.js';

export const INSTALLATION_VARIABLE = 'HOLDFAST_INSTALLATION';

/** Sessions outlive upgrades, so fields may be added but never renamed or removed. */
export interface Installation {
  home: string;
  /**
   * The inode id of `home`. It distinguishes a session's processes from those of a copied state.
   */
  directory?: string;
  owner: string;
  config?: string;
  /** The NATS server's address, without credentials, and the path of its CA certificate. */
  nats?: string;
  ca?: string;
  /** True if `up` runs the server. The state directory then has the server's current address. */
  local?: boolean;
  /** The session's `HOME` and `XDG_STATE_HOME`. Changing either selects another installation. */
  roots?: string;
}

export function homeRootsOf({ HOME = '', XDG_STATE_HOME }: NodeJS.ProcessEnv): string {
  return `${HOME}:${XDG_STATE_HOME || `${HOME}/.local/state`}`;
}

export function enclosingInstallation(): Installation | undefined {
  const text = process.env[INSTALLATION_VARIABLE];
  if (!text) return undefined;
  let parsed: Partial<Installation> | undefined;
  try {
    parsed = JSON.parse(text);
  } catch {
    // Invalid JSON is reported below, like a missing field.
  }
  const { home, owner, ...rest } = parsed ?? {};
  if (rest.roots !== undefined && rest.roots !== homeRootsOf(process.env)) return undefined;
  if (typeof home === 'string' && typeof owner === 'string') return { ...rest, home, owner };
  throw new SettingsError(`${INSTALLATION_VARIABLE} is not as Holdfast set it. Unset it.`);
}

/**
 * Points the config file's settings at the installation. The file's `nats.url` is kept if it names
 * the same server, because it may carry the credentials.
 */
export function applyInstallation(settings: PartialSettings, installation: Installation): void {
  const { home, owner, nats, ca, local } = installation;
  const configured = settings['nats.url'];
  if (typeof configured !== 'string' || withoutCredentials(configured) !== nats)
    settings['nats.url'] = local ? undefined : nats;
  Object.assign(settings, { home, owner, url: undefined, 'nats.ca': ca });
}
