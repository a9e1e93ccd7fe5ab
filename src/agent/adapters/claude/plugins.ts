// Finds the plugins that Claude loads, for the sake of their hooks.
import { posix } from 'node:path';
import { fieldsIn, textIn } from '../../acp/tool-report.js';
import type { Start } from '../adapter.js';
import { listIn } from '../jsonc-settings.js';
import { pluginHooks, type SettingsFile } from '../plugin-hooks.js';

const MANIFEST = '.claude-plugin/plugin.json';

/** `home` is Claude's own directory, and `loaded` the settings files that are in effect. */
export function hooksOfPlugins(
  { cwd, projectDirs, trusted, env, list, exists }: Start,
  home: string,
  loaded: SettingsFile[],
  read: (path: string) => SettingsFile,
): SettingsFile[] {
  const enabled = loaded
    .flatMap(({ settings }) => Object.entries(fieldsIn(settings.enabledPlugins)))
    .flatMap(([id, isOn]) => (isOn ? id : []));
  const hooksIn = (dir: string, entries: SettingsFile[] = []): SettingsFile[] =>
    pluginHooks(dir, [read(`${dir}/${MANIFEST}`), ...entries], read);
  const installs = fieldsIn(read(`${home}/plugins/installed_plugins.json`).settings.plugins);
  const markets = read(`${home}/plugins/known_marketplaces.json`).settings;

  /** A marketplace's entry can declare hooks too, and can name a directory that is loaded in place. */
  function fromMarket(id: string): SettingsFile[] {
    const [name, market = ''] = id.split('@');
    const root = textIn(fieldsIn(markets[market]).installLocation);
    const catalog = root ? read(`${root}/.claude-plugin/marketplace.json`) : undefined;
    const entries = listIn(catalog?.settings.plugins)
      .map((entry) => ({ path: catalog?.path ?? '', settings: fieldsIn(entry) }))
      .filter(({ settings }) => settings.name === name);
    const dirs = [
      ...listIn(installs[id]).flatMap((install) => textIn(fieldsIn(install).installPath) ?? []),
      ...entries
        .flatMap(({ settings }) => textIn(settings.source) ?? [])
        .map((source) => posix.join(root ?? '', source)),
    ];
    return dirs.flatMap((dir) => hooksIn(dir, entries));
  }

  // These need no entry in `enabledPlugins`.
  const amongSkills = [home, ...(trusted ? projectDirs.map((dir) => `${dir}/.claude`) : [])]
    .flatMap((dir) => list(`${dir}/skills`).map((name) => `${dir}/skills/${name}`))
    .filter((dir) => exists(`${dir}/${MANIFEST}`));
  const named = [env, ...loaded.map(({ settings }) => fieldsIn(settings.env))]
    .flatMap((each) => textIn(each.CLAUDE_CODE_PLUGIN_DIRS)?.split(':') ?? [])
    .filter(Boolean)
    .map((dir) =>
      posix.resolve(
        cwd,
        dir.replace(/^~(?=\/)/, () => env.HOME ?? ''),
      ),
    );
  return [
    ...[...new Set(enabled)].flatMap(fromMarket),
    ...[...amongSkills, ...named].flatMap((dir) => hooksIn(dir)),
  ];
}
