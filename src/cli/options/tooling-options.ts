// The options of `agent run` that give the agent its worktree and its tools.
import { execFile } from 'node:child_process';
import { readdir, readFile } from 'node:fs/promises';
import { basename, relative, resolve } from 'node:path';
import { promisify } from 'node:util';
import { Option, type Command } from 'commander';
import { messageOf } from '../../protocol/errors.js';
import type { Params } from '../../protocol/methods.js';
import type { Skill } from '../../protocol/tooling.js';
import { isWithin, realPath } from '../../system/paths.js';
import { UsageError } from '../commands/shared/command.js';
import type { Context } from '../commands/shared/context.js';
import { collectValues } from './option-values.js';
import { allWorkspaces, resolvePins, workspaceContaining } from './resolve-workspace.js';
import {
  workingDirectoryOf,
  type CreationOptions,
  type WorkingDirectory,
} from './start-options.js';
import { statArgument } from './stat-argument.js';

export interface ToolingOptions extends CreationOptions {
  worktree?: boolean;
  base?: string;
  setup?: string;
  skill?: string[];
  mcp?: string[];
  extension?: string[];
}

export function addToolingOptions(command: Command): Command {
  return command
    .option('--worktree', 'give it a git worktree and a branch of its own')
    .addOption(
      new Option('--base <ref>', 'give it a worktree from this commit (default: HEAD)').implies({
        worktree: true,
      }),
    )
    .addOption(
      new Option('--setup <command>', 'give it a worktree, and run this there first').implies({
        worktree: true,
      }),
    )
    .option(
      '--skill <path>',
      'give it a SKILL.md, or that of a directory (repeatable)',
      collectValues,
    )
    .option(
      '--mcp <server>',
      "give it one of the operator's MCP servers (repeatable)",
      collectValues,
    )
    .option(
      '--extension <name[@revision]>',
      "pin one of the workspace's extensions (repeatable)",
      collectValues,
    );
}

async function skillAt(context: Context, given: string): Promise<Skill> {
  const { readSkill, SKILL_FILE } = await import('../../workspace/extensions/skill-file.js');
  const isDirectory = (await statArgument(given)).isDirectory();
  const path = isDirectory ? `${given}/${SKILL_FILE}` : given;
  await statArgument(path);
  const skill = readSkill(await readFile(path, 'utf8'));
  if (typeof skill === 'string') throw new Error(`${path} ${skill}.`);
  if (isDirectory && (await readdir(given)).length > 1)
    context.notify(
      `The agent gets only ${path}. To give it the other files, publish an extension.`,
    );
  return skill;
}

/** The top of the checkout, or a bare repository's directory. Only git can tell a real `.git` from a stray one. */
async function repositoryOf(directory: string): Promise<string> {
  // The node sees none of the variables that point git elsewhere.
  const env = {
    PATH: process.env.PATH,
    HOME: process.env.HOME,
    XDG_CONFIG_HOME: process.env.XDG_CONFIG_HOME,
    LC_ALL: 'C',
  };
  const ask = async (option: string): Promise<string> => {
    const { stdout } = await promisify(execFile)('git', ['-C', directory, 'rev-parse', option], {
      env,
    });
    return realPath(stdout.replace(/\n$/, ''));
  };
  try {
    const top = await ask('--show-toplevel').catch(() => ask('--absolute-git-dir'));
    return isWithin(directory, top) ? top : directory;
  } catch (error) {
    const said = String(Object(error).stderr || messageOf(error)).trim();
    throw new Error(
      /not a git repository|invalid gitfile/.test(said)
        ? `${directory} is in no git repository, so it can have no worktree.`
        : `git can't find the repository of ${directory}: ${said}`,
      { cause: error },
    );
  }
}

/** The workspace that holds the directory. For a worktree, its repository is registered if none does. */
async function workspaceFor(
  context: Context,
  { cwd = '.', worktree }: ToolingOptions,
): Promise<WorkingDirectory> {
  if (!(await context.isLocal()))
    throw new UsageError('--worktree and --extension need --workspace.');
  const path = realPath(resolve(cwd));
  const known = workspaceContaining(await allWorkspaces(context), path);
  if (known) return { workspaceId: known.workspaceId, cwdRelative: relative(known.path, path) };
  if (!worktree) throw new UsageError('This directory is in no workspace. Give --workspace.');
  const [top, client] = [await repositoryOf(path), await context.client()];
  const { workspaceId, displayName } = (
    await client.call('workspace.create', { displayName: basename(top) || '/', path: top })
  ).workspace;
  context.notify(`${top} is now the workspace ${displayName}.`);
  return { workspaceId, cwdRelative: relative(top, path) };
}

export async function toolingParams(
  context: Context,
  options: ToolingOptions,
): Promise<Partial<Params<'agent.create'>>> {
  const { worktree, base: baseRef, setup, extension } = options;
  const skills =
    options.skill && (await Promise.all(options.skill.map((each) => skillAt(context, each))));
  const implied = (worktree ?? extension) && options.workspace === undefined;
  const place = implied
    ? await workspaceFor(context, options)
    : await workingDirectoryOf(context, options);
  return {
    ...{ ...place, skills, mcpServers: options.mcp },
    worktree: worktree ? { baseRef, setup } : undefined,
    extensionPins:
      extension && (await resolvePins(await context.client(), place.workspaceId ?? '', extension)),
  };
}
