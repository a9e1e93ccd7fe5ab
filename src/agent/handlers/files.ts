// Handlers for the `workspace.*` methods on the files in an agent session's directory.
import { HoldfastError } from '../../protocol/errors.js';
import { realPath } from '../../system/paths.js';
import { requireAllowed } from '../../workspace/directories.js';
import { listEntries, readPage } from '../../workspace/read-files.js';
import { Scope } from '../../workspace/scope.js';
import { noSuchUpload } from '../../workspace/uploads.js';
import { ViewerFilter } from '../../workspace/viewer-filter.js';
import type { AgentHost } from '../agent-host.js';
import type { StoreView } from '../core/store.js';
import type { HandlerGroup } from './deps.js';

interface Deps {
  readonly store: Pick<StoreView, 'owner' | 'description'>;
  readonly host: Pick<AgentHost, 'settings' | 'layout' | 'jobs' | 'workspaces'>;
}

/** The files that the caller may access. `peek` and `restricted` are set for callers below operator. */
async function scopeOf(
  session: Deps,
  { restricted, peek = restricted }: { peek?: boolean; restricted?: boolean } = {},
): Promise<Scope> {
  const { host } = session;
  const { description, owner } = session.store;
  const { cwd, binding, sandbox, agent } = description;
  // An unbound session may be running in the home directory, which its owner never chose to share.
  if (peek && !binding)
    throw new HoldfastError(
      'forbidden',
      'This session is not bound to a workspace, so only an operator can see its files.',
    );
  if (peek)
    await host.workspaces.ask('requireWorkspace', owner, binding?.workspace?.workspaceId ?? '');
  if (sandbox && !sandbox.workspace)
    throw new HoldfastError(
      'unsupported',
      "This session works in its sandbox's private home directory, whose files can't be reached from outside.",
    );
  const root = agent?.realCwd ?? realPath(cwd);
  requireAllowed(host.settings, owner, root);
  const filter = restricted ? new ViewerFilter({ owner, host }, binding?.root ?? root) : undefined;
  return new Scope(root, host.settings, filter);
}

export const FILE_HANDLERS = {
  'workspace.files': {
    reply: async (session, params, _, { fit }) =>
      listEntries(
        { jobs: session.host.jobs, owner: session.store.owner, fit },
        await scopeOf(session, params),
        params,
      ),
  },

  'workspace.readFile': {
    reply: async (session, params, _, call) =>
      readPage(call, await scopeOf(session, params), params, session.host.settings['limits.read']),
  },

  // An upload has its own record, so it needs no receipt.
  'workspace.upload': {
    reply: async (session, params) =>
      session.host.workspaces.ask(
        'upload',
        session.store.owner,
        (await scopeOf(session)).root,
        params,
      ),
  },

  'workspace.uploadStatus': {
    async reply(session, { uploadId, restricted }) {
      const scope = await scopeOf(session, { restricted });
      const status = await session.host.workspaces.ask(
        'uploadStatus',
        session.store.owner,
        uploadId,
        scope.root,
      );
      if (status) await scope.filter?.requireVisible(scope.resolve(status.path), uploadId);
      if (status) return status;
      throw noSuchUpload(uploadId);
    },
  },
} satisfies HandlerGroup<Deps>;
