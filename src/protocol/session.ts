// The schemas for a session's facts, events and operations.
import * as z from 'zod';
import { AGENT_EVENT_DATA, agentFactFields } from './agent.js';
import { caller } from './caller.js';
import { openQuestion, unseen } from './inbox.js';
import { agentStateEvent, notificationEvent, terminalAgent } from './terminal-agent.js';
import { bindingFacts } from './workspace.js';

export const STREAMS = ['stdout', 'stderr'] as const;
export type Stream = (typeof STREAMS)[number];

export const range = z.object({ start: z.number(), end: z.number() });
export type Range = z.infer<typeof range>;

export const lifecycle = z.enum(['created', 'running', 'exited', 'lost', 'closed']);
export type Lifecycle = z.infer<typeof lifecycle>;

export const sessionKind = z.enum(['terminal', 'agent']);

const lostReason = z.enum([
  'keeper_died',
  'keeper_unreachable',
  'rebooted',
  'state_copied',
  'state_corrupt',
  'state_deleted',
  'node_gone',
]);
export type LostReason = z.infer<typeof lostReason>;

const closeReason = z.enum(['requested', 'idle', 'max_runtime', 'parent_closed']);
export type CloseReason = z.infer<typeof closeReason>;

const labels = z.record(z.string(), z.string());

export const exitStatus = {
  exitCode: z.number().optional().describe('The exit code, if the process exited by itself.'),
  signal: z
    .string()
    .optional()
    .describe('The signal that ended the process, if one did, such as `SIGKILL`.'),
};

export const lease = z.object({ caller, expiresAt: z.number() });
export type Lease = z.infer<typeof lease>;

export const assignment = z.object({
  assignee: z.string(),
  expiresAt: z.number().describe('When the assignment expires. 0 once it has been released.'),
});
export type Assignment = z.infer<typeof assignment>;

export const activity = z.object({
  state: z.enum(['busy', 'prompt', 'needs_input', 'idle', 'unknown']),
  confidence: z.enum(['certain', 'likely']),
  secret: z.boolean().optional().describe('Set if the program is asking for a password.'),
});
export type Activity = z.infer<typeof activity>;

export const monitorState = z.enum(['active', 'paused', 'matched', 'degraded']);

export const monitorEvent = z.object({
  eventId: z.number().describe("The event's id. Ids start at 1 in each session."),
  monitorId: z.string(),
  reason: z.enum(['matched', 'state_changed', 'check', 'interval', 'expired', 'session_exit']),
  state: monitorState.describe("The monitor's state."),
  lifecycle: lifecycle.describe("The session's lifecycle state."),
  cursor: z.number().describe('The cursor just past the match, or else the end of the output.'),
  match: z
    .string()
    .optional()
    .describe('The text that matched, or the id of the command that finished.'),
  at: z.number(),
});
export type MonitorEvent = z.infer<typeof monitorEvent>;

export const commonFacts = z.object({
  sessionId: z.string().describe('`term_` or `agent_`, followed by 32 hex digits.'),
  kind: sessionKind,
  owner: z.string(),
  node: z.string(),
  name: z.string().optional(),
  title: z.string(),
  labels,
  parentId: z
    .string()
    .optional()
    .describe('The agent session that started this session as a task.'),
  assignment: assignment
    .optional()
    .describe('The most recent assignment that `session.assign` recorded.'),
  lifecycle,
  lostReason: lostReason.optional(),
  reachable: z
    .boolean()
    .describe(
      "False while the session's node is unreachable or forgotten, or the session is quarantined.",
    ),
  archived: z.boolean(),
  createdAt: z.number(),
  endedAt: z
    .number()
    .optional()
    .describe('When the session ended. Set while it is `exited` or `lost`.'),
  lastActive: z.number().describe("The time of the session's last input or output."),
  lastSeq: z.number().describe("The `seq` of the session's last event."),
  nextActions: z
    .array(z.string())
    .describe("The methods that are valid in the session's current state."),
  pid: z.number().optional(),
  cwd: z.string().describe('The directory in which the session started.'),
  currentDirectory: z
    .string()
    .optional()
    .describe(
      "The directory of a terminal's foreground job, or an agent's. `session.get` and `session.list` bring it up to date.",
    ),
  currentCommand: z
    .string()
    .optional()
    .describe(
      "What is running now, truncated to 256 characters: a shell's command, a terminal's program or an agent's tool. Absent at a prompt, for an idle agent, and once the session has finished.",
    ),
  sandbox: z.string().optional().describe("The profile of the session's sandbox."),
  unseen: z
    .array(unseen)
    .optional()
    .describe('The latest result and notification, until they are [seen](inbox.md#seen).'),
  dismissedItemId: z
    .string()
    .optional()
    .describe('The last question that was dismissed from the inbox without an answer.'),
  ...bindingFacts,
});
export type CommonFacts = z.infer<typeof commonFacts>;

export const terminalFacts = commonFacts.extend({
  kind: z.literal('terminal'),
  shell: z.string().optional(),
  command: z
    .string()
    .optional()
    .describe('The command that the terminal runs, truncated to 1,024 characters.'),
  pty: z.boolean(),
  rows: z.number(),
  cols: z.number(),
  ...exitStatus,
  endedByClose: z
    .boolean()
    .optional()
    .describe(
      "Set once the process has exited. If true, a close ended it, so `exitCode` or `signal` is not the program's own result.",
    ),
  cursor: z.number().describe('The cursor at the end of the output.'),
  retainedFrom: z.number().describe('The cursor of the oldest output that is still retained.'),
  stderrCursor: z
    .number()
    .optional()
    .describe('For a session with pipes, the cursor at the end of stderr.'),
  unread: range.nullable().describe('The range of output beyond the furthest read so far.'),
  activity: activity.describe('What the foreground job is doing.'),
  agent: terminalAgent
    .optional()
    .describe("Set while a coding agent's own interface is the foreground job."),
  attention: z
    .enum(['background', 'agent_wait', 'user_takeover'])
    .describe(
      '`user_takeover` if a person holds the lease, otherwise `agent_wait` if an agent is waiting on the terminal, otherwise `background`.',
    ),
  lease: lease.nullable(),
  activeMonitors: z.number().describe('The number of monitors that are currently watching.'),
  question: openQuestion
    .optional()
    .describe(
      "The question of the last `needs_input` event, until it is answered. Absent for a full-screen program's response to a key.",
    ),
  commandsEnded: z
    .number()
    .optional()
    .describe("How many of the shell's commands have ended. Absent until one has."),
});
export type TerminalFacts = z.infer<typeof terminalFacts>;

export const agentFacts = commonFacts.extend({ kind: z.literal('agent'), ...agentFactFields });
export type AgentFacts = z.infer<typeof agentFacts>;

export const sessionFacts = z.discriminatedUnion('kind', [terminalFacts, agentFacts]);
export type SessionFacts = z.infer<typeof sessionFacts>;

export const EVENT_DATA = {
  created: z.object({
    kind: sessionKind,
    node: z.string(),
    name: z.string().optional(),
    labels,
    parentId: z.string().optional(),
  }),
  running: z.object({ pid: z.number().optional() }),
  exited: z.object({ ...exitStatus, cursor: z.number() }),
  lost: z.object({ reason: lostReason }),
  closed: z.object({ reason: closeReason }),
  seen: z.object({ itemIds: z.array(z.string()) }),
  renamed: z.object({
    title: z.string(),
    name: z.string().optional().describe('Set if the name changed.'),
    previousName: z.string().optional(),
  }),
  resized: z.object({ rows: z.number(), cols: z.number(), cursor: z.number() }),
  lease_changed: z.object({
    lease: lease.nullable(),
    expired: z.literal(true).optional().describe('Set if the lease ran out, and nobody ended it.'),
  }),
  input: z.object({ caller, bytes: z.number() }),
  input_discarded: z.object({ bytes: z.number() }),
  command_started: z.object({
    commandId: z.string(),
    command: z.string(),
    caller: caller.optional(),
    cursor: z.number(),
  }),
  command_finished: z.object({
    commandId: z.string(),
    exitCode: z.number().optional(),
    range,
    durationMs: z.number(),
  }),
  needs_input: z.object({ activity, line: z.string() }),
  agent_state: agentStateEvent,
  notification: notificationEvent,
  monitor: monitorEvent,
  ...AGENT_EVENT_DATA,
};

type EventType = keyof typeof EVENT_DATA;

/** An event before the journal has numbered it. */
export type EventDraft = {
  [Type in EventType]: { type: Type; data: z.infer<(typeof EVENT_DATA)[Type]>; turnId?: string };
}[EventType];

export type SessionEvent = { sessionId: string; seq: number; at: number } & EventDraft;

export const sessionEvent = z.custom<SessionEvent>();

export const operation = z.object({
  operationId: z.string(),
  type: z.enum([
    'close',
    'archive',
    'unarchive',
    'delete',
    'cancel',
    'compress',
    'cancel_task',
    'manage_mcp',
    'apply_extensions',
  ]),
  status: z.enum(['pending', 'running', 'completed', 'failed', 'cancelled', 'recovery_blocked']),
  failureCode: z.string().optional(),
  message: z.string().optional().describe('Why the operation failed.'),
  compactionRevision: z
    .number()
    .optional()
    .describe("The session's `compactionRevision` after a compression."),
});
export type Operation = z.infer<typeof operation>;
