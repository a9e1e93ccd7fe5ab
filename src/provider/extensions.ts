// The provider's `extensions` member: a workspace's extensions, and those that a session has
// pinned.
import type { Params, Result } from '../protocol/methods.js';
import type { Operation } from '../protocol/session.js';
import type { Extension, Manifest, Pin } from '../protocol/tooling.js';
import {
  bytesOf,
  type ProviderCalls,
  type CommandOptions,
  type CallerParams,
  type RequestOptions,
} from './calls.js';
import { completed, operationAs, type ProviderOperation, type Query } from './operations.js';
import { UNREPORTED } from './unreported.js';

/** A failed apply waits for a retry or a rollback. A rollback ends with the status `cancelled`. */
const APPLY_STATES = {
  pending: 'preparing',
  running: 'preparing',
  completed: 'active',
  cancelled: 'active',
  failed: 'recovery_required',
  recovery_blocked: 'recovery_required',
} as const satisfies Record<Operation['status'], string>;

type Pinned = Omit<Result<'agent.extensions'>, 'operation' | 'replayed'> & {
  sessionId: string;
  operation?: ProviderOperation<'apply_extensions'> & {
    state: (typeof APPLY_STATES)[Operation['status']];
    mode: 'apply' | 'recoverPrevious';
    revision: number;
  };
};

/** The front end's type requires these, but Holdfast's packages have no compiler and no target. */
const PLACEHOLDERS = {
  schemaVersion: UNREPORTED,
  compilerVersion: UNREPORTED,
  target: { platform: UNREPORTED, arch: UNREPORTED },
} as const;

type CatalogEntry = Extension & {
  pin: Pin;
  byteLength: typeof UNREPORTED;
  manifest: typeof PLACEHOLDERS & {
    name: string;
    version: string;
    components: ('skills' | 'mcp')[];
  };
};

type PackageOperation<Type extends string> = ProviderOperation<Type> & {
  kind: 'publish' | 'settings';
  state: 'settled';
  extensionId: string;
  revision: number;
  packageDigest: string | null;
};

export interface ExtensionsMember {
  list(
    workspaceId: string,
    options: RequestOptions,
  ): Promise<{ supported: true; extensions: CatalogEntry[] }>;
  package(
    workspaceId: string,
    pin: Pin,
    options: RequestOptions,
  ): Promise<CatalogEntry & { manifest: Manifest }>;
  publish(
    workspaceId: string,
    extensionId: string | undefined,
    packageDigest: string,
    manifest: Params<'extension.publish'>['manifest'],
    archive: Blob | Uint8Array,
    options: CommandOptions,
  ): Promise<PackageOperation<'publish_extension'> & { extension: Extension }>;
  settings(
    workspaceId: string,
    extensionId: string,
    options: RequestOptions,
  ): Promise<Result<'extension.settings'> & { settingsRevision: number; configuredKeys: string[] }>;
  saveSettings(
    workspaceId: string,
    extensionId: string,
    expectedRevision: number,
    values: Params<'extension.saveSettings'>['values'],
    options: CommandOptions,
  ): Promise<PackageOperation<'save_extension_settings'> & { settingsRevision: number }>;
  query(id: string, options: RequestOptions): Promise<Pinned>;
  apply(
    id: string,
    change: CallerParams<'agent.applyExtensions'>,
    options: CommandOptions,
  ): Promise<Pinned>;
  operation: Query<Pinned>;
  resume(
    id: string,
    operationId: string,
    recoverPrevious: boolean,
    options: RequestOptions,
  ): Promise<Pinned>;
}

/** The front end compares pins as JSON, so their fields are always in this order. */
function pinOf({ extensionId, packageRevision, packageDigest, settingsRevision }: Pin): Pin {
  return { extensionId, packageRevision, packageDigest, settingsRevision };
}

function catalogEntry(extension: Extension): CatalogEntry {
  const { name, version = '', skills, mcpServers } = extension;
  const components: CatalogEntry['manifest']['components'] = [];
  if (skills.length > 0) components.push('skills');
  if (mcpServers.length > 0) components.push('mcp');
  const manifest = { ...PLACEHOLDERS, name, version, components };
  return { ...extension, pin: pinOf(extension), byteLength: UNREPORTED, manifest };
}

function pinnedOf(sessionId: string, found: Result<'agent.extensions'>): Pinned {
  const { revision, supported, operation, replayed } = found;
  return {
    ...{ sessionId, revision, supported },
    extensions: found.extensions.map(pinOf),
    requestedExtensions: found.requestedExtensions.map(pinOf),
    operation: operation && {
      ...operationAs('apply_extensions', operation, sessionId, replayed),
      state: APPLY_STATES[operation.status],
      mode: operation.status === 'cancelled' ? 'recoverPrevious' : 'apply',
      revision,
    },
  };
}

export function extensionsMember({ call, query }: ProviderCalls): ExtensionsMember {
  return {
    list: async (workspaceId, options) => ({
      supported: true,
      extensions: (await call('extension.list', { workspaceId }, options)).extensions.map(
        catalogEntry,
      ),
    }),
    async package(workspaceId, { extensionId, packageRevision, packageDigest }, options) {
      const { extension, manifest } = await call(
        'extension.get',
        { workspaceId, extensionId, packageRevision, packageDigest },
        options,
      );
      const entry = catalogEntry(extension);
      return { ...entry, manifest: { ...manifest, ...entry.manifest } };
    },
    async publish(workspaceId, extensionId, packageDigest, manifest, archive, options) {
      const data = await bytesOf(archive);
      const result = await call(
        'extension.publish',
        { workspaceId, extensionId, packageDigest, manifest, data },
        options,
      );
      const { extension } = result;
      return {
        ...completed('publish_extension', result),
        kind: 'publish',
        state: 'settled',
        extensionId: extension.extensionId,
        revision: extension.packageRevision,
        packageDigest,
        extension,
      };
    },
    async settings(workspaceId, extensionId, options) {
      const found = await call('extension.settings', { workspaceId, extensionId }, options);
      const configuredKeys = [...Object.keys(found.values), ...found.secrets];
      return { ...found, settingsRevision: found.revision, configuredKeys };
    },
    async saveSettings(workspaceId, extensionId, expectedRevision, values, options) {
      const result = await call(
        'extension.saveSettings',
        { workspaceId, extensionId, expectedRevision, values },
        options,
      );
      const { revision } = result;
      return {
        ...completed('save_extension_settings', result),
        kind: 'settings',
        state: 'settled',
        extensionId,
        packageDigest: null,
        revision,
        settingsRevision: revision,
      };
    },
    query: async (sessionId, options) =>
      pinnedOf(sessionId, await call('agent.extensions', { sessionId }, options)),
    async apply(sessionId, { expectedConfigRevision, extensions }, options) {
      // Callers may pass whole entries from `list`, so only the pin's fields are sent.
      const params = { sessionId, expectedConfigRevision, extensions: extensions.map(pinOf) };
      return pinnedOf(sessionId, await call('agent.applyExtensions', params, options));
    },
    async operation(sessionId, operationId, options) {
      // The operation is read first, so that the rest of the result is at least as new.
      const operation = await query(sessionId, operationId, options);
      const found = await call('agent.extensions', { sessionId }, options);
      return pinnedOf(sessionId, { ...found, operation });
    },
    async resume(sessionId, operationId, recoverPrevious, options) {
      const params = { sessionId, operationId, recoverPrevious };
      return pinnedOf(sessionId, await call('agent.resumeExtensions', params, options));
    },
  };
}
