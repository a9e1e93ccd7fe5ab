// What workspaces need from their node. Each module picks only the members that it uses.
import type { Settings } from '../config/settings.js';
import type { Params } from '../protocol/methods.js';
import type { SessionFacts } from '../protocol/session.js';
import type { Binding } from '../store/description.js';
import type { DiskReserve } from '../store/disk-reserve.js';
import type { Layout } from '../store/layout.js';
import type { Logger } from '../system/logger.js';

/** How a terminal's program ended. It has no exit code if it was killed, closed or lost. */
export interface TerminalEnd {
  exitCode?: number;
  output: string;
}

/** This node's sessions. Each call is retried while the session's shard restarts. */
export interface LocalSessions {
  facts(sessionId: string): Promise<SessionFacts | undefined>;
  /** Returns the terminal's id. A repeat with the same key starts nothing. */
  startTerminal(
    owner: string,
    key: string,
    params: Params<'terminal.start'>,
    binding?: Binding,
  ): Promise<string>;
  waitForEnd(sessionId: string): Promise<TerminalEnd>;
  /** These do nothing if the session does not exist. */
  close(sessionId: string): Promise<void>;
  delete(sessionId: string): Promise<void>;
}

export interface WorkspaceHost {
  node: string;
  settings: Settings;
  layout: Layout;
  log: Logger;
  disk: DiskReserve;
  sessions: LocalSessions;
  /** Whether the session is `ancestorId`, or one of its tasks at any depth. */
  descendsFrom(sessionId: string, ancestorId: string): boolean;
  hasSession(sessionId: string): boolean;
  isUnfinished(sessionId: string): boolean;
  /** Returns the id of an unfinished session that is bound to the workspace. */
  sessionUsing(owner: string, workspaceId: string): string | undefined;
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
