// The `holdfast extension` commands: manage a workspace's packages and their settings.
import { createHash } from 'node:crypto';
import { readdir, readFile } from 'node:fs/promises';
import { quote } from '../../protocol/errors.js';
import type { Result } from '../../protocol/methods.js';
import { readSecret } from '../io/read-secret.js';
import { table } from '../io/table.js';
import { collectPairs } from '../options/option-values.js';
import { resolveWorkspace } from '../options/resolve-workspace.js';
import { statArgument } from '../options/stat-argument.js';
import type { CliCommand } from './common/command.js';

async function pathsIn(directory: string, from = ''): Promise<string[]> {
  const paths: string[] = [];
  for (const entry of await readdir(`${directory}/${from}`, { withFileTypes: true })) {
    const path = from + entry.name;
    if (entry.name === '.git') continue;
    if (!entry.isFile() && !entry.isDirectory())
      throw new Error(
        `Can't publish: ${quote(path)} is not a file or a directory. Remove it from the package.`,
      );
    if (/^\.env(?:\.local)?$/.test(entry.name))
      throw new Error(
        `${quote(path)} may hold secrets. Move it out, and use the extension's settings.`,
      );
    paths.push(path, ...(entry.isDirectory() ? await pathsIn(directory, `${path}/`) : []));
  }
  return paths;
}

/**
 * Builds a reproducible archive, since operators trust packages by digest. It is not compressed,
 * because gzip output varies between zlib versions.
 */
async function archiveOf(directory: string): Promise<Buffer> {
  const paths = (await pathsIn(directory)).sort();
  if (!paths.includes('holdfast-extension.json'))
    throw new Error(`${directory} has no holdfast-extension.json.`);
  const { Pack } = await import('tar/pack');
  // Disable hard-link detection, because the supervisor rejects archives that contain links.
  const linkCache = Object.assign(new Map(), { get: () => undefined });
  const pack = new Pack({
    cwd: directory,
    portable: true,
    noMtime: true,
    noDirRecurse: true,
    strict: true,
    linkCache,
    // As in git, keep only the executable bit, so that the umask does not affect the digest.
    filter(_path, stat) {
      const mode = stat.mode ?? 0;
      stat.mode = (mode & ~0o7777) | (mode & 0o100 ? 0o755 : 0o644);
      return true;
    },
  });
  for (const path of paths) pack.add(path);
  return pack.end().concat();
}

export const extensionPublish: CliCommand<{ id?: string }> = {
  usage: 'extension publish <workspace> <source>',
  summary: 'publish a directory or tar archive as a new extension revision',
  examples: [
    'holdfast extension publish app ./review',
    'holdfast extension publish app review.tar.gz',
  ],
  configure: (command) =>
    void command.option('--id <name>', 'extension name (default: the name in the manifest)'),
  async run(context, [target, source = ''], { id }) {
    const data = (await statArgument(source)).isDirectory()
      ? await archiveOf(source)
      : await readFile(source);
    const { workspaceId } = await resolveWorkspace(context, target);
    const packageDigest = createHash('sha256').update(data).digest('hex');
    const result = await (
      await context.client()
    ).call('extension.publish', { workspaceId, extensionId: id, packageDigest, data });
    await context.print(
      result,
      `${result.extension.extensionId}@${result.extension.packageRevision} ${packageDigest}`,
    );
  },
};

export const extensionLs: CliCommand = {
  usage: 'extension ls <workspace>',
  summary: "list a workspace's extensions",
  examples: ['holdfast extension ls app'],
  async run(context, [target]) {
    const { workspaceId } = await resolveWorkspace(context, target);
    const result = await (await context.client()).call('extension.list', { workspaceId });
    const rows = result.extensions.map(
      ({ extensionId, packageRevision, version = '-', skills, mcpServers, description = '' }) => [
        `${extensionId}@${packageRevision}`,
        version,
        skills.join(',') || '-',
        mcpServers.join(',') || '-',
        description,
      ],
    );
    await context.print(
      result,
      table([['EXTENSION', 'VERSION', 'SKILLS', 'SERVERS', 'DESCRIPTION'], ...rows]),
    );
  },
};

function settingsTable({ definitions, values, secrets }: Result<'extension.settings'>): string {
  const rows = Object.entries(definitions).map(
    ([name, { default: initial, required, description = '' }]) => {
      const unset =
        initial === undefined ? (required ? '(required)' : '-') : `${initial} (default)`;
      return [
        name,
        secrets.includes(name)
          ? '(secret)'
          : Object.hasOwn(values, name)
            ? (values[name] ?? '')
            : unset,
        description,
      ];
    },
  );
  return table([['SETTING', 'VALUE', 'DESCRIPTION'], ...rows]);
}

export const extensionSettings: CliCommand<{ set?: Record<string, string>; secret?: string }> = {
  usage: 'extension settings <workspace> <extension>',
  summary: "show or change an extension's settings",
  details: 'Existing sessions keep their settings until you run "holdfast agent extensions --use".',
  examples: [
    'holdfast extension settings app review --set level=strict',
    'holdfast extension settings app review --secret token < token.txt',
  ],
  configure(command) {
    command
      .option(
        '--set <name=value>',
        'save a setting; an empty value unsets it (repeatable)',
        collectPairs,
      )
      .option('--secret <name>', 'save a setting whose value is read from stdin');
  },
  async run(context, [target, extensionId = ''], { set, secret }) {
    const [client, { workspaceId }] = [
      await context.client(),
      await resolveWorkspace(context, target),
    ];
    let result = await client.call('extension.settings', { workspaceId, extensionId });
    if (set ?? secret) {
      const values = { ...set, ...(secret && { [secret]: await readSecret() }) };
      result = await client.call('extension.saveSettings', {
        workspaceId,
        extensionId,
        values,
        expectedRevision: result.revision,
      });
    }
    await context.print(result, settingsTable(result));
  },
};

export const extensionRm: CliCommand = {
  usage: 'extension rm <workspace> <extension>',
  summary: 'remove an extension; sessions that use it keep it',
  examples: ['holdfast extension rm app review'],
  async run(context, [target, extensionId = '']) {
    const { workspaceId } = await resolveWorkspace(context, target);
    await context.print(
      await (await context.client()).call('extension.remove', { workspaceId, extensionId }),
    );
  },
};
