// What the creation of a session is, whatever its kind: its place, its first context and its first event.
import { homedir } from 'node:os';
import type { SessionContext } from '../../machines/session.js';
import type { CreatingMethod, Parsed } from '../protocol/methods.js';
import type { SessionEvent } from '../protocol/session.js';
import type { CreationKey, Description } from '../store/description.js';
import type { SessionKey } from '../store/layout.js';
import { checkedFolder, rootsOf } from '../terminal/start-limits.js';
import type { SessionHost } from './session-host.js';
import { profileFor, SessionSandbox } from './session-sandbox.js';
import { numbered } from './session.js';

export type Creation<Names extends CreatingMethod = CreatingMethod> = {
  [Name in Names]: SessionKey & {
    method: Name;
    params: Parsed<Name>;
    createdAt: number;
    key?: CreationKey;
  };
}[Names];

export function firstContext(
  { settings }: SessionHost,
  { kind, pty, name, command, shell }: Description,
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

/** Where it starts, and in which sandbox, within the operator's limits. */
export function placeOf(
  { settings }: SessionHost,
  { owner, params }: Creation,
  folder: string,
): { cwd: string; sandbox?: SessionSandbox } {
  const roots = rootsOf(owner, settings['sessions.roots']);
  const profile = profileFor(params.sandbox, settings);
  if (!profile) return { cwd: checkedFolder(params.cwd, roots) };
  const cwd = (params.cwd ?? roots) ? checkedFolder(params.cwd, roots) : undefined;
  const sandbox = SessionSandbox.plan(profile, { folder, cwd, roots }, settings);
  return { cwd: sandbox.record.workspace?.path ?? homedir(), sandbox };
}

export function createdEvents(
  { node }: SessionHost,
  { sessionId }: SessionKey,
  { kind, name, labels }: Description,
): SessionEvent[] {
  return numbered([{ type: 'created', data: { kind, node, name, labels } }], sessionId, 0);
}
