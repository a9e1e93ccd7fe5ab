// Lists Holdfast's own files that neither a sandbox nor a workspace may expose.
import { configDirectory } from './load-settings.js';
import type { Settings } from './settings.js';

/** The state directory, the config and the private keys. */
export function secretFiles(settings: Settings): string[] {
  const keys = (['nats.nkey', 'nats.creds', 'nats.key', 'gateway.key'] as const).map(
    (key) => settings[key],
  );
  return [settings.home, configDirectory(), settings.configFile, ...keys].flatMap(
    (each) => each ?? [],
  );
}
