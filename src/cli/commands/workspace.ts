// The `holdfast workspace` commands that create, list, remove and repair workspaces.
import { basename, resolve } from 'node:path';
import type { Workspace } from '../../protocol/workspace.js';
import { printable } from '../io/printable.js';
import { table } from '../io/table.js';
import { UsageError } from '../io/usage-error.js';
import { allWorkspaces, reportDamage, resolveWorkspace } from '../options/resolve-workspace.js';
import { shortId } from '../resolve-session.js';
import type { CliCommand } from './common/command.js';
import type { Context } from './common/context.js';

function printNew(context: Context, workspace: Workspace): Promise<void> {
  const { displayName, path, node, workspaceId } = workspace;
  if (!context.json) context.notify(`The workspace ${displayName} is ${path}, on ${node}.`);
  return context.print({ workspace }, workspaceId);
}

export const workspaceAdd: CliCommand<{ name?: string; node?: string }> = {
  usage: 'workspace add [directory]',
  summary: 'register a directory as a workspace (default: the current one)',
  examples: ['holdfast workspace add', 'holdfast workspace add /srv/app --node build-1 --name app'],
  configure(command) {
    command
      .option('-n, --name <name>', "workspace name (default: the directory's name)")
      .option('--node <name>', 'node that has the directory');
  },
  async run(context, [directory = '.'], { name, node }) {
    const path =
      (await context.isLocal()) || !/^[/~]/.test(directory) ? resolve(directory) : directory;
    const client = await context.client();
    const displayName = name ?? (basename(path) || '/');
    await printNew(
      context,
      (await client.call('workspace.create', { displayName, path, node })).workspace,
    );
  },
};

export const workspaceCreate: CliCommand<{ node?: string; from?: string; folder?: string }> = {
  usage: 'workspace create <name>',
  summary: 'create an empty workspace, or one inside another',
  examples: [
    'holdfast workspace create scratch',
    'holdfast workspace create api --from app --folder services/api',
  ],
  configure(command) {
    command
      .option('--node <name>', 'create it on this node')
      .option('--from <workspace>', 'use a subdirectory of this workspace')
      .option('--folder <path>', 'with --from: the subdirectory');
  },
  async run(context, [displayName = ''], { node, from, folder: directory }) {
    if (directory !== undefined && from === undefined)
      throw new UsageError('--folder needs --from.');
    const sourceWorkspaceId = from && (await resolveWorkspace(context, from)).workspaceId;
    const params = { displayName, node, sourceWorkspaceId, cwdRelative: directory };
    await printNew(
      context,
      (await (await context.client()).call('workspace.create', params)).workspace,
    );
  },
};

export const workspaceLs: CliCommand = {
  usage: 'workspace ls',
  summary: 'list the workspaces',
  examples: ['holdfast workspace ls'],
  async run(context) {
    const workspaces = await allWorkspaces(context);
    reportDamage(context, workspaces);
    const rows = workspaces.map(({ workspaceId, displayName, node, state, path }) => [
      shortId(workspaceId),
      displayName,
      node,
      state,
      path,
    ]);
    await context.print({ workspaces }, table([['ID', 'NAME', 'NODE', 'STATE', 'PATH'], ...rows]));
  },
};

export const workspaceRm: CliCommand = {
  usage: 'workspace rm <workspace>',
  summary: 'unregister a workspace and keep its files',
  examples: ['holdfast workspace rm scratch'],
  async run(context, [target]) {
    const { workspaceId } = await resolveWorkspace(context, target);
    await context.print(await (await context.client()).call('workspace.remove', { workspaceId }));
  },
};

export const workspaceRepair: CliCommand = {
  usage: 'workspace repair <workspace>',
  summary: "rebuild a damaged workspace's record and list of worktrees",
  examples: ['holdfast workspace repair app'],
  async run(context, [target]) {
    const { workspaceId } = await resolveWorkspace(context, target);
    const result = await (await context.client()).call('workspace.repair', { workspaceId });
    const { workspace, worktrees, keptIn } = result;
    const outcome = keptIn
      ? `is repaired. Worktrees: ${worktrees.length}. The damaged files are kept in ${keptIn}.`
      : 'needs no repair.';
    await context.print(result, printable(`The workspace ${workspace.displayName} ${outcome}`));
  },
};
