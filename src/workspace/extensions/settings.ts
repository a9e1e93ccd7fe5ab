// An extension's settings, and the pins that join a revision of them to a package.
import { HoldfastError, quote, revisionConflict } from '../../protocol/errors.js';
import type { Call, Result } from '../../protocol/methods.js';
import type { Pin } from '../../protocol/tooling.js';
import { newId } from '../../system/new-id.js';
import type {
  PackageRecord,
  SettingsRecord,
  WorkspaceEntry,
  WorkspaceStore,
} from '../workspace-store.js';
import { extensionServer } from './server-commands.js';
import { packageDirectory, requirePackage, REVISIONS_KEPT } from './packages.js';

/** All that a session needs of a pin. These names are a stored format. */
export interface PinnedExtension extends PackageRecord {
  settingsRevision: number;
  /** With the defaults filled in. */
  values: Record<string, string>;
  /** The package's files, in the workspace's state. */
  source: string;
}

function savedSettings(
  workspace: WorkspaceStore,
  extensionId: string,
  revision?: number,
): SettingsRecord {
  const found = workspace
    .rows('settings')
    .findLast(
      (each) => each.extensionId === extensionId && each.revision === (revision ?? each.revision),
    );
  if (found || !revision) return found ?? { extensionId, revision: 0, values: {}, secrets: [] };
  throw new HoldfastError('not_found', `${extensionId} has no settings of revision ${revision}.`);
}

export function getSettings(
  workspace: WorkspaceStore,
  extensionId: string,
  at?: number,
): Result<'extension.settings'> {
  const definitions = requirePackage(workspace, { extensionId }).manifest.settings;
  const { revision, values, secrets: known } = savedSettings(workspace, extensionId, at);
  const secrets = Object.keys(values).filter(
    (name) => known.includes(name) || definitions[name]?.secret,
  );
  const shown = Object.entries(values).filter(([name]) => !secrets.includes(name));
  return { extensionId, revision, values: Object.fromEntries(shown), secrets, definitions };
}

export async function saveSettings(
  workspace: WorkspaceStore,
  call: Call<'extension.saveSettings'>,
): Promise<Result<'extension.saveSettings'>> {
  const { extensionId, expectedRevision, values: given } = call.params;
  const {
    revision,
    operationId = '',
    replayed,
  } = await workspace.runOnce(call, (commit) => {
    const definitions = requirePackage(workspace, { extensionId }).manifest.settings;
    const before = savedSettings(workspace, extensionId);
    if (expectedRevision !== before.revision)
      throw revisionConflict("The extension's configuration", before.revision);
    const isKnown = (name: string): boolean => Object.hasOwn(definitions, name);
    const unknown = Object.keys(given).find((name) => !isKnown(name));
    if (unknown !== undefined)
      throw new HoldfastError(
        'invalid_request',
        `${extensionId} has no setting ${quote(unknown)}. It has ${Object.keys(definitions).join(', ') || 'none'}.`,
      );
    const kept = Object.entries({ ...before.values, ...given }).filter(
      ([name, value]) => value !== '' && isKnown(name),
    );
    const secrets = kept.flatMap(([name]) =>
      definitions[name]?.secret || (before.secrets.includes(name) && !Object.hasOwn(given, name))
        ? name
        : [],
    );
    const next = {
      extensionId,
      revision: before.revision + 1,
      values: Object.fromEntries(kept),
      secrets,
    };
    const rows: WorkspaceEntry['rows'] = [
      ['settings', `${extensionId}.${next.revision}`, next],
      ['settings', `${extensionId}.${next.revision - REVISIONS_KEPT}`],
    ];
    return commit({ rows }, { revision: next.revision, operationId: newId('op') });
  });
  return { ...getSettings(workspace, extensionId, revision), operationId, replayed };
}

export function resolvePin(workspace: WorkspaceStore, pin: Pin): PinnedExtension {
  const record = requirePackage(workspace, pin);
  const { extensionId, manifest, packageDigest } = record;
  const { revision: settingsRevision, values: saved } = savedSettings(
    workspace,
    extensionId,
    pin.settingsRevision,
  );
  const values = Object.entries(manifest.settings).map(
    ([name, { default: initial = '', required }]) => {
      const value = Object.hasOwn(saved, name) ? saved[name] : initial;
      if (value || !required) return [name, value];
      throw new HoldfastError(
        'invalid_request',
        `${extensionId} needs the setting ${name}. Save it first (extension.saveSettings).`,
      );
    },
  );
  for (const entry of Object.values(manifest.mcpServers))
    extensionServer(workspace.host.settings, record, entry);
  return {
    ...record,
    settingsRevision,
    values: Object.fromEntries(values),
    source: packageDirectory(workspace, packageDigest),
  };
}
