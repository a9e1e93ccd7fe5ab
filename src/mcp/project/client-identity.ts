// The identity under which an MCP client is assigned a shell, and whether another shell's assignee
// is still alive.
import { createHash } from 'node:crypto';
import * as z from 'zod';
import type { Login } from '../../client/client.js';
import { toName } from '../../protocol/names.js';
import type { Assignment } from '../../protocol/session.js';
import { newId } from '../../system/new-id.js';
import { platform } from '../../system/platform/index.js';
import { bootId, identify, isAlive } from '../../system/process-identity.js';

/** Stored with a session as JSON, so these field names are a stored format. */
const clientIdentity = z.object({
  /** The name that the client reports, which is the same after it restarts. */
  client: z.string(),
  /** Unique to one run of the client. */
  id: z.string(),
  /**
   * Over stdio, these three identify the MCP server's process, which lives as long as its client.
   */
  machine: z.string().optional(),
  pid: z.number().int().min(1).optional(),
  startTicks: z.number().optional(),
  /** The Unix session id of the client's process. A restart in the same terminal keeps it. */
  terminal: z.number().optional(),
});
export type ClientIdentity = z.infer<typeof clientIdentity>;

function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 16);
}

/** Identifies this boot of this machine, the scope within which a pid can be looked up. */
function thisMachine(): string {
  return digest(bootId());
}

/** Whether the login may start a shell. A direct NATS client has no login, and may. */
export function mayHaveShell(login: Login | undefined): boolean {
  return !login || (['operator', 'admin'].includes(login.role) && login.sessionId === undefined);
}

export function stdioIdentity(clientName: string): ClientIdentity {
  const { pid, startTicks } = identify(process.pid);
  const terminal = platform.sessionOf(process.ppid);
  const id = digest(newId('run'));
  return { client: toName(clientName), id, machine: thisMachine(), pid, startTicks, terminal };
}

export function httpIdentity(clientName: string, mcpSessionId: string): ClientIdentity {
  return { client: toName(clientName), id: digest(mcpSessionId) };
}

export function identityOf({ assignee }: Assignment): ClientIdentity | undefined {
  try {
    return clientIdentity.parse(JSON.parse(assignee));
  } catch {
    // `session.assign` accepts any string, so the assignee need not be an MCP client.
    return undefined;
  }
}

/**
 * A process on this machine is checked directly, so it keeps its shell while suspended and frees it
 * as soon as it is killed. Any other client is alive until its assignment expires.
 */
export function isLive(assignment: Assignment): boolean {
  const { machine, pid, startTicks } = identityOf(assignment) ?? {};
  if (assignment.expiresAt === 0) return false;
  return machine === thisMachine() && pid !== undefined
    ? isAlive({ pid, startTicks, boot: bootId() })
    : assignment.expiresAt > Date.now();
}
