// Reads files as a session's agent sees them. In a sandbox, the agent sees less than the supervisor.
import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  openSync,
  readdirSync,
  readFileSync,
} from 'node:fs';
import { isResourceShortage } from '../../system/files.js';
import type { AgentContext } from '../core/context.js';

const MAX_FILE_BYTES = 4 << 20;

type FileView = Pick<AgentContext, 'sandbox'>;

export function agentSees({ sandbox }: FileView, path: string): boolean {
  return sandbox ? sandbox.view.exists(path) : existsSync(path);
}

export function listAgentFiles({ sandbox }: FileView, path: string): string[] {
  try {
    if (!agentSees({ sandbox }, path)) return [];
    return readdirSync(sandbox?.view.hostPathSync(path) ?? path).sort();
  } catch (error) {
    if (isResourceShortage(error)) throw error;
    // To the agent, an unreadable directory is an empty one.
    return [];
  }
}

/** Returns `undefined` unless the path is a regular file of at most 4 MiB that the agent can read. */
export function readAgentFile({ sandbox }: FileView, path: string): string | undefined {
  let fd: number | undefined;
  try {
    // Opening a named pipe would otherwise wait for a writer.
    fd = openSync(
      sandbox?.view.hostPathSync(path) ?? path,
      constants.O_RDONLY | constants.O_NONBLOCK,
    );
    const stats = fstatSync(fd);
    const readable =
      stats.isFile() && stats.size <= MAX_FILE_BYTES && sandbox?.view.isVisible(fd) !== false;
    return readable ? new TextDecoder().decode(readFileSync(fd)) : undefined;
  } catch (error) {
    if (isResourceShortage(error)) throw error;
    // To the agent, an unreadable file is a missing one.
    return undefined;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}
