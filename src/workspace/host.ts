// What workspaces need from their node.
import type { Settings } from '../config/settings.js';
import type { DiskReserve } from '../store/disk-reserve.js';
import type { Layout } from '../store/layout.js';
import type { Logger } from '../system/logger.js';

export interface WorkspaceHost {
  node: string;
  settings: Settings;
  layout: Layout;
  log: Logger;
  disk: DiskReserve;
  hasSession(sessionId: string): boolean;
  /** The id of an unfinished session that is bound to the workspace. */
  sessionUsing(owner: string, workspaceId: string): string | undefined;
  /** That of one which started within the directory, and that of a workspace within it. */
  sessionIn(owner: string, directory: string): string | undefined;
  workspaceIn(owner: string, directory: string): string | undefined;
  /** The ids of all unfinished sessions that started within the directory. */
  sessionsIn(owner: string, directory: string): string[];
  isUnfinished(sessionId: string): boolean;
  /** When an agent or a sandbox first could write in the repository, as far as is known. Or `Infinity`. */
  firstExposure(owner: string, repository: { top: string; commonDir: string }): number;
}
