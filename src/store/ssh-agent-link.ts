// A terminal reaches its ssh-agent through a link, so that it can follow its user to a new login.
import { lstatSync, readlinkSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { MAX_SOCKET_PATH } from '../system/socket-path.js';
import type { Layout } from './layout.js';

export function sshAgentLink(layout: Layout, sessionId: string): string {
  return join(layout.sshAgents, sessionId.slice(-16));
}

/** Gives nothing where the state directory is so deep that `ssh` could not connect to the link. */
export function usableSshAgentLink(layout: Layout, sessionId: string): string | undefined {
  const link = sshAgentLink(layout, sessionId);
  return Buffer.byteLength(link) <= MAX_SOCKET_PATH ? link : undefined;
}

/** Returns nothing for a session that was started without an agent. */
export function readSshAgentLink(link: string): string | undefined {
  return lstatSync(link, { throwIfNoEntry: false }) && readlinkSync(link);
}

export function pointSshAgentLink(link: string, socket: string): void {
  const draft = `${link}.${process.pid}`;
  rmSync(draft, { force: true });
  symlinkSync(socket, draft);
  renameSync(draft, link);
}
