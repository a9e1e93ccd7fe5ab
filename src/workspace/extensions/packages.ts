// Publishes, lists and removes a workspace's extensions. Each package is unpacked under its digest.
import { existsSync, renameSync } from 'node:fs';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import pLimit from 'p-limit';
import { HoldfastError, quote } from '../../protocol/errors.js';
import type { Call, Parsed, Result } from '../../protocol/methods.js';
import type { Extension } from '../../protocol/tooling.js';
import { syncSoon } from '../../store/append-file.js';
import { resolveBlob } from '../../store/blobs.js';
import { readDirectoryIfPresent } from '../../system/files.js';
import { newId } from '../../system/new-id.js';
import type { PackageRecord, WorkspaceEntry } from '../records.js';
import type { WorkspaceStore } from '../workspace-store.js';
import { sha256Of } from '../uploads.js';
import { invalidPackage, readArchive, type ArchiveFiles } from './archive.js';
import { readContents } from './contents.js';
import type { OwnerContext } from '../host.js';

const MAX_EXTENSIONS = 32;
/**
 * How many revisions of an extension's package, and of its settings, are kept. The oldest are
 * dropped.
 */
export const REVISIONS_KEPT = 16;

/** What reading a workspace's extensions needs. */
export type ExtensionReader = Pick<WorkspaceStore, 'directory' | 'rows' | 'requireUsable'>;

/** What changing them needs. */
export type ExtensionWriter = ExtensionReader &
  OwnerContext<'settings' | 'layout'> &
  Pick<WorkspaceStore, 'table' | 'runOnce'>;

/** Only one archive per node is in memory at a time. */
const unpackLimit = pLimit(1);

export function packageDirectory(workspace: ExtensionReader, digest: string): string {
  return `${workspace.directory}/packages/${digest}`;
}

/** Returns an extension's packages, oldest first. */
function packageRevisionsOf(workspace: ExtensionReader, extensionId: string): PackageRecord[] {
  return workspace.rows('packages').filter((each) => each.extensionId === extensionId);
}

export function requirePackage(
  workspace: ExtensionReader,
  { extensionId, packageRevision, packageDigest }: Omit<Parsed<'extension.get'>, 'workspaceId'>,
): PackageRecord {
  workspace.requireUsable();
  const all = packageRevisionsOf(workspace, extensionId);
  if (all.length === 0)
    throw new HoldfastError(
      'not_found',
      `The workspace has no extension ${quote(extensionId)}. extension.list shows the available extensions.`,
    );
  const found = all.findLast(
    (each) =>
      (packageRevision === undefined || packageRevision === each.packageRevision) &&
      (packageDigest === undefined || packageDigest === each.packageDigest),
  );
  if (found) return found;
  const revisions = all.map((each) => each.packageRevision).join(', ');
  throw new HoldfastError(
    'not_found',
    `${extensionId} has no package with that revision and digest. Its revisions are ${revisions}.`,
  );
}

function extensionFacts(workspace: ExtensionReader, record: PackageRecord): Extension {
  const { extensionId, packageRevision, packageDigest, publishedAt, manifest, skills } = record;
  const { name, version, description, mcpServers } = manifest;
  return {
    extensionId,
    packageRevision,
    packageDigest,
    name,
    version,
    description,
    publishedAt,
    settingsRevision:
      workspace.rows('settings').findLast((each) => each.extensionId === extensionId)?.revision ??
      0,
    skills: skills.map((skill) => skill.name),
    mcpServers: Object.keys(mcpServers),
  };
}

export function listExtensions(workspace: ExtensionReader): Result<'extension.list'> {
  workspace.requireUsable();
  const newest = new Map(workspace.rows('packages').map((each) => [each.extensionId, each]));
  return { extensions: [...newest.values()].map((each) => extensionFacts(workspace, each)) };
}

export function getExtension(
  workspace: ExtensionReader,
  params: Parsed<'extension.get'>,
): Result<'extension.get'> {
  const record = requirePackage(workspace, params);
  const packageRevisions = packageRevisionsOf(workspace, params.extensionId).map(
    (each) => each.packageRevision,
  );
  return {
    extension: extensionFacts(workspace, record),
    manifest: record.manifest,
    packageRevisions,
  };
}

/**
 * Moves all unused packages to the trash before the first `await`, so that a concurrent publish
 * never sees a half-deleted package.
 */
export async function removeUnusedPackages(workspace: ExtensionWriter): Promise<void> {
  const used = new Set(workspace.rows('packages').map(({ packageDigest }) => packageDigest));
  const unused = readDirectoryIfPresent(packageDirectory(workspace, '')).filter(
    (digest) => !used.has(digest),
  );
  const moved = unused.map((digest) => {
    const trash = `${workspace.host.layout.trash}/${newId('package')}`;
    renameSync(packageDirectory(workspace, digest), trash);
    return trash;
  });
  for (const trash of moved) await rm(trash, { recursive: true, force: true });
}

async function storePackageFiles(
  workspace: ExtensionWriter,
  digest: string,
  files: ArchiveFiles,
): Promise<void> {
  const directory = packageDirectory(workspace, digest);
  if (existsSync(directory)) return;
  const staging = `${workspace.host.layout.trash}/${newId('package')}`;
  try {
    for (const each of [staging, dirname(directory)])
      await mkdir(each, { recursive: true, mode: 0o700 });
    for (const [path, { data, executable }] of files) {
      await mkdir(dirname(`${staging}/${path}`), { recursive: true, mode: 0o700 });
      // Read-only, because sessions share these files through hard links.
      await writeFile(`${staging}/${path}`, data, { mode: executable ? 0o500 : 0o400, flag: 'wx' });
    }
    await rename(staging, directory);
    for (const path of ['', ...files.keys()]) syncSoon(`${directory}/${path}`);
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}

export async function publishExtension(
  workspace: ExtensionWriter,
  call: Call<'extension.publish'>,
): Promise<Result<'extension.publish'>> {
  const { params } = call;
  const { layout, settings } = workspace.host;
  const {
    extensionId,
    revision: packageRevision,
    operationId,
    replayed,
  } = await workspace.runOnce(call, (commit) =>
    unpackLimit(async () => {
      const bytes = resolveBlob(layout, workspace.owner, params.data);
      const digest = sha256Of(bytes);
      if (digest !== params.packageDigest)
        throw invalidPackage(`its SHA-256 is ${digest}, which does not match packageDigest`);
      const files = await readArchive(bytes, settings['limits.extension']);
      const contents = await readContents(settings, files, params);

      const id = params.extensionId ?? contents.manifest.name;
      const earlier = packageRevisionsOf(workspace, id);
      const last = earlier.at(-1);
      const receipt = { extensionId: id, operationId: newId('op') };
      if (
        last?.packageDigest === digest &&
        JSON.stringify(last.manifest) === JSON.stringify(contents.manifest)
      )
        return commit({}, { ...receipt, revision: last.packageRevision });
      if (!last && listExtensions(workspace).extensions.length >= MAX_EXTENSIONS)
        throw new HoldfastError(
          'capacity_exceeded',
          `A workspace has at most ${MAX_EXTENSIONS} extensions. Remove one first.`,
        );

      await storePackageFiles(workspace, digest, files);
      const revision = (last?.packageRevision ?? 0) + 1;
      const record = {
        ...contents,
        extensionId: id,
        packageRevision: revision,
        publishedAt: Date.now(),
      };
      const rows: WorkspaceEntry['rows'] = earlier
        .slice(0, 1 - REVISIONS_KEPT)
        .map((each) => ['packages', `${id}.${each.packageRevision}`]);
      const committed = commit(
        { rows: [...rows, ['packages', `${id}.${revision}`, record]] },
        { ...receipt, revision },
      );
      await removeUnusedPackages(workspace);
      return committed;
    }),
  );
  return {
    extension: extensionFacts(
      workspace,
      requirePackage(workspace, { extensionId, packageRevision }),
    ),
    operationId,
    replayed,
  };
}

export async function removeExtension(
  workspace: ExtensionWriter,
  call: Call<'extension.remove'>,
): Promise<Result<'extension.remove'>> {
  const { extensionId } = call.params;
  const { replayed } = await workspace.runOnce(call, async (commit) => {
    requirePackage(workspace, { extensionId });
    const rows = (['packages', 'settings'] as const).flatMap((table) =>
      [...workspace.table(table).keys()]
        .filter((key) => key.startsWith(`${extensionId}.`))
        .map((key): [typeof table, string] => [table, key]),
    );
    commit({ rows }, {});
    await removeUnusedPackages(workspace);
    return {};
  });
  return { replayed };
}
