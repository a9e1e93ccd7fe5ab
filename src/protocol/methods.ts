// The one table of methods. Validation, dispatch, the SDK's types and the reference come from it.
import type * as z from 'zod';
import { ADMIN_METHODS, type AdminMethod } from './admin-methods.js';
import { AGENT_METHODS } from './agent-methods.js';
import { AGENT_SETTINGS_METHODS } from './agent-settings-methods.js';
import { INSIGHT_METHODS } from './insight-methods.js';
import { LINK_METHODS } from './link-methods.js';
import { OUTPUT_METHODS } from './output-methods.js';
import { SESSION_METHODS } from './session-methods.js';
import { SHELL_METHODS } from './shell-methods.js';
import { TERMINAL_METHODS } from './terminal-methods.js';
import { TOOLING_METHODS } from './tooling-methods.js';
import { WORKSPACE_METHODS } from './workspace-methods.js';

export const METHODS = {
  ...SESSION_METHODS,
  ...TERMINAL_METHODS,
  ...OUTPUT_METHODS,
  ...SHELL_METHODS,
  ...INSIGHT_METHODS,
  ...AGENT_METHODS,
  ...AGENT_SETTINGS_METHODS,
  ...TOOLING_METHODS,
  ...WORKSPACE_METHODS,
  ...LINK_METHODS,
  ...ADMIN_METHODS,
};

type Table = typeof METHODS;

export type MethodName = keyof Table;

/** Params as a caller gives them. */
export type Params<Name extends MethodName> = z.input<Table[Name]['params']>;

/** Params as a handler gets them: checked, with the defaults filled in. */
export type Parsed<Name extends MethodName> = z.output<Table[Name]['params']>;

export type Result<Name extends MethodName> = z.output<Table[Name]['result']>;

/** About a directory, which is a session's or a workspace's. */
export type FileMethod = `workspace.${'files' | 'readFile' | 'upload' | 'uploadStatus'}`;

/** The methods that act on one existing session. Those that are named also work without one. */
export type SessionMethod =
  | {
      [Name in MethodName]: Parsed<Name> extends { sessionId: string } ? Name : never;
    }[MethodName]
  | 'agent.actions'
  | 'blob.put'
  | FileMethod;

/** The methods that make a session. */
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

/** Whether the call changes anything, or affects other callers though it is a query. */
export function hasSideEffects({ method, params }: Call): boolean {
  const { effect, hasSideEffects: meddles = [], isReadOnly: onlyLooks } = METHODS[method];
  if (effect !== 'query') return !onlyLooks?.(params);
  return meddles === true || meddles.some((param) => Object(params)[param] !== undefined);
}

export function isSessionMethod(name: string): name is SessionMethod {
  if (!isMethod(name) || METHODS[name].effect === 'admin') return false;
  return name !== 'session.abort' && 'sessionId' in METHODS[name].params.shape;
}
