// What workspaces need from their node. Each module picks only the members that it uses.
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
  isUnfinished(sessionId: string): boolean;
  /** Returns the id of an unfinished session that is bound to the workspace. */
  sessionUsing(owner: string, workspaceId: string): string | undefined;
  /** Returns the id of an unfinished session that started inside the directory. */
  sessionIn(owner: string, directory: string): string | undefined;
  /** Returns the ids of all unfinished sessions that started inside the directory. */
  sessionsIn(owner: string, directory: string): string[];
  /** Returns the id of a workspace inside the directory. */
  workspaceIn(owner: string, directory: string): string | undefined;
  /** Returns the earliest known time at which an agent or a sandbox could write to the repository, or `Infinity`. */
  firstExposure(owner: string, repository: { top: string; commonDir: string }): number;
}

/** The owner that an operation acts for, with the members of the host that the operation uses. */
export interface OwnerContext<Member extends keyof WorkspaceHost> {
  owner: string;
  host: Pick<WorkspaceHost, Member>;
}
