// The paths of everything in the state directory.
import { chmodSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { isSessionId, NAME_PATTERN } from '../protocol/names.js';

export interface SessionKey {
  sessionId: string;
  owner: string;
}

export class Layout {
  readonly sessions: string;
  /** One small file per deleted session, kept while its idempotency keys and operations matter. */
  readonly tombstones: string;
  /** Session directories are moved here before deletion, so a crash leaves no partial session. */
  readonly trash: string;
  readonly keepers: string;
  readonly nats: string;
  readonly natsConfig: string;
  readonly logs: string;
  readonly sshAgents: string;
  readonly blobs: string;
  /** The models and modes that each agent last reported. */
  readonly offers: string;
  readonly trust: string;
  /** Workspace journals and extensions. The user's files are elsewhere. */
  readonly workspaces: string;
  readonly uploads: string;
  readonly reserve: string;
  readonly spares: string;
  readonly supervisorLock: string;
  readonly servicesLock: string;
  readonly natsUsersLock: string;
  readonly services: string;
  readonly serviceLog: string;
  readonly keeperLog: string;
  readonly natsLog: string;
  readonly nodeFile: string;
  readonly clock: string;

  constructor(readonly home: string) {
    this.sessions = join(home, 'sessions');
    this.tombstones = join(home, 'tombstones');
    this.trash = join(home, 'trash');
    this.keepers = join(home, 'keepers');
    this.nats = join(home, 'nats');
    this.natsConfig = join(this.nats, 'nats.conf');
    this.logs = join(home, 'logs');
    this.sshAgents = join(home, 'ssh');
    this.blobs = join(home, 'blobs');
    this.trust = join(home, 'trust');
    this.offers = join(home, 'offers');
    this.workspaces = join(home, 'workspaces');
    this.uploads = join(home, 'uploads');
    this.reserve = join(home, 'reserve');
    this.spares = join(home, 'spares');
    this.supervisorLock = join(home, 'locks', 'supervisor');
    this.servicesLock = join(home, 'locks', 'up');
    this.natsUsersLock = join(home, 'locks', 'nats-users');
    this.services = join(home, 'services.json');
    this.serviceLog = join(this.logs, 'holdfast.log');
    this.keeperLog = join(this.logs, 'keepers.log');
    this.natsLog = join(this.logs, 'nats.log');
    this.nodeFile = join(home, 'node.json');
    this.clock = join(home, 'clock');
  }

  create(): void {
    const { sessions, tombstones, trash, keepers, nats, logs, sshAgents, workspaces, uploads } =
      this;
    for (const directory of [
      sessions,
      tombstones,
      trash,
      keepers,
      nats,
      logs,
      sshAgents,
      workspaces,
      uploads,
    ]) {
      mkdirSync(directory, { recursive: true, mode: 0o700 });
    }
    chmodSync(this.home, 0o700);
  }

  /** The name includes the owner, so that a session with corrupt files still has a known owner. */
  session({ sessionId, owner }: SessionKey): string {
    return join(this.sessions, `${sessionId}.${owner}`);
  }

  storedSessions(): SessionKey[] {
    return readdirSync(this.sessions).flatMap((directory) => {
      const [sessionId = '', owner = '', extra] = directory.split('.');
      const valid = isSessionId(sessionId) && NAME_PATTERN.test(owner) && extra === undefined;
      return valid ? [{ sessionId, owner }] : [];
    });
  }

  keeperSocket(keeperId: string): string {
    return join(this.keepers, keeperId);
  }
}

/** Holds a shell's start-up files and named pipes. */
export function shellDirectory(sessionDirectory: string): string {
  return `${sessionDirectory}/shell`;
}
