// A session's facts and its events.
import * as z from 'zod';
import { AGENT_EVENT_DATA, agentFactFields } from './agent.js';
import { caller } from './caller.js';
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
  exitCode: z.number().optional().describe('Set if the process ended by itself.'),
  signal: z.string().optional().describe('Set if a signal ended it, as `SIGKILL`.'),
};

export const lease = z.object({ caller, expiresAt: z.number() });
export type Lease = z.infer<typeof lease>;

export const assignment = z.object({
  assignee: z.string(),
  expiresAt: z.number().describe('0 once it has been released.'),
});
export type Assignment = z.infer<typeof assignment>;

export const activity = z.object({
  state: z.enum(['busy', 'prompt', 'needs_input', 'unknown']),
  confidence: z.enum(['certain', 'likely']),
  secret: z.boolean().optional().describe('It asks for a password.'),
});
export type Activity = z.infer<typeof activity>;

export const monitorState = z.enum(['active', 'paused', 'matched', 'degraded']);

export const monitorEvent = z.object({
  eventId: z.number().describe('Counts from 1 in each session.'),
  monitorId: z.string(),
  reason: z.enum(['matched', 'state_changed', 'check', 'interval', 'expired', 'session_exit']),
  state: monitorState.describe("The monitor's."),
  lifecycle: lifecycle.describe("The session's."),
  cursor: z.number().describe('Just past the match, or else the end of the output.'),
  match: z.string().optional().describe("The text that matched, or the command's id."),
  at: z.number(),
});
export type MonitorEvent = z.infer<typeof monitorEvent>;

export const commonFacts = z.object({
  sessionId: z.string().describe('`term_` or `agent_`, and 32 hex digits.'),
  kind: sessionKind,
  owner: z.string(),
  node: z.string(),
  name: z.string().optional(),
  title: z.string(),
  labels,
  parentId: z.string().optional().describe('The agent whose task it is.'),
  assignment: assignment.optional().describe('The last that `session.assign` recorded.'),
  lifecycle,
  lostReason: lostReason.optional(),
  reachable: z
    .boolean()
    .describe('False while its node is unreachable or forgotten, or it is set aside.'),
  archived: z.boolean(),
  createdAt: z.number(),
  endedAt: z.number().optional().describe('While it is `exited` or `lost`: since when.'),
  lastActive: z.number().describe('The time of its last input or output.'),
  lastSeq: z.number().describe('The `seq` of its last event.'),
  nextActions: z.array(z.string()).describe('The methods that are valid now.'),
  pid: z.number().optional(),
  cwd: z.string().describe('The directory in which it started.'),
  sandbox: z.string().optional().describe("Its sandbox's profile."),
  ...bindingFacts,
});
export type CommonFacts = z.infer<typeof commonFacts>;

export const terminalFacts = commonFacts.extend({
  kind: z.literal('terminal'),
  shell: z.string().optional(),
  command: z.string().optional().describe('What it runs, cut to 1,024 characters.'),
  pty: z.boolean(),
  rows: z.number(),
  cols: z.number(),
  ...exitStatus,
  cursor: z.number().describe('The end of the output.'),
  retainedFrom: z.number().describe('The start of the output that is still kept.'),
  stderrCursor: z.number().optional().describe('With pipes: the end of the errors.'),
  unread: range.nullable().describe('The output past the furthest read.'),
  activity: activity.describe('What the foreground job is doing.'),
  attention: z
    .enum(['background', 'agent_wait', 'user_takeover'])
    .describe('A person holds the lease, or else an agent is waiting, or neither.'),
  lease: lease.nullable(),
  activeMonitors: z.number().describe('Those that are watching.'),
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
  renamed: z.object({ title: z.string() }),
  resized: z.object({ rows: z.number(), cols: z.number(), cursor: z.number() }),
  lease_changed: z.object({ lease: lease.nullable() }),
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
  message: z.string().optional().describe('The cause of that failure.'),
  compactionRevision: z.number().optional().describe('After a compression.'),
});
export type Operation = z.infer<typeof operation>;
