// What a session is, fixed at its creation. The environment is left out, since it may hold secrets.
import type { BindingFacts } from '../protocol/workspace.js';
import { readIfPresent, writeAtomically } from '../system/files.js';
import { syncSoon } from './append-file.js';
import { CorruptFile } from './records.js';
import type { SandboxRecord } from './sandbox-record.js';

/** The version of everything in a session's directory. */
export const SESSION_FORMAT = 1;

/** An idempotency key and the params that it came with, both hashed. */
export interface CreationKey {
  hash: string;
  fingerprint: string;
}

export interface AgentSetup {
  agentId: string;
  preset?: 'claude' | 'codex' | 'gemini' | 'copilot' | 'qwen' | 'opencode';
  approvalTimeoutMs: number;
  turnTimeoutMs?: number;
  /** Its directory at the start, with no links in it. */
  realCwd?: string;
  takesSkills?: boolean;
  /** How many agents are above it. */
  depth?: number;
  /** Its worktree's. */
  setupCommand?: string;
}

export interface Binding extends BindingFacts {
  /** The workspace's directory, or the worktree's. */
  root: string;
  /** The worktree's repository. */
  commonDir?: string;
}

/** By the steady clock. */
export function startTime({ createdAt, steadyStart }: SessionDescription): number {
  return steadyStart ?? createdAt;
}

export interface SessionDescription {
  format: typeof SESSION_FORMAT;
  kind: 'terminal' | 'agent';
  name?: string;
  labels: Record<string, string>;
  createdAt: number;
  /** The same moment by the steady clock. The first release did not store it. */
  steadyStart?: number;
  key?: CreationKey;
  cwd: string;
  binding?: Binding;
  parentId?: string;
  shell?: string;
  command?: string;
  pty: boolean;
  /** The output kept of each stream. */
  keepBytes: number;
  /** With a terminal: what tells its shell's marks from any that a program prints. */
  markKey?: string;
  /** It was started as a shell with hooks. */
  hooked?: boolean;
  /** Its hooks report its variables. */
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
  // The fields that others rely on were just checked.
  return stored as SessionDescription;
}
