// The symlink through which a terminal reaches ssh-agent. It can be repointed after a new login.
import { lstatSync, readlinkSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { MAX_SOCKET_PATH } from '../system/socket-path.js';
import type { Layout } from './layout.js';

export function sshAgentLink(layout: Layout, sessionId: string): string {
  return join(layout.sshAgents, sessionId.slice(-16));
}

/** Returns `undefined` if the link's path is too long for `ssh` to use as a socket address. */
export function usableSshAgentLink(layout: Layout, sessionId: string): string | undefined {
  const link = sshAgentLink(layout, sessionId);
  return Buffer.byteLength(link) <= MAX_SOCKET_PATH ? link : undefined;
}

/** Returns `undefined` for a session that was started without an ssh-agent. */
export function readSshAgentLink(link: string): string | undefined {
  return lstatSync(link, { throwIfNoEntry: false }) && readlinkSync(link);
}

export function pointSshAgentLink(link: string, socket: string): void {
  const temporary = `${link}.${process.pid}`;
  rmSync(temporary, { force: true });
  symlinkSync(socket, temporary);
  renameSync(temporary, link);
}
