// The steps that creating a terminal and creating an agent share: the start directory and sandbox, the
// chart's initial context, and the `created` event.
import { homedir } from 'node:os';
import type { SessionContext } from '../../machines/session.js';
import { HoldfastError } from '../protocol/errors.js';
import type { CreatingMethod, Parsed } from '../protocol/methods.js';
import type { SessionEvent } from '../protocol/session.js';
import type { Binding, CreationKey, SessionDescription } from '../store/description.js';
import type { SessionKey } from '../store/layout.js';
import type { SandboxRecord } from '../store/sandbox-record.js';
import { steadyNow } from '../system/clock.js';
import { realPath } from '../system/paths.js';
import { requireStartDirectory, ownerRoots } from '../config/session-roots.js';
import type { SessionServices } from './session-services.js';
import { chooseProfile, SessionSandbox } from '../sandbox/session-sandbox.js';
import { guardedGitPaths } from '../sandbox/guarded-git-paths.js';
import { sequenceEvents } from './session-store.js';

/** What a task inherits from the agent that starts it. */
export interface Lineage {
  parentId: string;
  depth: number;
  sandbox?: SandboxRecord;
  binding?: Binding;
}

export type Creation<Names extends CreatingMethod = CreatingMethod> = {
  [Name in Names]: SessionKey & {
    method: Name;
    params: Parsed<Name>;
    createdAt: number;
    key?: CreationKey;
    /** With a workspace, `params.cwd` has been filled in from it. */
    binding?: Binding;
    lineage?: Lineage;
  };
}[Names];

export function initialContext(
  { settings }: Pick<SessionServices, 'settings'>,
  { kind, pty, name, command, shell }: SessionDescription,
  given: { title?: string; rows?: number; cols?: number } = {},
): SessionContext {
  return {
    agent: kind === 'agent' || undefined,
    pty,
    condition: 'sound',
    title: given.title ?? name ?? command ?? shell ?? '',
    rows: given.rows ?? settings['limits.defaultRows'],
    cols: given.cols ?? settings['limits.defaultCols'],
    inputClosed: false,
    operations: [],
  };
}

/** Returns the session's working directory and sandbox, within the operator's limits. */
export function resolveStartDirectory(
  { settings }: Pick<SessionServices, 'settings'>,
  { owner, params, binding, lineage }: Creation,
  directory: string,
): { cwd: string; sandbox?: SessionSandbox } {
  const roots = ownerRoots(owner, settings['sessions.roots']);
  const profile = chooseProfile(params.sandbox, settings);
  if (!profile) return { cwd: requireStartDirectory(params.cwd, roots) };

  const inherited = lineage?.sandbox;
  const hasDirectory = inherited ? inherited.workspace : (params.cwd ?? roots);
  const cwd = hasDirectory ? requireStartDirectory(params.cwd, roots) : undefined;
  const top = inherited?.workspace?.path ?? binding?.root;
  // A commit in a worktree writes to its repository.
  const also = binding?.commonDir ? [binding.commonDir] : [];
  const sandbox = SessionSandbox.plan(
    profile,
    { directory, cwd: top ?? cwd, also, readOnly: also.flatMap(guardedGitPaths), roots },
    settings,
  );
  const { workspace, also: [repository] = [] } = sandbox.record;
  if (!top || !cwd) return { cwd: workspace?.path ?? homedir(), sandbox };
  if (workspace?.path === top && repository?.path === also[0])
    return { cwd: realPath(cwd), sandbox };
  throw new HoldfastError('path_outside_workspace', "The sandbox's directory has become a link.");
}

/** The description's fields that do not depend on the kind of session. */
export function commonDescription({
  params,
  createdAt,
  key,
  binding,
  lineage,
}: Creation): Pick<
  SessionDescription,
  'name' | 'labels' | 'createdAt' | 'steadyStart' | 'key' | 'binding' | 'parentId'
> {
  const { name, labels = {} } = params;
  return {
    name,
    labels,
    createdAt,
    steadyStart: steadyNow(),
    key,
    binding,
    parentId: lineage?.parentId,
  };
}

export function createdEvents(
  { node }: Pick<SessionServices, 'node'>,
  { sessionId }: SessionKey,
  { kind, name, labels, parentId }: SessionDescription,
): SessionEvent[] {
  return sequenceEvents(
    [{ type: 'created', data: { kind, node, name, labels, parentId } }],
    sessionId,
    0,
  );
}
