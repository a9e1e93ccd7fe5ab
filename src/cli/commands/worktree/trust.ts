// `holdfast worktree trust`: trusts a repository's git settings.
import { relative } from 'node:path';
import { realPath } from '../../../system/paths.js';
import { printable } from '../../io/printable.js';
import { resolveWorkspace } from '../../options/resolve-workspace.js';
import type { CliCommand } from '../common/command.js';

export const worktreeTrust: CliCommand<{ dryRun?: boolean; folder?: string }> = {
  usage: 'worktree trust [workspace]',
  summary: "trust a repository's current git filters and post-checkout hook",
  details:
    'Holdfast runs only the filters and hooks that existed before the first agent started. This lists any that were added or changed since, and trusts them. Defaults to the current repository.',
  examples: ['holdfast worktree trust --dry-run', 'holdfast worktree trust app'],
  configure(command) {
    command
      .option('--dry-run', 'list untrusted settings without trusting them')
      .option('--folder <path>', "the repository's path inside the workspace");
  },
  async run(context, [target = '.'], { dryRun, folder: directory }) {
    const { workspaceId, path } = await resolveWorkspace(context, target);
    const cwdRelative = directory ?? (target === '.' ? relative(path, realPath('.')) : undefined);
    const client = await context.client();
    const result = await client.call('worktree.trust', { workspaceId, cwdRelative, dryRun });
    const { changes, repository } = result;
    const lines = changes.flatMap(({ key, value, files }) => [
      `${key} = ${value}`,
      ...files.map((file) => `  uses ${file}`),
    ]);
    await context.print(result, lines.map(printable).join('\n'));
    if (context.json) return;
    if (changes.length === 0) context.notify(`All of git's settings in ${repository} are trusted.`);
    else context.notify(`These are ${dryRun ? 'not' : 'now'} trusted in ${repository}.`);
  },
};
