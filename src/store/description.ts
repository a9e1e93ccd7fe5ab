// `session.json`: the properties of a session that are fixed at creation. It omits the environment,
// which may contain secrets.
import type { BindingFacts } from '../protocol/workspace.js';
import { readIfPresent, writeAtomically } from '../system/files.js';
import { syncSoon } from './append-file.js';
import { CorruptFile } from './records.js';
import type { SandboxRecord } from './sandbox-record.js';

/** The format version of everything in a session's directory. */
export const SESSION_FORMAT = 1;

/** Hashes of the idempotency key and of the params that created the session. */
export interface CreationKey {
  hash: string;
  fingerprint: string;
}

export interface AgentSetup {
  agentId: string;
  preset?: 'claude' | 'codex' | 'gemini' | 'copilot' | 'qwen' | 'opencode';
  approvalTimeoutMs: number;
  turnTimeoutMs?: number;
  /** The working directory at creation, with symlinks resolved. */
  realCwd?: string;
  /** Whether the agent supports skills. */
  takesSkills?: boolean;
  /** The number of ancestor agents. */
  depth?: number;
  /** The command that sets up the session's worktree. */
  setupCommand?: string;
}

/** The workspace, and optionally the worktree, that a session belongs to. */
export interface Binding extends BindingFacts {
  /** The workspace's directory, or the worktree's. */
  root: string;
  /** For a worktree: its repository's git directory. */
  commonDir?: string;
}

/** The creation time by the steady clock. */
export function startTime({ createdAt, steadyStart }: SessionDescription): number {
  return steadyStart ?? createdAt;
}

export interface SessionDescription {
  format: typeof SESSION_FORMAT;
  kind: 'terminal' | 'agent';
  name?: string;
  labels: Record<string, string>;
  createdAt: number;
  /** `createdAt` by the steady clock. Absent from sessions that the first release stored. */
  steadyStart?: number;
  key?: CreationKey;
  cwd: string;
  binding?: Binding;
  parentId?: string;
  shell?: string;
  command?: string;
  pty: boolean;
  /** How much output is retained per stream. */
  keepBytes: number;
  /**
   * With a PTY: the key that distinguishes the shell's OSC 133 marks from those a program prints.
   */
  markKey?: string;
  /** The session is a shell with Holdfast's hooks installed. */
  hooked?: boolean;
  /** The hooks report the shell's environment. */
  keepEnvironment?: boolean;
  sandbox?: SandboxRecord;
  idleTimeoutMs?: number;
  maxRuntimeMs?: number;
  agent?: AgentSetup;
}

export function writeDescription(directory: string, description: SessionDescription): void {
  const path = `${directory}/session.json`;
  writeAtomically(path, JSON.stringify(description));
  syncSoon(path);
}

export function readDescription(directory: string): SessionDescription | undefined {
  const path = `${directory}/session.json`;
  const file = readIfPresent(path);
  if (!file) return undefined;
  let stored: Partial<Record<keyof SessionDescription, unknown>> | null;
  try {
    stored = JSON.parse(file.toString());
  } catch {
    throw new CorruptFile(`${path} is not JSON`);
  }
  if (stored?.format !== SESSION_FORMAT) {
    throw new CorruptFile(
      `${path} has format ${String(stored?.format)}; this version reads ${SESSION_FORMAT}`,
    );
  }
  const { createdAt, keepBytes, cwd, labels } = stored;
  if (typeof createdAt !== 'number' || typeof keepBytes !== 'number' || !cwd || !labels) {
    throw new CorruptFile(`${path} lacks a field`);
  }
  // The fields that readers depend on are checked above.
  return stored as SessionDescription;
}
