// What the settings of Copilot's user let it do without asking. No switch turns these off.
import * as z from 'zod';
import { HoldfastError } from '../../protocol/errors.js';
import { maybe, some } from '../acp/messages.js';
import type { Start } from './adapter.js';

const MAX_APPROVALS = 10_000;

const approval = z.object({
  kind: z.string(),
  commandIdentifiers: some(z.string(), MAX_APPROVALS),
  serverName: maybe(z.string()),
});
const stored = z.object({
  locations: z
    .record(z.string(), z.object({ tool_approvals: some(approval, MAX_APPROVALS) }))
    .default({}),
});

function homeOf({ env }: Start): string {
  return env.COPILOT_HOME || `${env.HOME}/.copilot`;
}

export function approvalsPath(start: Start): string {
  return `${homeOf(start)}/permissions-config.json`;
}

/** What the user has answered "always" to in Copilot's own interface, for this directory or repository. */
export function storedApprovals(start: Start): z.output<typeof approval>[] {
  const { cwd, projectDirs, readFile } = start;
  const path = approvalsPath(start);
  let locations;
  try {
    ({ locations } = stored.parse(JSON.parse(readFile(path)?.trim() || '{}')));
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

/** The first settings file in which a list with one of these names is not empty. The files may hold comments. */
export function fileListing(start: Start, names: string[]): string | undefined {
  const { projectDirs, readFile, list } = start;
  const home = homeOf(start);
  const settingsIn = (dir: string): string[] => [
    `${dir}/settings.json`,
    `${dir}/settings.local.json`,
  ];
  const hooksIn = (dir: string): string[] =>
    list(`${dir}/hooks`).flatMap((name) => (name.endsWith('.json') ? `${dir}/hooks/${name}` : []));
  const within = (dir: string): string[] => list(dir).map((name) => `${dir}/${name}`);
  const plugins = within(`${home}/installed-plugins`).flatMap(within);
  const paths = [
    ...plugins.flatMap((dir) => [`${dir}/hooks.json`, ...hooksIn(dir)]),
    ...[`${home}/config.json`, `${home}/settings.json`, ...hooksIn(home)],
    ...projectDirs.flatMap((dir) => [
      ...hooksIn(`${dir}/.github`),
      ...settingsIn(`${dir}/.github/copilot`),
      ...settingsIn(`${dir}/.claude`),
    ]),
  ];
  const listing = new RegExp(
    String.raw`^(?![ \t]*//).*"(?:${names.join('|')})"\s*:\s*\[(?!\s*\])`,
    'im',
  );
  return paths.find((path) => listing.test(readFile(path) ?? ''));
}
