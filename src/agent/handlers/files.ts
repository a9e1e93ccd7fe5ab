// Handlers for the `workspace.*` methods on the files in an agent session's directory.
import { HoldfastError } from '../../protocol/errors.js';
import type { FileMethod } from '../../protocol/methods.js';
import type { Handlers } from '../../session/handler.js';
import { realPath } from '../../system/paths.js';
import { requireAllowed } from '../../workspace/directories.js';
import { listEntries, readPage } from '../../workspace/read-files.js';
import { Scope } from '../../workspace/scope.js';
import { noSuchUpload } from '../../workspace/uploads.js';
import { ViewerFilter } from '../../workspace/viewer-filter.js';
import type { AgentSession } from '../agent-session.js';

async function scopeOf(
  session: AgentSession,
  { restricted, peek = restricted }: { peek?: boolean; restricted?: boolean } = {},
): Promise<Scope> {
  const { description, host, owner } = session;
  const { cwd, binding, sandbox, agent } = description;
  // An unbound session may be running in the home directory, which its owner never chose to share.
  if (peek && !binding)
    throw new HoldfastError(
      'forbidden',
      'This session is bound to no workspace, so only an operator sees its files.',
    );
  if (peek)
    await host.workspaces.ask('requireWorkspace', owner, binding?.workspace?.workspaceId ?? '');
  if (sandbox && !sandbox.workspace)
    throw new HoldfastError(
      'unsupported',
      "This session works in its sandbox's own home, and has no directory outside.",
    );
  const root = agent?.realCwd ?? realPath(cwd);
  requireAllowed(host.settings, owner, root);
  const filter = restricted ? new ViewerFilter(session, binding?.root ?? root) : undefined;
  return new Scope(root, host.settings, filter);
}

export const FILE_HANDLERS: Handlers<FileMethod, AgentSession> = {
  'workspace.files': {
    reply: async (session, params, _, { fit }) =>
      listEntries(
        { jobs: session.host.jobs, owner: session.owner, fit },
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
      session.host.workspaces.ask('upload', session.owner, (await scopeOf(session)).root, params),
  },

  'workspace.uploadStatus': {
    async reply(session, { uploadId, restricted }) {
      const scope = await scopeOf(session, { restricted });
      const status = await session.host.workspaces.ask(
        'uploadStatus',
        session.owner,
        uploadId,
        scope.root,
      );
      if (status) await scope.filter?.requireVisible(scope.resolve(status.path), uploadId);
      if (status) return status;
      throw noSuchUpload(uploadId);
    },
  },
};
