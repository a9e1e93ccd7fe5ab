// Converts Holdfast's errors for the front end. The front end must be able to tell that a failure
// is final. Otherwise it assumes that the call may have been accepted, and locks its controls until
// a retry succeeds.
import { codeOf, HoldfastError, httpStatusOf, type ErrorCode } from '../protocol/errors.js';
import type { MethodName } from '../protocol/methods.js';

export type ErrorClass = new (status: number, code: string, message: string) => Error;

type Codes = Partial<Record<ErrorCode, string>>;

function settingCodes(conflict: string, rejected: string): Codes {
  return {
    revision_conflict: conflict,
    unsupported: rejected,
    not_found: rejected,
    invalid_request: rejected,
    invalid_lifecycle: 'session_operation_forbidden',
    forbidden: 'session_operation_forbidden',
  };
}

/** The codes that the front end checks for, where they differ from Holdfast's. */
const FRONT_END_CODES: Partial<Record<MethodName, Codes>> = {
  'agent.setApproval': settingCodes('approval_selection_conflict', 'unsupported_approval_mode'),
  'agent.setModel': settingCodes('model_selection_conflict', 'unsupported_model'),
  'agent.compress': {
    revision_conflict: 'compaction_revision_conflict',
    turn_active: 'session_context_busy',
  },
  'agent.respond': { already_settled: 'action_already_resolved', forbidden: 'action_forbidden' },
  'workspace.create': {
    not_found: 'invalid_local_directory',
    path_outside_workspace: 'invalid_cwd',
    forbidden: 'workspace_creation_unavailable',
  },
};

/** The front end treats any 5xx as retryable, so `unsupported` is 400 here instead of 501. */
function statusOf(code: ErrorCode): number {
  return code === 'unsupported' ? 400 : httpStatusOf(code);
}

export function frontEndError(error: unknown, method: MethodName, Class?: ErrorClass): unknown {
  // Checked by name, since the client comes from another bundle with its own copy of the class.
  if (!(error instanceof Error) || error.name !== 'HoldfastError') return error;
  // Every HoldfastError has one of these codes.
  const code = codeOf(error) as ErrorCode;
  if (!Class) return Object.assign(error, { status: statusOf(code) });
  const frontEndCode = FRONT_END_CODES[method]?.[code];
  // The front end reads a 404 as a missing session, so any other missing thing is a 400.
  return new Class(
    frontEndCode && code === 'not_found' ? 400 : statusOf(code),
    frontEndCode ?? code,
    error.message,
  );
}

/** Creates an error for a call that the provider itself rejects. */
export function providerError(code: ErrorCode, message: string): HoldfastError {
  return Object.assign(new HoldfastError(code, message), { status: statusOf(code) });
}

/** A `catch` handler for reading something that may have been evicted. */
export function ignoreNotFound(error: unknown): undefined {
  if (codeOf(error) === 'not_found') return undefined;
  throw error;
}
