// Finds what the user's settings and arguments let Copilot do without asking. Copilot has no switch
// to disable these.
import { posix } from 'node:path';
import * as z from 'zod';
import { HoldfastError } from '../../../protocol/errors.js';
import { lenient, lenientList } from '../../acp/messages.js';
import { asRecord } from '../../acp/tool-report.js';
import type { LaunchContext } from '../adapter.js';
import { asList, readSettings } from '../jsonc-settings.js';
import { pluginHooks, type SettingsFile } from '../plugin-hooks.js';

const MAX_APPROVALS = 10_000;

const MANIFESTS = ['.', '.plugin', '.github/plugin', '.claude-plugin'].map((dir) =>
  posix.join(dir, 'plugin.json'),
);

/** In lower case, since Copilot also accepts Claude's spelling. */
const APPROVING_EVENTS = ['pretooluse', 'permissionrequest'];

const approval = z.object({
  kind: z.string(),
  commandIdentifiers: lenientList(z.string(), MAX_APPROVALS),
  serverName: lenient(z.string()),
});
const permissionsFile = z.object({
  locations: z
    .record(z.string(), z.object({ tool_approvals: lenientList(approval, MAX_APPROVALS) }))
    .default({}),
});

/**
 * Returns the first of `options` in the agent's arguments, which may include a wrapper's shell
 * script.
 */
export function findOption({ args }: LaunchContext, options: string[]): string | undefined {
  return args.flatMap((arg) => arg.split(/[\s='"]/)).find((word) => options.includes(word));
}

function directoriesOf({ args, cwd }: LaunchContext, option: string): string[] {
  return args
    .flatMap((arg, index) => {
      if (arg === option) return args[index + 1] ?? [];
      return arg.startsWith(`${option}=`) ? arg.slice(option.length + 1) : [];
    })
    .map((dir) => posix.resolve(cwd, dir));
}

function homeOf(context: LaunchContext): string {
  const { COPILOT_HOME, HOME } = context.env;
  return directoriesOf(context, '--config-dir').at(-1) ?? (COPILOT_HOME || `${HOME}/.copilot`);
}

export function approvalsPath(context: LaunchContext): string {
  return `${homeOf(context)}/permissions-config.json`;
}

/**
 * Returns the "always allow" answers saved by Copilot's own interface for this directory or
 * repository.
 */
export function storedApprovals(context: LaunchContext): z.output<typeof approval>[] {
  const { cwd, projectDirs, readFile } = context;
  const path = approvalsPath(context);
  let locations;
  try {
    ({ locations } = permissionsFile.parse(JSON.parse(readFile(path)?.trim() || '{}')));
  } catch (error) {
    if (!(error instanceof SyntaxError || error instanceof z.ZodError)) throw error;
    throw new HoldfastError(
      'forbidden',
      `${path} is not in the format that GitHub Copilot CLI writes, so Holdfast can't tell what it allows. Fix or remove the file.`,
    );
  }
  // A worktree shares the approvals of its main repository.
  const gitDir = readFile(`${projectDirs.at(-1) ?? cwd}/.git`) ?? '';
  return Object.entries(locations)
    .filter(([dir]) => [cwd, ...projectDirs].includes(dir) || gitDir.includes(`${dir}/.git/`))
    .flatMap(([, { tool_approvals: approvals }]) => approvals);
}

function settingsPaths(context: LaunchContext): string[] {
  const home = homeOf(context);
  const projectFiles = context.projectDirs
    .flatMap((dir) => [`${dir}/.github/copilot`, `${dir}/.claude`])
    .flatMap((dir) => [`${dir}/settings.json`, `${dir}/settings.local.json`]);
  return [`${home}/config.json`, `${home}/settings.json`, ...projectFiles];
}

/** Returns the first settings file that lets Copilot fetch a URL without asking. */
export function fileAllowingUrls(context: LaunchContext): string | undefined {
  return settingsPaths(context).find(
    (path) => asList(readSettings(context, path).allowedUrls).length > 0,
  );
}

/** Returns the first file with a hook that can approve a tool. */
export function fileWithApprovingHook(context: LaunchContext): string | undefined {
  const home = homeOf(context);
  const read = (path: string): SettingsFile => ({ path, settings: readSettings(context, path) });
  const childrenOf = (dir: string): string[] =>
    context.listDirectory(dir).map((name) => `${dir}/${name}`);
  const plugins = [
    ...childrenOf(`${home}/installed-plugins`).flatMap(childrenOf),
    ...directoriesOf(context, '--plugin-dir'),
  ];
  const hookFiles = [home, ...context.projectDirs.map((dir) => `${dir}/.github`), ...plugins]
    .flatMap((dir) => childrenOf(`${dir}/hooks`))
    .filter((path) => path.endsWith('.json'));
  const files = [
    ...[...settingsPaths(context), ...hookFiles].map(read),
    ...plugins.flatMap((dir) => {
      const manifests = MANIFESTS.map((name) => read(`${dir}/${name}`));
      return [read(`${dir}/hooks.json`), ...pluginHooks(dir, manifests, read)];
    }),
  ];
  return files.find(({ settings }) =>
    Object.entries({ ...settings, ...asRecord(settings.hooks) }).some(
      ([event, hooks]) =>
        APPROVING_EVENTS.includes(event.toLowerCase()) && asList(hooks).length > 0,
    ),
  )?.path;
}
