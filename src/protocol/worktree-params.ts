// The params that several `workspace.*` and `worktree.*` methods share.
import * as z from 'zod';
import { relativePath, workspaceId, worktreeId } from './workspace.js';

export const worktreeParams = { workspaceId, worktreeId };

export const restricted = z
  .boolean()
  .optional()
  .describe(
    "Returns only [what a viewer may see](workspaces.md#what-a-viewer-gets). Always set for a viewer's token.",
  );

export const checkpointId = z.number().int().min(1);

export const turnId = z.string().max(128);

export const cwdRelative = relativePath.optional().describe('A directory inside the workspace.');

export const knownRevision = z
  .string()
  .max(128)
  .optional()
  .describe(
    'A `revision` from an earlier call. If it is still current, the result is `unchanged` and has no content.',
  );
export const unchanged = z
  .boolean()
  .optional()
  .describe('Set if `knownRevision` is still current.');
