// Gathers the settings: flags first, then `HOLDFAST_*` variables, then the installation whose session
// this runs in, then the file, then the defaults.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join, resolve } from 'node:path';
import { messageOf } from '../protocol/errors.js';
import { readIfPresent } from '../system/files.js';
import type { PartialSettings } from './config-file.js';
import { enclosingInstallation, applyInstallation } from './enclosing-installation.js';
import { BUILT_IN_PROFILES } from './sandbox-profiles.js';
import {
  readSetting,
  SETTING_KEYS,
  SETTINGS,
  SettingsError,
  envVariableFor,
  type SettingKey,
  type Settings,
} from './settings.js';

interface SettingSources {
  config?: string;
  /** Each with the name under which it was given. */
  flags?: Partial<Record<SettingKey, { name: string; value: unknown }>>;
}

/** Carries all the settings to a service that Holdfast starts, so that it reads no file again. */
export const INHERITED_SETTINGS = 'HOLDFAST_INHERITED_SETTINGS';

/** Whoever gives one of these, or a config file, has chosen an installation. */
const PLACES = ['home', 'nats.url', 'url'] as const;

function xdgDirectory(variable: string, fallback: string): string {
  const given = process.env[variable];
  return join(given && isAbsolute(given) ? given : join(homedir(), fallback), 'holdfast');
}

export function cacheDirectory(): string {
  return xdgDirectory('XDG_CACHE_HOME', '.cache');
}

export function dataDirectory(): string {
  return xdgDirectory('XDG_DATA_HOME', '.local/share');
}

/** No owner's name has a dot, so no owner's workspaces are here. */
export function buildsDirectory(): string {
  return join(dataDirectory(), '.builds');
}

export function configDirectory(): string {
  return xdgDirectory('XDG_CONFIG_HOME', '.config');
}

async function readConfig(
  named: string | undefined,
): Promise<PartialSettings & Pick<Settings, 'configFile'>> {
  const path = resolve(named ?? join(configDirectory(), 'config.yaml'));
  let bytes: Buffer | undefined;
  try {
    bytes = readIfPresent(path);
  } catch (error) {
    throw new SettingsError(`${path}: the config file can't be read: ${messageOf(error)}`);
  }
  if (!bytes && named) throw new SettingsError(`${path}: there is no such config file`);
  // The YAML parser is slow to load, and most commands run without a file.
  if (!bytes) return {};
  return { ...(await import('./config-file.js')).parseConfigFile(bytes, path), configFile: path };
}

function checkedTogether(settings: Settings): Settings {
  const known = Object.keys({ ...BUILT_IN_PROFILES, ...settings['sandbox.profiles'] });
  const unknown = settings['sandbox.required']?.find((profile) => !known.includes(profile));
  if (unknown === undefined) return settings;
  throw new SettingsError(
    `sandbox.required names ${unknown}, but the profiles are ${known.join(', ')}`,
  );
}

export async function loadSettings({ config, flags }: SettingSources = {}): Promise<Settings> {
  const inherited = process.env[INHERITED_SETTINGS];
  if (inherited) return JSON.parse(inherited);
  const named = config ?? (process.env.HOLDFAST_CONFIG || undefined);
  const chosen =
    named ?? PLACES.find((key) => flags?.[key]?.value ?? process.env[envVariableFor(key)]);
  const enclosing = chosen ? undefined : enclosingInstallation();
  // A session may outlive the file that its supervisor read.
  const itsConfig =
    enclosing?.config && existsSync(enclosing.config) ? enclosing.config : undefined;
  const settings = await readConfig(named ?? itsConfig);
  if (enclosing) applyInstallation(settings, enclosing);
  for (const key of SETTING_KEYS) {
    const flag = flags?.[key];
    const variable = process.env[envVariableFor(key)];
    const { initial } = SETTINGS[key];
    if (flag?.value !== undefined) settings[key] = readSetting(key, flag.value, flag.name);
    else if (variable) settings[key] = readSetting(key, variable, envVariableFor(key));
    else if (initial) settings[key] ??= readSetting(key, initial, key);
  }
  // A flag for one way to the services wins over a variable or a file that names the other.
  if (flags?.['nats.url']?.value !== undefined && flags.url?.value === undefined)
    delete settings.url;
  settings.home ??= xdgDirectory('XDG_STATE_HOME', '.local/state');
  // Each value was read by its own key's kind.
  return checkedTogether(settings as Settings);
}
