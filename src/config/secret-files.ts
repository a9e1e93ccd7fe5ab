// The files of Holdfast's that neither a sandbox nor a workspace may expose.
import { configDirectory } from './load-settings.js';
import type { Settings } from './settings.js';

/** Its state, its config and its keys. */
export function secretFiles(settings: Settings): string[] {
  const keys = (['nats.nkey', 'nats.creds', 'nats.key', 'gateway.key'] as const).map(
    (key) => settings[key],
  );
  return [settings.home, configDirectory(), settings.configFile, ...keys].flatMap(
    (each) => each ?? [],
  );
}
