// Stores an extension's settings, and resolves pins. A pin selects a package revision and a
// settings revision.
import { HoldfastError, quote, revisionConflict } from '../../protocol/errors.js';
import type { Call, Result } from '../../protocol/methods.js';
import type { Pin } from '../../protocol/tooling.js';
import { newId } from '../../system/new-id.js';
import type { PackageRecord, SettingsRecord, WorkspaceEntry } from '../records.js';
import { extensionServer } from './server-commands.js';
import {
  packageDirectory,
  requirePackage,
  REVISIONS_KEPT,
  type ExtensionReader,
  type ExtensionWriter,
} from './packages.js';
import type { OwnerContext } from '../host.js';

/**
 * Everything that a session needs to use a pinned extension. The field names are a stored format.
 */
export interface PinnedExtension extends PackageRecord {
  settingsRevision: number;
  /** The settings' values, with defaults filled in. */
  values: Record<string, string>;
  /** The directory of the package's files, in the workspace's state. */
  source: string;
}

function savedSettings(
  workspace: ExtensionReader,
  extensionId: string,
  revision?: number,
): SettingsRecord {
  const found = workspace
    .rows('settings')
    .findLast(
      (each) =>
        each.extensionId === extensionId && (revision === undefined || revision === each.revision),
    );
  if (found || !revision) return found ?? { extensionId, revision: 0, values: {}, secrets: [] };
  throw new HoldfastError('not_found', `${extensionId} has no settings revision ${revision}.`);
}

export function getSettings(
  workspace: ExtensionReader,
  extensionId: string,
  wantedRevision?: number,
): Result<'extension.settings'> {
  const definitions = requirePackage(workspace, { extensionId }).manifest.settings;
  const {
    revision,
    values,
    secrets: storedSecrets,
  } = savedSettings(workspace, extensionId, wantedRevision);
  const secrets = Object.keys(values).filter(
    (name) => storedSecrets.includes(name) || definitions[name]?.secret,
  );
  const visible = Object.entries(values).filter(([name]) => !secrets.includes(name));
  return { extensionId, revision, values: Object.fromEntries(visible), secrets, definitions };
}

export async function saveSettings(
  workspace: ExtensionWriter,
  call: Call<'extension.saveSettings'>,
): Promise<Result<'extension.saveSettings'>> {
  const { extensionId, expectedRevision, values: changes } = call.params;
  const { revision, operationId, replayed } = await workspace.runOnce(call, (commit) => {
    const definitions = requirePackage(workspace, { extensionId }).manifest.settings;
    const previous = savedSettings(workspace, extensionId);
    if (expectedRevision !== previous.revision)
      throw revisionConflict("The extension's configuration", previous.revision);
    const isDefined = (name: string): boolean => Object.hasOwn(definitions, name);
    const unknown = Object.keys(changes).find((name) => !isDefined(name));
    if (unknown !== undefined)
      throw new HoldfastError(
        'invalid_request',
        `${extensionId} has no setting ${quote(unknown)}. It has ${Object.keys(definitions).join(', ') || 'none'}.`,
      );
    const merged = Object.entries({ ...previous.values, ...changes }).filter(
      ([name, value]) => value !== '' && isDefined(name),
    );
    const secrets = merged.flatMap(([name]) =>
      definitions[name]?.secret ||
      (previous.secrets.includes(name) && !Object.hasOwn(changes, name))
        ? name
        : [],
    );
    const next = {
      extensionId,
      revision: previous.revision + 1,
      values: Object.fromEntries(merged),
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

export function resolvePin(
  workspace: ExtensionReader & OwnerContext<'settings'>,
  pin: Pin,
): PinnedExtension {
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
