// Holdfast's errors as the front end needs them. Unless it knows a failure for final, it takes the
// call for one that may have been accepted, and locks its controls until a retry succeeds.
import { codeOf, HoldfastError, httpStatusOf, type ErrorCode } from '../protocol/errors.js';
import type { MethodName } from '../protocol/methods.js';

export type ErrorClass = new (status: number, code: string, message: string) => Error;

type Codes = Partial<Record<ErrorCode, string>>;

function settingCodes(conflict: string, refused: string): Codes {
  return {
    revision_conflict: conflict,
    unsupported: refused,
    not_found: refused,
    invalid_request: refused,
    invalid_lifecycle: 'session_operation_forbidden',
    forbidden: 'session_operation_forbidden',
  };
}

/** The codes that the front end looks for, where they differ from Holdfast's. */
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

/** `unsupported` is final, so it is no 501 here. */
function statusOf(code: ErrorCode): number {
  return code === 'unsupported' ? 400 : httpStatusOf(code);
}

export function frontEndError(error: unknown, method: MethodName, Class?: ErrorClass): unknown {
  // Told by its name, since the client comes from another bundle with its own copy of the class.
  if (!(error instanceof Error) || error.name !== 'HoldfastError') return error;
  const code = codeOf(error) as ErrorCode;
  if (!Class) return Object.assign(error, { status: statusOf(code) });
  const own = FRONT_END_CODES[method]?.[code];
  // It reads a 404 as a missing session.
  return new Class(own && code === 'not_found' ? 400 : statusOf(code), own ?? code, error.message);
}

export function providerError(code: ErrorCode, message: string): HoldfastError {
  return Object.assign(new HoldfastError(code, message), { status: statusOf(code) });
}

/** For `catch`, where what is asked for may no longer be kept. */
export function ignoreNotFound(error: unknown): undefined {
  if (codeOf(error) === 'not_found') return undefined;
  throw error;
}
