// Loads the settings. In order of precedence: flags, `HOLDFAST_*` environment variables, the
// installation that owns the enclosing session, the config file, and the defaults.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join, resolve } from 'node:path';
import { messageOf } from '../protocol/errors.js';
import { readIfPresent } from '../system/files.js';
import type { PartialSettings } from './config-file.js';
import { enclosingInstallation, applyInstallation } from './enclosing-installation.js';
import { BUILT_IN_PROFILES } from './sandbox-profiles.js';
import {
  SETTING_KEYS,
  SETTINGS,
  SettingsError,
  envVariableFor,
  type SettingKey,
  type Settings,
} from './settings.js';

interface SettingSources {
  config?: string;
  /** `name` is the flag as the user typed it, for error messages. */
  flags?: Partial<Record<SettingKey, { name: string; value: unknown }>>;
}

/** The environment variable that passes resolved settings to a service that Holdfast starts. */
export const INHERITED_SETTINGS = 'HOLDFAST_INHERITED_SETTINGS';

/** Setting one of these, or naming a config file, selects an installation explicitly. */
const INSTALLATION_KEYS = ['home', 'nats.url', 'url'] as const;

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

/** Owner names can't contain a dot, so this never collides with an owner's workspaces. */
export function buildsDirectory(): string {
  return join(dataDirectory(), '.builds');
}

export function configDirectory(): string {
  return xdgDirectory('XDG_CONFIG_HOME', '.config');
}

async function readConfig(
  explicitPath: string | undefined,
): Promise<PartialSettings & Pick<Settings, 'configFile'>> {
  const path = resolve(explicitPath ?? join(configDirectory(), 'config.yaml'));
  let bytes: Buffer | undefined;
  try {
    bytes = readIfPresent(path);
  } catch (error) {
    throw new SettingsError(`${path}: the config file can't be read: ${messageOf(error)}`);
  }
  if (!bytes && explicitPath) throw new SettingsError(`${path}: there is no such config file`);
  // The YAML parser is slow to load, and most commands run without a file.
  if (!bytes) return {};
  return { ...(await import('./config-file.js')).parseConfigFile(bytes, path), configFile: path };
}

function checkRequiredProfiles(settings: Settings): Settings {
  const known = Object.keys({ ...BUILT_IN_PROFILES, ...settings['sandbox.profiles'] });
  const unknown = settings['sandbox.required']?.find((profile) => !known.includes(profile));
  if (unknown === undefined) return settings;
  throw new SettingsError(
    `sandbox.required names ${unknown}, but the profiles are ${known.join(', ')}`,
  );
}

/** The fast path, which reads valid text of a scalar kind without loading zod. */
function readScalar(key: SettingKey, given: unknown): unknown {
  const { kind } = SETTINGS[key];
  return typeof kind !== 'function' && typeof given === 'string'
    ? kind.read(given, '.')
    : undefined;
}

export async function loadSettings({ config, flags }: SettingSources = {}): Promise<Settings> {
  const inherited = process.env[INHERITED_SETTINGS];
  if (inherited) return JSON.parse(inherited);
  const explicitPath = config ?? (process.env.HOLDFAST_CONFIG || undefined);
  const isExplicit =
    explicitPath ??
    INSTALLATION_KEYS.find((key) => flags?.[key]?.value ?? process.env[envVariableFor(key)]);
  const enclosing = isExplicit ? undefined : enclosingInstallation();
  // The supervisor's config file may have been deleted since the session started.
  const enclosingConfig =
    enclosing?.config && existsSync(enclosing.config) ? enclosing.config : undefined;
  const settings = await readConfig(explicitPath ?? enclosingConfig);
  if (enclosing) applyInstallation(settings, enclosing);
  for (const key of SETTING_KEYS) {
    const flag = flags?.[key];
    const source = flag?.value === undefined ? envVariableFor(key) : flag.name;
    const given = flag?.value ?? (process.env[source] || undefined);
    if (given === undefined) {
      const { defaultText } = SETTINGS[key];
      if (defaultText) settings[key] ??= readScalar(key, defaultText);
    } else {
      settings[key] =
        readScalar(key, given) ??
        (await import('./read-setting.js')).readSetting(key, given, source);
    }
  }
  // `--nats` overrides a gateway `url` that comes from the environment or the file.
  if (flags?.['nats.url']?.value !== undefined && flags.url?.value === undefined)
    delete settings.url;
  settings.home ??= xdgDirectory('XDG_STATE_HOME', '.local/state');
  // Each value was validated by the kind of its key.
  return checkRequiredProfiles(settings as Settings);
}
