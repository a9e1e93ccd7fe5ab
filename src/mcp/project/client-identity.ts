// Who an MCP client is, as a shell's assignee, and whether the assignee of another shell still lives.
import { createHash } from 'node:crypto';
import * as z from 'zod';
import type { Login } from '../../client/client.js';
import { toName } from '../../protocol/names.js';
import type { Assignment } from '../../protocol/session.js';
import { newId } from '../../system/new-id.js';
import { platform } from '../../system/platform/index.js';
import { bootId, identify, isAlive } from '../../system/process-identity.js';

/** Its JSON is stored with a session, so these names are a stored format. */
const clientIdentity = z.object({
  /** The client's name for itself, which a restart keeps. */
  client: z.string(),
  /** Of one run of the client. */
  id: z.string(),
  /** Over stdio: the server's process, which lives as long as its client. */
  machine: z.string().optional(),
  pid: z.number().int().min(1).optional(),
  startTicks: z.number().optional(),
  /** The Unix session of the client's process. A restart in the same terminal keeps it. */
  terminal: z.number().optional(),
});
export type ClientIdentity = z.infer<typeof clientIdentity>;

function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 16);
}

/** Among the processes with one such value, a pid means one process. */
function thisMachine(): string {
  return digest(bootId());
}

/** A token that can start no shell has none of its own. */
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
    // Any caller may assign a session, to any string.
    return undefined;
  }
}

/** A process on this machine is looked up, so it may be suspended for days, or killed and restarted at once. */
export function isLive(assignment: Assignment): boolean {
  const { machine, pid, startTicks } = identityOf(assignment) ?? {};
  if (assignment.expiresAt === 0) return false;
  return machine === thisMachine() && pid !== undefined
    ? isAlive({ pid, startTicks, boot: bootId() })
    : assignment.expiresAt > Date.now();
}
