// The handlers of the `workspace.*` methods on the files in an agent session's folder.
import { HoldfastError } from '../../protocol/errors.js';
import type { FileMethod } from '../../protocol/methods.js';
import type { Handlers } from '../../session/handler.js';
import { realPath } from '../../system/paths.js';
import { requireAllowed } from '../../workspace/folders.js';
import { listEntries, readPage } from '../../workspace/read-files.js';
import { Scope } from '../../workspace/scope.js';
import { noSuchUpload } from '../../workspace/uploads.js';
import type { AgentSession } from '../agent-session.js';

async function scopeOf({ description, host, owner }: AgentSession, peek?: boolean): Promise<Scope> {
  const { cwd, binding, sandbox, agent } = description;
  // Its folder may be the home folder, which its owner never chose to show.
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
      "This session works in its sandbox's own home, and has no folder outside.",
    );
  const root = agent?.realCwd ?? realPath(cwd);
  requireAllowed(host.settings, owner, root);
  return new Scope(root, host.settings);
}

export const FILE_HANDLERS: Handlers<FileMethod, AgentSession> = {
  'workspace.files': {
    answer: async (session, params, _, { fit }) =>
      listEntries(
        { jobs: session.host.jobs, owner: session.owner, fit },
        await scopeOf(session, params.peek),
        params,
      ),
  },

  'workspace.readFile': {
    answer: async (session, params, _, call) =>
      readPage(
        call,
        await scopeOf(session, params.peek),
        params,
        session.host.settings['limits.read'],
      ),
  },

  // An upload has a record of its own, and so needs no receipt.
  'workspace.upload': {
    answer: async (session, params) =>
      session.host.workspaces.ask('upload', session.owner, (await scopeOf(session)).root, params),
  },

  'workspace.uploadStatus': {
    async answer(session, { uploadId }) {
      const status = await session.host.workspaces.ask(
        'uploadStatus',
        session.owner,
        uploadId,
        (await scopeOf(session)).root,
      );
      if (status) return status;
      throw noSuchUpload(uploadId);
    },
  },
};
