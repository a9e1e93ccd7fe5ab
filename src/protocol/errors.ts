// The protocol's error codes, and the one error class that carries them.

export const ERROR_CODES = {
  invalid_request: 'The body or a param is malformed, or the method is unknown.',
  unauthenticated: 'The credentials are missing or wrong.',
  forbidden: 'The caller may not do this.',
  path_outside_workspace: 'The path is absolute, has `..`, or leads out by a link.',
  session_not_found: 'The owner has no such session.',
  not_found: 'Something else that the call names does not exist.',
  invalid_lifecycle:
    "The method is not valid in the session's state (see `nextActions`), or in a workspace's or a worktree's.",
  cursor_gap: 'The cursor is past the end of the output.',
  screen_unavailable: 'The session has pipes, and so no screen.',
  lease_conflict: 'Another caller holds the lease.',
  terminal_busy:
    'The shell is running a command, or has half of one typed; or nothing is asking for the secret.',
  cancelled: '`session.abort` ended a search or a recording, which has no outcome to say so.',
  turn_active: 'The agent is in a turn, or is being compressed.',
  revision_conflict: 'What the call would change has changed since its revision.',
  already_settled:
    'The approval has another answer, or none is wanted any more; or the follow-up has begun.',
  name_taken:
    'An unfinished session of the owner has that name; or a file, an MCP server or a skill does.',
  idempotency_conflict: 'The key was used before with other params.',
  payload_too_large: 'An input or a reply is over its limit.',
  startup_failed: 'There is no such program or directory. No session is left behind.',
  capacity_exceeded: 'A limit on sessions, monitors, queued input or calls is reached. Retryable.',
  internal: 'A fault in Holdfast, or a session whose files cannot be read.',
  unsupported: 'The session cannot do this, as when one with pipes is resized.',
  unavailable: 'A service is away. Retryable.',
  storage_full: "The node's disk is full. Reading, signalling, closing and deleting still work.",
} as const;

export type ErrorCode = keyof typeof ERROR_CODES;

/** Any other code is a conflict with the session's state, which is 409. */
const HTTP_STATUSES: Partial<Record<ErrorCode, number>> = {
  invalid_request: 400,
  unauthenticated: 401,
  forbidden: 403,
  path_outside_workspace: 403,
  session_not_found: 404,
  not_found: 404,
  payload_too_large: 413,
  startup_failed: 422,
  capacity_exceeded: 429,
  internal: 500,
  unsupported: 501,
  unavailable: 503,
  storage_full: 507,
};

export function httpStatusOf(code: ErrorCode): number {
  return HTTP_STATUSES[code] ?? 409;
}

export interface ErrorBody {
  code: ErrorCode;
  message: string;
  retryable: boolean;
  details?: Record<string, unknown>;
}

export class HoldfastError extends Error {
  override readonly name = 'HoldfastError';
  readonly code: ErrorCode;
  readonly retryable: boolean;
  readonly details?: Record<string, unknown>;

  constructor(code: ErrorCode, message: string, details?: Record<string, unknown>) {
    super(message);
    this.code = code;
    this.retryable = code === 'unavailable' || code === 'capacity_exceeded';
    if (details) this.details = details;
  }

  toJSON(): ErrorBody {
    const { code, message, retryable, details } = this;
    return { code, message, retryable, ...(details && { details }) };
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a Holdfast, system or library error. */
export function codeOf(error: unknown): string | undefined {
  const code = typeof error === 'object' && error !== null && 'code' in error && error.code;
  return typeof code === 'string' ? code : undefined;
}

/** Quotes a caller's text for a message: short, and free of control characters. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 200 ? `${text.slice(0, 200)}…` : text);
}

export function forbidden(message: string): HoldfastError {
  return new HoldfastError('forbidden', message);
}

export function revisionConflict(what: string, revision: number | string): HoldfastError {
  return new HoldfastError(
    'revision_conflict',
    `${what} is at revision ${revision} by now. Look at it again, and give that.`,
    { revision },
  );
}

export function sessionNotFound(target: string): HoldfastError {
  return new HoldfastError(
    'session_not_found',
    `There is no session ${quote(target)}. session.list shows those that exist.`,
  );
}
