// The one table of methods. Validation, dispatch, the SDK's types and the reference come from it.
import type * as z from 'zod';
import { ADMIN_METHODS, type AdminMethod } from './admin-methods.js';
import { AGENT_METHODS } from './agent-methods.js';
import { AGENT_SETTINGS_METHODS } from './agent-settings-methods.js';
import { INBOX_METHODS } from './inbox-methods.js';
import { INSPECTION_METHODS } from './inspection-methods.js';
import { LINK_METHODS } from './link-methods.js';
import type { Validity } from './method.js';
import { OUTPUT_METHODS } from './output-methods.js';
import { REVIEW_METHODS } from './review-methods.js';
import { SESSION_METHODS } from './session-methods.js';
import { SHELL_METHODS } from './shell-methods.js';
import { SHIP_METHODS } from './ship-methods.js';
import { TERMINAL_METHODS } from './terminal-methods.js';
import { TOOLING_METHODS } from './tooling-methods.js';
import { WORKSPACE_METHODS } from './workspace-methods.js';
import { WORKTREE_METHODS } from './worktree-methods.js';

export const METHODS = {
  ...SESSION_METHODS,
  ...INBOX_METHODS,
  ...TERMINAL_METHODS,
  ...OUTPUT_METHODS,
  ...SHELL_METHODS,
  ...INSPECTION_METHODS,
  ...AGENT_METHODS,
  ...AGENT_SETTINGS_METHODS,
  ...TOOLING_METHODS,
  ...WORKSPACE_METHODS,
  ...WORKTREE_METHODS,
  ...REVIEW_METHODS,
  ...SHIP_METHODS,
  ...LINK_METHODS,
  ...ADMIN_METHODS,
};

type Table = typeof METHODS;

export type MethodName = keyof Table;

/** Params as a caller passes them. */
export type Params<Name extends MethodName> = z.input<Table[Name]['params']>;

/** Params as a handler receives them: validated, with defaults filled in. */
export type Parsed<Name extends MethodName> = z.output<Table[Name]['params']>;

export type Result<Name extends MethodName> = z.output<Table[Name]['result']>;

/** The methods on files, in either a session's directory or a workspace. */
export type FileMethod = `workspace.${'files' | 'readFile' | 'upload' | 'uploadStatus'}`;

/** The methods whose row has one of these values for `validWhen`. */
export type MethodValid<When extends Validity> = {
  [Name in MethodName]: Table[Name]['validWhen'] extends When ? Name : never;
}[MethodName];

/** The methods that a session handles. Those whose `sessionId` is optional also work without one. */
export type SessionMethod = MethodValid<Validity>;

/** The methods of each kind of session. Both kinds also have `session.*`. */
export type TerminalMethod = SessionMethod & `terminal.${string}`;
export type AgentMethod = Exclude<SessionMethod, `${'session' | 'terminal'}.${string}`>;

/** The methods that create a session. */
export type CreatingMethod = 'terminal.start' | 'agent.create';

/** A method's name with its parsed params. */
export type Call<Names extends MethodName = MethodName> = {
  [Name in Names]: { method: Name; params: Parsed<Name> };
}[Names];

export function isMethod(name: string): name is MethodName {
  return Object.hasOwn(METHODS, name);
}

export function isAdminCall(call: Call): call is Call<AdminMethod> {
  return METHODS[call.method].effect === 'admin';
}

/** Whether the call changes anything, or is a query that affects other callers. */
export function hasSideEffects({ method, params }: Call): boolean {
  const { effect, hasSideEffects: when = [], isReadOnly } = METHODS[method];
  if (effect !== 'query') return !isReadOnly?.(params);
  return when === true || when.some((param) => Object(params)[param] !== undefined);
}

export function isSessionMethod(name: string): name is SessionMethod {
  return isMethod(name) && METHODS[name].validWhen !== undefined;
}

export const ALL_SESSION_METHODS = Object.keys(METHODS).filter(isSessionMethod);

/** The kind of session that has the method, or `undefined` if both kinds do. */
export function sessionKindOf(method: SessionMethod): 'terminal' | 'agent' | undefined {
  if (method.startsWith('session.')) return undefined;
  return method.startsWith('terminal.') ? 'terminal' : 'agent';
}
