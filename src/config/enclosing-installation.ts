// Tells a client inside a session which installation runs that session. It holds no secret.
import { withoutCredentials } from '../protocol/address.js';
import type { PartialSettings } from './config-file.js';
import { SettingsError } from './settings.js';

export const INSTALLATION_VARIABLE = 'HOLDFAST_INSTALLATION';

/** Sessions outlive upgrades, so these fields only ever grow. */
export interface Installation {
  home: string;
  /** The id of `home`, which tells a session's processes from those of its namesake in a copy. */
  directory?: string;
  owner: string;
  config?: string;
  /** The NATS server's address, without credentials, and the authority behind its certificate. */
  nats?: string;
  ca?: string;
  /** `up` runs it, so its state directory says where the server is now. */
  local?: boolean;
  /** The session's `HOME` and `XDG_STATE_HOME`. Whoever changes one means another installation. */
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
    // It is refused below.
  }
  const { home, owner, ...rest } = parsed ?? {};
  if (rest.roots !== undefined && rest.roots !== homeRootsOf(process.env)) return undefined;
  if (typeof home === 'string' && typeof owner === 'string') return { ...rest, home, owner };
  throw new SettingsError(`${INSTALLATION_VARIABLE} is not as Holdfast set it. Unset it.`);
}

/** Has the config file's settings lead to the installation. Its address may have the credentials. */
export function applyInstallation(settings: PartialSettings, installation: Installation): void {
  const { home, owner, nats, ca, local } = installation;
  const configured = settings['nats.url'];
  if (typeof configured !== 'string' || withoutCredentials(configured) !== nats)
    settings['nats.url'] = local ? undefined : nats;
  Object.assign(settings, { home, owner, url: undefined, 'nats.ca': ca });
}
