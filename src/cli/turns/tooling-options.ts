// The options of `agent run` that give the agent its worktree and its tools.
import { readFile, stat } from 'node:fs/promises';
import { basename, relative, resolve } from 'node:path';
import { Option, type Command } from 'commander';
import type { Params } from '../../protocol/methods.js';
import type { Skill } from '../../protocol/tooling.js';
import { realPath } from '../../system/paths.js';
import { UsageError } from '../command.js';
import type { Context } from '../context.js';
import { repeated } from '../option-values.js';
import { allWorkspaces, resolvePins, workspaceHolding } from '../resolve-workspace.js';
import { placeOf, type CreationOptions, type Place } from '../start-options.js';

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
      new Option('--base <ref>', 'start that from this commit (default: HEAD)').implies({
        worktree: true,
      }),
    )
    .addOption(
      new Option('--setup <command>', 'run this in the worktree first').implies({ worktree: true }),
    )
    .option('--skill <path>', 'give it a SKILL.md, or that of a folder (repeatable)', repeated)
    .option('--mcp <server>', "give it one of the operator's MCP servers (repeatable)", repeated)
    .option(
      '--extension <name[@revision]>',
      "pin one of the workspace's extensions (repeatable)",
      repeated,
    );
}

async function skillAt(given: string): Promise<Skill> {
  const { readSkill, SKILL_FILE } = await import('../../workspace/extensions/skill-file.js');
  const path = (await stat(given)).isDirectory() ? `${given}/${SKILL_FILE}` : given;
  const skill = readSkill(await readFile(path, 'utf8'));
  if (typeof skill === 'string') throw new Error(`${path} ${skill}.`);
  return skill;
}

/** The workspace that holds the folder. For a worktree, the folder is registered if none does. */
async function workspaceFor(
  context: Context,
  { cwd = '.', worktree }: ToolingOptions,
): Promise<Place> {
  if (!(await context.isLocal()))
    throw new UsageError('--worktree and --extension need --workspace.');
  const path = realPath(resolve(cwd));
  const known = workspaceHolding(await allWorkspaces(context), path);
  if (known) return { workspaceId: known.workspaceId, cwdRelative: relative(known.path, path) };
  if (!worktree) throw new UsageError('This folder is in no workspace. Give --workspace.');
  const client = await context.client();
  const { workspaceId, displayName } = (
    await client.call('workspace.create', { displayName: basename(path) || '/', path })
  ).workspace;
  context.say(`This folder is now the workspace ${displayName}.`);
  return { workspaceId };
}

export async function toolingParams(
  context: Context,
  options: ToolingOptions,
): Promise<Partial<Params<'agent.create'>>> {
  const { worktree, base: baseRef, setup, extension } = options;
  const skills = options.skill && (await Promise.all(options.skill.map(skillAt)));
  const implied = (worktree ?? extension) && options.workspace === undefined;
  const place = implied ? await workspaceFor(context, options) : await placeOf(context, options);
  return {
    ...{ ...place, skills, mcpServers: options.mcp },
    worktree: worktree ? { baseRef, setup } : undefined,
    extensionPins:
      extension && (await resolvePins(await context.client(), place.workspaceId ?? '', extension)),
  };
}
