// What the user's settings and arguments let Copilot do without asking. No switch turns these off.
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

/** In lower case, since it takes Claude's spelling too. */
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

/** The first of these options among its arguments, which may hold the command line of a wrapper's shell. */
export function findOption({ args }: LaunchContext, options: string[]): string | undefined {
  return args.flatMap((arg) => arg.split(/[\s='"]/)).find((word) => options.includes(word));
}

function directoriesOf({ args, cwd }: LaunchContext, option: string): string[] {
  return args
    .flatMap((arg, at) => {
      if (arg === option) return args[at + 1] ?? [];
      return arg.startsWith(`${option}=`) ? arg.slice(option.length + 1) : [];
    })
    .map((dir) => posix.resolve(cwd, dir));
}

function homeOf(start: LaunchContext): string {
  const { COPILOT_HOME, HOME } = start.env;
  return directoriesOf(start, '--config-dir').at(-1) ?? (COPILOT_HOME || `${HOME}/.copilot`);
}

export function approvalsPath(start: LaunchContext): string {
  return `${homeOf(start)}/permissions-config.json`;
}

/** What the user has answered "always" to in Copilot's own interface, for this directory or repository. */
export function storedApprovals(start: LaunchContext): z.output<typeof approval>[] {
  const { cwd, projectDirs, readFile } = start;
  const path = approvalsPath(start);
  let locations;
  try {
    ({ locations } = permissionsFile.parse(JSON.parse(readFile(path)?.trim() || '{}')));
  } catch (error) {
    if (!(error instanceof SyntaxError || error instanceof z.ZodError)) throw error;
    throw new HoldfastError(
      'forbidden',
      `${path} is not as GitHub Copilot CLI writes it, so what it allows is unknown. Fix or remove the file.`,
    );
  }
  // A worktree shares those of its repository.
  const gitDir = readFile(`${projectDirs.at(-1) ?? cwd}/.git`) ?? '';
  return Object.entries(locations)
    .filter(([dir]) => [cwd, ...projectDirs].includes(dir) || gitDir.includes(`${dir}/.git/`))
    .flatMap(([, { tool_approvals: approvals }]) => approvals);
}

function settingsPaths(start: LaunchContext): string[] {
  const home = homeOf(start);
  const ofProject = start.projectDirs
    .flatMap((dir) => [`${dir}/.github/copilot`, `${dir}/.claude`])
    .flatMap((dir) => [`${dir}/settings.json`, `${dir}/settings.local.json`]);
  return [`${home}/config.json`, `${home}/settings.json`, ...ofProject];
}

/** The first settings file that lets it fetch some URL unasked. */
export function fileAllowingUrls(start: LaunchContext): string | undefined {
  return settingsPaths(start).find(
    (path) => asList(readSettings(start, path).allowedUrls).length > 0,
  );
}

/** The first file with a hook that can approve a tool. */
export function fileWithApprovingHook(start: LaunchContext): string | undefined {
  const home = homeOf(start);
  const read = (path: string): SettingsFile => ({ path, settings: readSettings(start, path) });
  const within = (dir: string): string[] =>
    start.listDirectory(dir).map((name) => `${dir}/${name}`);
  const plugins = [
    ...within(`${home}/installed-plugins`).flatMap(within),
    ...directoriesOf(start, '--plugin-dir'),
  ];
  const hookFiles = [home, ...start.projectDirs.map((dir) => `${dir}/.github`), ...plugins]
    .flatMap((dir) => within(`${dir}/hooks`))
    .filter((path) => path.endsWith('.json'));
  const files = [
    ...[...settingsPaths(start), ...hookFiles].map(read),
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
