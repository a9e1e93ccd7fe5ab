// Finds a plugin's hooks. Claude and Copilot use the same plugin layout.
import { posix } from 'node:path';
import { asRecord } from '../acp/tool-report.js';
import type { JsonSettings } from './jsonc-settings.js';

export interface SettingsFile {
  path: string;
  settings: JsonSettings;
}

/**
 * Returns the hooks of the plugin in `dir`, as settings files. A manifest's `hooks` field holds the
 * hooks themselves, the path of a file, or a list of either.
 */
export function pluginHooks(
  dir: string,
  manifests: SettingsFile[],
  read: (path: string) => SettingsFile,
): SettingsFile[] {
  const declared = manifests.flatMap(({ path, settings }) =>
    [settings.hooks ?? []].flat().map((hooks) => {
      if (typeof hooks === 'string') return read(posix.resolve(dir, hooks));
      return { path, settings: { hooks: asRecord(hooks).hooks ?? hooks } };
    }),
  );
  return [read(`${dir}/hooks/hooks.json`), ...declared];
}
