// What agent sessions add to the protocol: their own facts, their actions and their events.
import * as z from 'zod';
import { answers, content, question, todo, toolFacts, usage } from './agent-conversation.js';
import type { AGENT_EVENT_TYPES } from './agent-event-types.js';
import { caller } from './caller.js';

export const turnPhase = z.enum([
  ...['created', 'admitted', 'runtime_starting', 'agent_running', 'waiting_runtime'],
  ...['tool_running', 'cancelling', 'completed', 'failed', 'cancelled'],
] as const);
export type TurnPhase = z.infer<typeof turnPhase>;

export const approvalMode = z.enum(['default', 'auto-edit', 'auto', 'yolo']);
export type ApprovalMode = z.infer<typeof approvalMode>;

export const FAILURE_CODES = {
  agent_missing: 'Its program is not installed, or could not be started.',
  auth_required: 'It is not logged in.',
  start_timeout: 'It did not answer while it was starting.',
  protocol_error: 'It broke the protocol, or printed a line over the limit.',
  agent_exited: 'Its process ended.',
  agent_lost: 'Its keeper died, the machine restarted, or its node was forgotten.',
  agent_error: 'It answered with an error, as when its model refuses a request.',
  unsupported: 'It lacks the model, the mode or the kind of attachment that was asked for.',
  unsafe:
    "It can't be made to ask for approvals, to keep to a rule, or to ignore an untrusted repository's settings.",
  rule_violated: 'It ran a tool that a `deny` rule names without asking, and was killed.',
  approval_lost: "It did not act on an approval's answer, and was killed.",
  cancel_ignored: 'It went on after a cancel, and was killed.',
  turn_timeout: 'The turn outlasted `turnTimeoutMs`, or a compression its ten minutes.',
  setup_failed: "The worktree's `setup` command failed. The next turn runs it again.",
  mcp_failed: 'Holdfast could not connect to an MCP server.',
  extensions_failed: 'The extensions that the turn waited for could not be applied.',
  session_closed: 'The session was closed during the turn.',
};

export const NODE_FORGOTTEN = {
  code: 'agent_lost',
  message: 'The agent was lost, since its node was forgotten.',
} as const;

const failure = z.object({ code: z.string(), message: z.string() });
export interface Failure {
  code: keyof typeof FAILURE_CODES;
  message: string;
}

export const modelSelection = z.object({
  modelId: z.string().optional(),
  effort: z.string().optional().describe('How hard the model thinks, if the agent has a choice.'),
  revision: z.number(),
});

export const modelContext = z.object({
  modelId: z.string().optional(),
  inputTokens: z.number(),
  contextWindowSize: z.number(),
  observedAt: z.number(),
});
export type ModelContext = z.infer<typeof modelContext>;

export const model = z.object({ modelId: z.string(), label: z.string() });
export type Model = z.infer<typeof model>;

export const recovery = z.object({
  state: z.enum([
    'ready',
    'recovering',
    'awaiting_evidence',
    'cleanup_pending',
    'operator_required',
  ]),
  reasonCode: z.string().optional().describe('The code of the failure that it is about.'),
  turnId: z.string().optional().describe('The newest turn.'),
  nextTurnAllowed: z.boolean(),
  actions: z.array(z.string()).describe('The methods that lead on from here.'),
});
export type Recovery = z.infer<typeof recovery>;

const flag = (about: string): z.ZodBoolean => z.boolean().describe(about);

export const capabilities = z.object({
  canSend: flag('`agent.prompt` would be taken.'),
  canCancel: flag('A turn is active, and not yet being cancelled.'),
  canRename: z.boolean(),
  sessionClose: z.boolean(),
  sessionArchive: z.boolean(),
  sessionUnarchive: z.boolean(),
  sessionDelete: z.boolean(),
  actions: flag('Approvals can be answered.'),
  queue: z.boolean(),
  artifacts: flag("Tools' results can be read."),
  modelChange: z.boolean(),
  contextCompression: z.boolean(),
  approvalModeChange: z.boolean(),
  planMode: z.boolean(),
  inputAttachments: flag('It takes files.'),
  imageAttachments: z.boolean(),
  childAgents: flag('It can start agents of its own.'),
  tasks: flag('Its tasks can be listed.'),
  workspaceTurns: flag('It is bound to a workspace, and takes turns there.'),
  mcpManagement: flag('Its MCP servers can be changed.'),
  extensions: flag('Extensions can be applied.'),
});

export const agentFactFields = {
  agentId: z.string(),
  phase: turnPhase.describe('That of the newest turn.'),
  activeTurnId: z.string().optional(),
  runtimeState: z
    .enum(['unknown', 'starting', 'ready', 'failed'])
    .describe("Of the agent's process. `unknown` means that none runs."),
  runtimeReady: z.boolean(),
  waitingForProcess: z
    .boolean()
    .optional()
    .describe('Its node runs as many agents as `limits.agentProcesses` allows.'),
  admittedAt: z
    .number()
    .describe("When the newest turn was admitted, or else the session's creation."),
  updatedAt: z.number(),
  openActions: z.number().describe('How many approvals and questions wait for an answer.'),
  approvalMode,
  approvalRevision: z.number(),
  planMode: z.boolean(),
  modelSelection,
  modelContext: modelContext.optional(),
  stopReason: z.string().optional().describe('Of the newest turn, if it completed.'),
  usage: usage.optional().describe('The sum of all its turns.'),
  todos: z.array(todo).optional().describe("The agent's present to-do list."),
  trusted: z.boolean().optional().describe("Whether its repository's agent settings may apply."),
  compactionRevision: z.number().describe('How often its history has been compressed on request.'),
  failure: failure.optional().describe('Why the newest turn failed, or else the agent.'),
  recovery: recovery.optional().describe('Absent while its state is `ready`.'),
  setup: z
    .object({ state: z.enum(['running', 'completed', 'failed']), taskId: z.string().optional() })
    .optional()
    .describe("Of its worktree's `setup` command."),
  capabilities,
};

const preview = z.object({ text: z.string(), truncated: z.boolean(), byteLength: z.number() });
export type Preview = z.infer<typeof preview>;

export const action = z.object({
  actionId: z.string(),
  sessionId: z.string(),
  turnId: z.string(),
  itemId: z.string().describe("The tool call's. `agent.toolDetails` gives its whole input."),
  functionCallId: z.string().describe("The agent's own id for that call."),
  toolName: z.string(),
  title: z.string().optional().describe("The agent's own words."),
  type: z
    .enum(['approval', 'question', 'plan'])
    .optional()
    .describe('By default `approval`. Allowing a `plan` ends plan mode.'),
  ...toolFacts,
  diff: preview
    .optional()
    .describe("A unified diff of the edit. `agent.toolResult`'s part `diff` has all of it."),
  plan: preview.optional().describe('As Markdown. The part `plan` has all of it.'),
  questions: z.array(question).optional(),
  warning: z.string().optional().describe('What else a person should know before answering.'),
  rules: z.array(z.string()).optional().describe('The `allow` rules that `always` would add.'),
  state: z.enum(['requested', 'decided', 'cancelled', 'expired']),
  inputRevision: z.number(),
  policyRevision: z.string(),
  requestedAt: z.number(),
  expiresAt: z.number(),
  options: z
    .array(z.object({ id: z.string(), label: z.string() }))
    .describe('Those of `allow`, `deny` and `always` that it takes.'),
  inputPreview: preview,
  optionId: z.string().optional().describe('The answer.'),
  answers: answers.optional(),
  message: z.string().optional().describe('What the agent was told with a denial.'),
  decidedBy: caller.optional().describe('Absent if a change of mode or rules decided it.'),
});
export type Action = z.infer<typeof action>;

export const attachment = z.object({
  type: z.enum(['input_file', 'input_image']),
  name: z.string().optional(),
  mime_type: z.string().optional(),
  byteLength: z.number(),
});

const nothing = z.object({});
const delta = z.object({ itemId: z.string(), text: z.string() });
const tool = z.object({
  itemId: z.string(),
  toolCallId: z.string(),
  toolName: z.string(),
  title: z.string().optional(),
  ...toolFacts,
  preview: z.string().optional(),
  hasDiff: z.boolean().optional().describe('`agent.toolDetails` returns it.'),
});
const withUsage = { usage: usage.optional() };

/** What decided on a tool that the agent asked about. */
export const decider = z.enum(['rule', 'mode', 'answer', 'expiry']);
export type Decider = z.infer<typeof decider>;

export const AGENT_EVENT_DATA = {
  accepted: z.object({
    itemId: z.string(),
    prompt: z.string(),
    truncated: z.boolean().optional(),
    attachments: z.array(attachment).optional(),
    messageId: z.string().optional(),
    caller,
  }),
  runtime_queued: z.object({ limit: z.number() }),
  runtime_starting: nothing,
  runtime_ready: z.object({ historyLost: z.boolean().optional() }),
  runtime_released: nothing,
  runtime_failed: failure,
  agent_started: z.object({ unprompted: z.boolean().optional() }),
  assistant_thought: delta,
  assistant_delta: delta,
  assistant_content: content,
  plan_updated: z.object({
    itemId: z.string(),
    todos: z.array(todo).optional(),
    markdown: z.string().optional(),
  }),
  notice: z.object({
    itemId: z.string(),
    level: z.enum(['info', 'warning', 'error']),
    text: z.string(),
  }),
  tool_requested: tool,
  tool_started: tool.extend({ allowedBy: decider.optional() }),
  tool_result_updated: tool,
  tool_completed: tool.extend({
    failed: z.boolean(),
    cancelled: z.boolean(),
    deniedBy: decider.optional(),
    unknownOutcome: z.boolean().optional(),
    exitCode: z.number().optional(),
    contents: z.array(content).optional(),
  }),
  action_updated: action,
  context_changed: z.object({ modelContext }),
  cancelling: nothing,
  cancelled: failure.partial().extend(withUsage),
  completed: z.object({ stopReason: z.string(), ...withUsage }),
  failed: failure.extend(withUsage),
  stream_gap: nothing,
} satisfies Record<(typeof AGENT_EVENT_TYPES)[number], z.ZodType>;
