// The schemas specific to agent sessions: their facts, actions and events.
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
  agent_missing: "The agent's program is not installed, or could not be started.",
  auth_required: 'The agent is not logged in.',
  start_timeout: 'The agent did not respond during startup.',
  protocol_error: 'The agent violated the protocol, or printed a line that exceeds the size limit.',
  agent_exited: "The agent's process exited.",
  agent_lost: "The agent's keeper died, the machine restarted, or the node was forgotten.",
  agent_error: 'The agent replied with an error, for example because its model refused a request.',
  unsupported: 'The agent does not support the requested model, mode or attachment type.',
  unsafe:
    "The agent can't be made to ask for approvals, to obey a rule, or to ignore an untrusted repository's settings.",
  rule_violated: 'The agent ran a tool that matches a `deny` rule without asking, and was killed.',
  approval_lost: 'The agent did not act on the answer to an approval, and was killed.',
  cancel_ignored: 'The agent kept working after a cancel, and was killed.',
  turn_timeout: 'The turn exceeded `turnTimeoutMs`, or a compression exceeded ten minutes.',
  setup_failed: "The worktree's `setup` command failed. The next turn runs it again.",
  mcp_failed: 'Holdfast could not connect to an MCP server.',
  extensions_failed: 'The extensions that the turn was waiting for could not be applied.',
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
  effort: z.string().optional().describe('The reasoning effort, if the agent offers a choice.'),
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
  reasonCode: z
    .string()
    .optional()
    .describe('The code of the failure that the session is recovering from.'),
  turnId: z.string().optional().describe('The id of the newest turn.'),
  nextTurnAllowed: z.boolean(),
  actions: z
    .array(z.string())
    .describe('The methods that can move the session on from this state.'),
});
export type Recovery = z.infer<typeof recovery>;

const flag = (description: string): z.ZodBoolean => z.boolean().describe(description);

export const capabilities = z.object({
  canSend: flag('`agent.prompt` would be accepted now.'),
  canCancel: flag('A turn is active and is not already being cancelled.'),
  canRename: z.boolean(),
  sessionClose: z.boolean(),
  sessionArchive: z.boolean(),
  sessionUnarchive: z.boolean(),
  sessionDelete: z.boolean(),
  actions: flag('Approvals can be answered.'),
  queue: z.boolean(),
  artifacts: flag('Tool results can be read.'),
  modelChange: z.boolean(),
  contextCompression: z.boolean(),
  approvalModeChange: z.boolean(),
  planMode: z.boolean(),
  inputAttachments: flag('The agent accepts file attachments.'),
  imageAttachments: z.boolean(),
  childAgents: flag('The agent can start child agents.'),
  tasks: flag("The agent's tasks can be listed."),
  workspaceTurns: flag('The session is bound to a workspace and runs its turns there.'),
  mcpManagement: flag("The session's MCP servers can be changed."),
  extensions: flag('Extensions can be applied.'),
});

export const agentFactFields = {
  agentId: z.string(),
  phase: turnPhase.describe('The phase of the newest turn.'),
  activeTurnId: z.string().optional(),
  runtimeState: z
    .enum(['unknown', 'starting', 'ready', 'failed'])
    .describe("The state of the agent's process. `unknown` means that no process is running."),
  runtimeReady: z.boolean(),
  waitingForProcess: z
    .boolean()
    .optional()
    .describe(
      'Set while the agent waits to start because its node has reached `limits.agentProcesses`.',
    ),
  admittedAt: z
    .number()
    .describe(
      'When the newest turn was admitted. Before the first turn, when the session was created.',
    ),
  updatedAt: z.number(),
  openActions: z.number().describe('The number of approvals and questions that await an answer.'),
  queuedFollowUps: z
    .number()
    .optional()
    .describe(
      'The number of follow-ups that wait in the queue, which a close would drop. Absent if there are none.',
    ),
  maxPromptBytes: z
    .number()
    .optional()
    .describe("The node's `limits.prompt`: the largest prompt, with its attachments."),
  approvalMode,
  approvalRevision: z.number(),
  planMode: z.boolean(),
  modelSelection,
  modelContext: modelContext.optional(),
  stopReason: z.string().optional().describe('Why the newest turn stopped, if it completed.'),
  usage: usage.optional().describe("The total usage of all the session's turns."),
  todos: z.array(todo).optional().describe("The agent's current to-do list."),
  trusted: z
    .boolean()
    .optional()
    .describe('Whether the repository is trusted, so that its agent settings take effect.'),
  compactionRevision: z
    .number()
    .describe('How many times the history has been compressed on request.'),
  failure: failure
    .optional()
    .describe('Why the newest turn failed or, if it did not, why the agent failed.'),
  recovery: recovery
    .optional()
    .describe(
      'The progress of recovery from a failure. Absent while the recovery state is `ready`.',
    ),
  setup: z
    .object({ state: z.enum(['running', 'completed', 'failed']), taskId: z.string().optional() })
    .optional()
    .describe("The state of the worktree's `setup` command."),
  capabilities,
};

const preview = z.object({ text: z.string(), truncated: z.boolean(), byteLength: z.number() });
export type Preview = z.infer<typeof preview>;

export const action = z.object({
  actionId: z.string(),
  sessionId: z.string(),
  turnId: z.string(),
  itemId: z
    .string()
    .describe("The tool call's item id. `agent.toolDetails` returns the call's full input."),
  functionCallId: z.string().describe("The agent's own id for the tool call."),
  toolName: z.string(),
  title: z.string().optional().describe("The agent's own description of the tool call."),
  type: z
    .enum(['approval', 'question', 'plan'])
    .optional()
    .describe("The action's type. Absent means `approval`. Allowing a `plan` ends plan mode."),
  ...toolFacts,
  diff: preview
    .optional()
    .describe(
      "The beginning of the edit's unified diff. `agent.toolResult` with the part `diff` returns all of it.",
    ),
  plan: preview
    .optional()
    .describe(
      'The beginning of the plan, as Markdown. `agent.toolResult` with the part `plan` returns all of it.',
    ),
  questions: z.array(question).optional(),
  warning: z
    .string()
    .optional()
    .describe('Anything else that a person should know before answering.'),
  rules: z
    .array(z.string())
    .optional()
    .describe('The `allow` rules that answering `always` would add.'),
  state: z.enum(['requested', 'decided', 'cancelled', 'expired']),
  inputRevision: z.number(),
  policyRevision: z.string(),
  requestedAt: z.number(),
  expiresAt: z.number(),
  options: z
    .array(z.object({ id: z.string(), label: z.string() }))
    .describe('The answers that this action accepts, out of `allow`, `deny` and `always`.'),
  inputPreview: preview,
  optionId: z.string().optional().describe('The option that was chosen.'),
  answers: answers.optional(),
  message: z.string().optional().describe('The message that was sent to the agent with a denial.'),
  decidedBy: caller
    .optional()
    .describe('Who answered. Absent if a change of mode or rules decided the action.'),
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
  hasDiff: z
    .boolean()
    .optional()
    .describe('Whether the tool call has a diff, which `agent.toolDetails` returns.'),
});
const withUsage = { usage: usage.optional() };

/** What decided a tool's permission request. */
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
