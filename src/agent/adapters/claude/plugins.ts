// Finds the hooks of the plugins that Claude loads.
import { posix } from 'node:path';
import { asRecord, asText } from '../../acp/tool-report.js';
import type { LaunchContext } from '../adapter.js';
import { asList } from '../jsonc-settings.js';
import { pluginHooks, type SettingsFile } from '../plugin-hooks.js';

const MANIFEST = '.claude-plugin/plugin.json';

/** `home` is Claude's config directory, and `loaded` are the settings files in effect. */
export function hooksOfPlugins(
  { cwd, projectDirs, trusted, env, listDirectory, exists }: LaunchContext,
  home: string,
  loaded: SettingsFile[],
  read: (path: string) => SettingsFile,
): SettingsFile[] {
  const enabled = loaded
    .flatMap(({ settings }) => Object.entries(asRecord(settings.enabledPlugins)))
    .flatMap(([id, isOn]) => (isOn ? id : []));
  const hooksOf = (dir: string, entries: SettingsFile[] = []): SettingsFile[] =>
    pluginHooks(dir, [read(`${dir}/${MANIFEST}`), ...entries], read);
  const installs = asRecord(read(`${home}/plugins/installed_plugins.json`).settings.plugins);
  const markets = read(`${home}/plugins/known_marketplaces.json`).settings;

  /**
   * A marketplace entry can declare hooks too, and can name a directory that is loaded in place.
   */
  function fromMarket(id: string): SettingsFile[] {
    const [name, market = ''] = id.split('@');
    const root = asText(asRecord(markets[market]).installLocation);
    const catalog = root ? read(`${root}/.claude-plugin/marketplace.json`) : undefined;
    const entries = asList(catalog?.settings.plugins)
      .map((entry) => ({ path: catalog?.path ?? '', settings: asRecord(entry) }))
      .filter(({ settings }) => settings.name === name);
    const dirs = [
      ...asList(installs[id]).flatMap((install) => asText(asRecord(install).installPath) ?? []),
      ...entries
        .flatMap(({ settings }) => asText(settings.source) ?? [])
        .map((source) => posix.join(root ?? '', source)),
    ];
    return dirs.flatMap((dir) => hooksOf(dir, entries));
  }

  // Plugins in a skills directory or in CLAUDE_CODE_PLUGIN_DIRS need no entry in `enabledPlugins`.
  const skillPlugins = [home, ...(trusted ? projectDirs.map((dir) => `${dir}/.claude`) : [])]
    .flatMap((dir) => listDirectory(`${dir}/skills`).map((name) => `${dir}/skills/${name}`))
    .filter((dir) => exists(`${dir}/${MANIFEST}`));
  const envPlugins = [env, ...loaded.map(({ settings }) => asRecord(settings.env))]
    .flatMap((each) => asText(each.CLAUDE_CODE_PLUGIN_DIRS)?.split(':') ?? [])
    .filter(Boolean)
    .map((dir) =>
      posix.resolve(
        cwd,
        dir.replace(/^~(?=\/)/, () => env.HOME ?? ''),
      ),
    );
  return [
    ...[...new Set(enabled)].flatMap(fromMarket),
    ...[...skillPlugins, ...envPlugins].flatMap((dir) => hooksOf(dir)),
  ];
}
