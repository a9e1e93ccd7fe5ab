// The protocol's error codes, and the one error class that carries them.

export const ERROR_CODES = {
  invalid_request: 'The body or a param is malformed, or the method is unknown.',
  unauthenticated: 'The credentials are missing or wrong.',
  forbidden: 'The caller is not allowed to do this.',
  path_outside_workspace:
    'The path is absolute, contains `..`, or leaves the directory through a symbolic link.',
  session_not_found: 'The owner has no session with that id or name.',
  not_found: 'Something other than a session that the call refers to does not exist.',
  invalid_lifecycle:
    'The method is not valid in the current state of the session (see `nextActions`), workspace or worktree.',
  cursor_gap: 'The cursor is past the end of the output.',
  screen_unavailable: 'The session uses pipes instead of a terminal, so it has no screen.',
  lease_conflict: 'Another caller holds the lease.',
  terminal_busy:
    'The shell is running a command or has a partly typed one, or a secret was sent while no program is asking for one.',
  cancelled:
    '`session.abort` ended a search or a recording. These methods have no `outcome` in which to report that.',
  turn_active: 'The agent is running a turn or compressing its history.',
  revision_conflict: 'The target has changed since the revision that the call expects.',
  already_settled:
    'The approval already has a different answer or no longer needs one, or the queued follow-up has already started.',
  name_taken:
    "The name is already used by one of the owner's unfinished sessions, or by a file, an MCP server or a skill.",
  idempotency_conflict: 'The idempotency key was already used with different params.',
  payload_too_large: 'An input or a reply exceeds its size limit.',
  startup_failed: 'The program or the directory does not exist. No session is created.',
  capacity_exceeded:
    'A limit on sessions, monitors, queued input or calls has been reached. Retryable.',
  internal: "Holdfast hit an internal error, or cannot read the session's files.",
  unsupported:
    'The session does not support this. For example, a session with pipes cannot be resized.',
  unavailable: 'A service is unavailable. Retryable.',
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

/**
 * Quotes user-supplied text for an error message, truncated and with control characters escaped.
 */
export function quote(text: string): string {
  return JSON.stringify(text.length > 200 ? `${text.slice(0, 200)}…` : text);
}

export function forbidden(message: string, details?: Record<string, unknown>): HoldfastError {
  return new HoldfastError('forbidden', message, details);
}

export function revisionConflict(what: string, revision: number | string): HoldfastError {
  return new HoldfastError(
    'revision_conflict',
    `${what} has changed and is now at revision ${revision}. Read it again, and retry with that revision.`,
    { revision },
  );
}

export function sessionNotFound(target: string): HoldfastError {
  return new HoldfastError(
    'session_not_found',
    `There is no session ${quote(target)}. session.list shows those that exist.`,
  );
}
