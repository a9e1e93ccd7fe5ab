// The options of `agent run` that set up the agent's worktree, skills, MCP servers and extensions.
import { execFile } from 'node:child_process';
import { readdir, readFile } from 'node:fs/promises';
import { basename, relative, resolve } from 'node:path';
import { promisify } from 'node:util';
import { Option, type Command } from 'commander';
import { messageOf } from '../../protocol/errors.js';
import type { Params } from '../../protocol/methods.js';
import type { Skill } from '../../protocol/tooling.js';
import { isWithin, realPath } from '../../system/paths.js';
import { UsageError } from '../io/usage-error.js';
import type { Lookup } from './lookup.js';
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
    .option('--worktree', 'work in a new git worktree, on a new branch')
    .addOption(
      new Option(
        '--base <ref>',
        'start the worktree from this commit (default: HEAD; implies --worktree)',
      ).implies({
        worktree: true,
      }),
    )
    .addOption(
      new Option(
        '--setup <command>',
        'run this command in the worktree first (implies --worktree)',
      ).implies({
        worktree: true,
      }),
    )
    .option(
      '--skill <path>',
      'add a skill: a SKILL.md file or its directory (repeatable)',
      collectValues,
    )
    .option('--mcp <server>', 'add an MCP server from "agent catalog" (repeatable)', collectValues)
    .option(
      '--extension <name[@revision]>',
      "use one of the workspace's extensions (repeatable)",
      collectValues,
    );
}

async function loadSkill(lookup: Lookup, given: string): Promise<Skill> {
  const { readSkill, SKILL_FILE } = await import('../../workspace/extensions/skill-file.js');
  const isDirectory = (await statArgument(given)).isDirectory();
  const path = isDirectory ? `${given}/${SKILL_FILE}` : given;
  await statArgument(path);
  const skill = readSkill(await readFile(path, 'utf8'));
  if (typeof skill === 'string') throw new Error(`${path} ${skill}.`);
  if (isDirectory && (await readdir(given)).length > 1)
    lookup.notify(`The agent gets only ${path}. To give it the other files, publish an extension.`);
  return skill;
}

/**
 * Returns the checkout's root, or a bare repository's directory. Asks git, which alone can tell a
 * real `.git` from a stray one.
 */
async function repositoryOf(directory: string): Promise<string> {
  // Leave out variables such as GIT_DIR, because the node will not have them either.
  const env = {
    PATH: process.env.PATH,
    HOME: process.env.HOME,
    XDG_CONFIG_HOME: process.env.XDG_CONFIG_HOME,
    LC_ALL: 'C',
  };
  const revParse = async (option: string): Promise<string> => {
    const { stdout } = await promisify(execFile)('git', ['-C', directory, 'rev-parse', option], {
      env,
    });
    return realPath(stdout.replace(/\n$/, ''));
  };
  try {
    const root = await revParse('--show-toplevel').catch(() => revParse('--absolute-git-dir'));
    return isWithin(directory, root) ? root : directory;
  } catch (error) {
    const stderr = String(Object(error).stderr || messageOf(error)).trim();
    throw new Error(
      /not a git repository|invalid gitfile/.test(stderr)
        ? `Can't create a worktree: ${directory} is not in a git repository.`
        : `git can't find the repository of ${directory}: ${stderr}`,
      { cause: error },
    );
  }
}

/**
 * Finds the workspace that contains the directory. If a worktree needs one, registers the
 * repository.
 */
async function workspaceFor(
  lookup: Lookup,
  { cwd = '.', worktree }: ToolingOptions,
): Promise<WorkingDirectory> {
  if (!(await lookup.isLocal()))
    throw new UsageError('On a remote server, --worktree and --extension need --workspace.');
  const path = realPath(resolve(cwd));
  const known = workspaceContaining(await allWorkspaces(lookup), path);
  if (known) return { workspaceId: known.workspaceId, cwdRelative: relative(known.path, path) };
  if (!worktree)
    throw new UsageError(
      'This directory is not in a workspace. Pass --workspace, or run "holdfast workspace add".',
    );
  const [root, client] = [await repositoryOf(path), await lookup.client()];
  const { workspaceId, displayName } = (
    await client.call('workspace.create', { displayName: basename(root) || '/', path: root })
  ).workspace;
  lookup.notify(`${root} is now the workspace ${displayName}.`);
  return { workspaceId, cwdRelative: relative(root, path) };
}

export async function toolingParams(
  lookup: Lookup,
  options: ToolingOptions,
): Promise<Partial<Params<'agent.create'>>> {
  const { worktree, base: baseRef, setup, extension } = options;
  const skills =
    options.skill && (await Promise.all(options.skill.map((each) => loadSkill(lookup, each))));
  const inferWorkspace = (worktree ?? extension) && options.workspace === undefined;
  const directory = inferWorkspace
    ? await workspaceFor(lookup, options)
    : await workingDirectoryOf(lookup, options);
  return {
    ...{ ...directory, skills, mcpServers: options.mcp },
    worktree: worktree ? { baseRef, setup } : undefined,
    extensionPins:
      extension &&
      (await resolvePins(await lookup.client(), directory.workspaceId ?? '', extension)),
  };
}
