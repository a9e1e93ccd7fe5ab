// The methods for an agent's turns, actions and history, and `blob.put`.
import * as z from 'zod';
import { action, approvalMode, attachment, decider, model, recovery, turnPhase } from './agent.js';
import { answers, content, question, todo, toolFacts, usage } from './agent-conversation.js';
import { timeoutMs } from './conditions.js';
import { quote } from './errors.js';
import {
  callerEnv,
  checkStartLocation,
  count,
  creationParams,
  environment,
  expectedRevision,
  directory,
  mayBeIncomplete,
  method,
  peekResult,
  name,
  positive,
  systemText,
  target,
} from './method.js';
import { parseRule, RULE_FORMS } from './permission-rule.js';
import { isPrompt, promptParams } from './prompt.js';
import { agentFacts, range, sessionEvent } from './session.js';
import { bytes, bytesParam } from './bytes.js';
import { offeredServer, pins, serverId, skills } from './tooling.js';
import { baseRef, workspaceId } from './workspace.js';

export const withAgent = { session: agentFacts };
export const id = z.string().min(1).max(128);
export const modelId = z.string().min(1).max(256);
const PROMPT_REQUIRED = 'give text or input';

export const MAX_RULES = 256;

const PATH_RULE_ONLY_ALLOWS =
  'can only be an allow rule, since a command can reach any file. Use a sandbox to keep files from an agent';

function ruleSchema(list: 'allow' | 'restrict'): z.ZodString {
  return z
    .string()
    .max(512)
    .superRefine((text, issues) => {
      const namesPath = /^(?:Read|Edit|Write)\(/.test(text);
      const problem =
        namesPath && list === 'restrict'
          ? PATH_RULE_ONLY_ALLOWS
          : !parseRule(text) &&
            (namesPath
              ? 'needs a whole path with no ~, as in Read(/dir/file) or Edit(/dir/**)'
              : `is not ${RULE_FORMS}`);
      if (problem) issues.addIssue({ code: 'custom', message: `${quote(text)} ${problem}` });
    });
}

const restrictions = z.array(ruleSchema('restrict')).max(MAX_RULES).default([]);

export const permissionRules = z.strictObject({
  allow: z.array(ruleSchema('allow')).max(MAX_RULES).default([]),
  ask: restrictions,
  deny: restrictions,
});
export type PermissionRules = z.output<typeof permissionRules>;

export const queuedMessage = z.object({
  id: z.string(),
  revision: z.number(),
  state: z.enum(['queued', 'running']),
  text: z.string().describe("The message's text, or only its beginning if `truncated` is set."),
  truncated: z.boolean().optional(),
  attachments: z.array(attachment).optional(),
  turnId: z.string().optional().describe('The turn that runs the message, once it has started.'),
});
export type QueuedMessage = z.infer<typeof queuedMessage>;

export const queuePause = z.object({
  reason: z
    .enum(['cancelled', 'failed', 'cut_short', 'denied'])
    .describe('How the turn went wrong. `denied` includes a request that expired.'),
  turnId: z.string().describe('The turn that paused the queue. Later turns may have run since.'),
});
export type QueuePause = z.infer<typeof queuePause>;

export const turnOutcome = z.object({
  kind: z
    .enum(['settled', 'action', 'timeout', 'cancelled'])
    .describe(
      'Why the wait returned. `settled`: the turn ended. `action`: the turn needs an answer. `timeout`: the wait timed out. `cancelled`: the wait was aborted.',
    ),
  turnId: z.string().optional().describe('Absent if the session has had no turn.'),
  phase: turnPhase,
  stopReason: z.string().optional(),
  code: z.string().optional().describe('The [failure code](#failures), if the turn failed.'),
  message: z.string().optional(),
  usage: usage.optional(),
  actions: z
    .array(action)
    .optional()
    .describe('The open actions, oldest first, as many as fit in one reply.'),
});
export type TurnOutcome = z.infer<typeof turnOutcome>;

export const exportItem = z.object({
  type: z
    .enum([
      ...['message', 'thought', 'tool_call', 'turn_end'],
      ...['turn_start', 'content', 'plan', 'notice', 'question'],
    ] as const)
    .describe(
      "The item's type. Only a turn that the agent started without a prompt has a `turn_start`.",
    ),
  itemId: z
    .string()
    .optional()
    .describe("The item's id. A long text may continue on the next page, under the same id."),
  turnId: z.string().optional(),
  at: z.number(),
  role: z.enum(['user', 'assistant']).optional(),
  text: z
    .string()
    .optional()
    .describe(
      "The text of a message, plan, notice or failure, or the beginning of a tool's output.",
    ),
  attachments: z.array(attachment).optional(),
  truncated: z
    .boolean()
    .optional()
    .describe(
      'Set if `text` is only the beginning of a prompt. `agent.toolResult` returns the whole prompt.',
    ),
  toolName: z.string().optional(),
  title: z.string().optional(),
  input: z.string().optional().describe("The beginning of the tool's input."),
  status: z.enum(['completed', 'failed', 'cancelled', 'denied', 'unknown']).optional(),
  deniedBy: decider.optional(),
  ...toolFacts,
  diff: z.string().optional().describe("The beginning of the edit's diff."),
  cut: z
    .array(z.enum(['input', 'output', 'diff']))
    .optional()
    .describe(
      'The parts of the tool call that are truncated here. `agent.toolResult` returns them in full.',
    ),
  exitCode: z.number().optional(),
  contents: z.array(content).optional(),
  todos: z.array(todo).optional(),
  level: z.enum(['info', 'warning', 'error']).optional(),
  questions: z.array(question).optional(),
  answers: answers.optional(),
  stopReason: z.string().optional(),
  usage: usage.optional(),
});
export type ExportItem = z.infer<typeof exportItem>;

const eventCursor = z.union(
  [
    count,
    z
      .string()
      .regex(/^\d{1,15}$/)
      .transform(Number),
  ],
  'must be a cursor from an earlier page',
);

export const AGENT_METHODS = {
  'agent.catalog': method({
    summary: 'Lists the available agents.',
    effect: 'query',
    agentParams: [],
    params: {},
    result: {
      agents: z
        .array(
          z.object({
            agentId: z.string(),
            preset: z.string().optional(),
            nodes: z.array(z.string()),
            installed: z.boolean(),
            models: z.array(model),
            modes: z.array(approvalMode),
            planMode: z.boolean(),
            skills: z.boolean(),
          }),
        )
        .describe(
          "The available agents. `models` lists the models that the agent reported to the owner's most recent session of it.",
        ),
      notInstalled: z
        .array(z.object({ agentId: z.string(), title: z.string(), install: z.string() }))
        .optional()
        .describe(
          'The supported agents that no node has installed, each with its install command.',
        ),
      mcpServers: z
        .array(offeredServer)
        .describe('The MCP servers that the operator has published.'),
    },
  }),
  'agent.create': method({
    summary: 'Creates an agent session. If a prompt is given, starts the first turn.',
    effect: 'create',
    takesBlobs: true,
    agentParams: [
      'name',
      'title',
      'cwd',
      'sandbox',
      'agentId',
      'text',
      'modelId',
      'approvalMode',
      'planMode',
    ],
    params: {
      agentId: name,
      cwd: directory,
      ...promptParams,
      modelId: modelId.optional().describe("A model's id or label. By default the agent chooses."),
      effort: modelId
        .optional()
        .describe('The reasoning effort: one of the levels that the agent offers.'),
      trust: z
        .boolean()
        .optional()
        .describe("Marks the session's repository as trusted from now on, like `agent.trust`."),
      approvalMode: approvalMode
        .refine((mode) => mode !== 'auto', "can't be auto at creation; agent.setApproval sets that")
        .default('default'),
      planMode: z.boolean().default(false),
      permissionRules: permissionRules.optional(),
      env: environment
        .optional()
        .describe(
          'Environment variables for the agent. Variables set by the operator take precedence.',
        ),
      callerEnv,
      approvalTimeoutMs: positive
        .default(86_400_000)
        .describe('How long an approval waits for an answer before it expires.'),
      turnTimeoutMs: positive
        .optional()
        .describe('How long a turn may run before it is cancelled.'),
      skills: skills.optional(),
      mcpServers: z
        .array(serverId)
        .max(32)
        .optional()
        .describe("The ids of the operator's MCP servers to connect to the agent."),
      extensionPins: pins
        .optional()
        .describe('The workspace extensions to use, each pinned to a revision.'),
      worktree: z
        .strictObject({
          baseRef: baseRef.optional(),
          setup: systemText.min(1).max(16_384).optional(),
        })
        .optional()
        .describe(
          'Runs the session in its own git worktree and branch. `setup` is a command that runs in the worktree first.',
        ),
      ...creationParams,
    },
    result: { turnId: z.string().optional(), ...withAgent },
    check: checkStartLocation,
  }),
  'agent.prompt': method({
    summary: 'Starts a turn. Returns as soon as the prompt is stored.',
    effect: 'change',
    validWhen: 'open',
    takesBlobs: true,
    agentParams: ['text'],
    params: { ...target, ...promptParams },
    result: { turnId: z.string(), ...withAgent },
    check: (params) => (isPrompt(params) ? undefined : PROMPT_REQUIRED),
  }),
  'agent.wait': method({
    summary: 'Waits until a turn ends or needs an answer.',
    effect: 'query',
    validWhen: 'healthy',
    abortable: true,
    fromReplicas: 'forgotten',
    agentParams: ['turnId', 'timeoutMs'],
    params: {
      ...target,
      turnId: id.optional().describe('The turn to wait for. Defaults to the newest.'),
      timeoutMs,
      peek: peekResult,
    },
    result: {
      outcome: turnOutcome,
      text: z.string().describe("The agent's answer in this turn so far."),
      truncated: z.boolean().optional().describe('Set if `text` holds only the end of the answer.'),
      ...withAgent,
    },
  }),
  'agent.cancel': method({
    summary:
      'Cancels the given turn, and never a different one. The operation completes when the turn has ended.',
    effect: 'relief',
    validWhen: 'open',
    agentParams: ['turnId'],
    params: { ...target, turnId: id },
    result: { operationId: z.string(), ...withAgent },
  }),
  'agent.queue': method({
    summary:
      'Lists or changes the queue of follow-up prompts. They run in order, each when the previous turn completes.',
    effect: 'change',
    validWhen: 'open',
    takesBlobs: true,
    isReadOnly: ({ action }) => action === 'list',
    params: {
      ...target,
      action: z.enum(['list', 'submit', 'edit', 'withdraw', 'resume']),
      messageId: id.optional().describe('The queued message to edit or withdraw.'),
      expectedRevision: expectedRevision.optional(),
      ...promptParams,
    },
    result: {
      paused: z
        .boolean()
        .describe(
          'Whether the queue is paused, because a turn failed, was cancelled, was cut short or had a denial. The `resume` action continues it.',
        ),
      pausedBy: queuePause.optional().describe('What paused the queue, if that is known.'),
      messages: z.array(queuedMessage),
      messageId: z.string().optional().describe('The id of the submitted message.'),
      ...withAgent,
    },
    check({ action, messageId, ...prompt }) {
      const [needsId, needsPrompt] = [
        ['edit', 'withdraw'],
        ['submit', 'edit'],
      ].map((actions) => actions.includes(String(action)));
      if (needsId !== (messageId !== undefined))
        return `${action} ${needsId ? 'needs' : 'takes no'} messageId`;
      if (needsPrompt === isPrompt(prompt)) return undefined;
      return needsPrompt ? PROMPT_REQUIRED : `${action} takes no text or input`;
    },
  }),
  'agent.fence': method({
    summary:
      'Reports whether the change with an idempotency key took effect. If it did not, it never will: a later call with that key fails with `idempotency_conflict`.',
    effect: 'relief',
    validWhen: 'open',
    params: {
      ...target,
      key: z.string().min(1).max(128).describe('The `idempotencyKey` of the earlier call.'),
    },
    result: { applied: z.boolean().describe('Whether that call took effect.'), ...withAgent },
  }),
  'agent.actions': method({
    summary:
      "Lists the approvals and questions that await an answer, for one session or for all of the owner's sessions.",
    effect: 'query',
    validWhen: 'healthy',
    params: {
      sessionId: target.sessionId.optional(),
      includeChildren: z
        .boolean()
        .optional()
        .describe('Includes the actions of the sessions that this session started.'),
    },
    result: {
      actions: z.array(action).describe('The open actions, oldest first.'),
      truncated: z
        .boolean()
        .optional()
        .describe('Set if there are more actions than fit in one reply.'),
      ...mayBeIncomplete,
    },
  }),
  'agent.respond': method({
    summary:
      'Answers an approval or a question. The first answer wins. Repeating the same answer is not an error.',
    effect: 'change',
    validWhen: 'open',
    forApprovers: true,
    params: {
      ...target,
      actionId: id,
      optionId: z
        .enum(['allow', 'deny', 'always'])
        .describe(
          'The decision. `always` allows the action and also adds its `rules` to the session.',
        ),
      answers: answers.optional().describe('The answers, keyed by question id. Only with `allow`.'),
      message: z
        .string()
        .min(1)
        .max(16_384)
        .optional()
        .describe(
          'A message that the agent receives immediately, in the same turn. Only with `deny`.',
        ),
      inputRevision: count
        .optional()
        .describe("The call is rejected unless this is still the action's `inputRevision`."),
      policyRevision: id
        .optional()
        .describe("The call is rejected unless this is still the action's `policyRevision`."),
    },
    result: withAgent,
    check({ optionId, answers, message }) {
      if (answers !== undefined && optionId !== 'allow') return 'only allow takes answers';
      return message !== undefined && optionId !== 'deny' ? 'only deny takes a message' : undefined;
    },
  }),
  'agent.transcript': method({
    summary: "Reads an agent session's events one page at a time, starting with the newest page.",
    effect: 'query',
    validWhen: 'healthy',
    params: {
      ...target,
      before: eventCursor.optional().describe('The `olderCursor` of the previous call.'),
      limit: positive.max(1000).default(100),
    },
    result: {
      events: z
        .array(sessionEvent)
        .describe(
          "The page's events, oldest first. An item's deltas are merged into one event, which has the `seq` of the last delta.",
        ),
      olderCursor: z.string().optional(),
      lastEventId: z
        .number()
        .describe("The session's newest `seq`. Follow the session's events from here."),
      gapThrough: z
        .number()
        .optional()
        .describe('Events up to and including this `seq` are no longer retained.'),
    },
  }),
  'agent.export': method({
    summary:
      "Reads an agent session's messages and finished tool calls, starting with the oldest page.",
    effect: 'query',
    validWhen: 'healthy',
    params: {
      ...target,
      page: eventCursor.optional().describe('The `nextPage` of the previous call.'),
    },
    result: {
      items: z.array(exportItem),
      nextPage: z.string().optional(),
      gapThrough: z
        .number()
        .optional()
        .describe('Events up to and including this `seq` are no longer retained.'),
    },
  }),
  'agent.toolDetails': method({
    summary: "Returns a tool call's input and the beginning of its output.",
    effect: 'query',
    validWhen: 'healthy',
    params: { ...target, itemId: id },
    result: {
      input: z.string().describe("The tool's input. It is valid JSON unless truncated."),
      output: z.string(),
      diff: z.string().optional().describe('For an edit, its unified diff.'),
      plan: z.string().optional(),
      truncated: z.boolean(),
      outputBytes: z.number(),
    },
  }),
  'agent.toolResult': method({
    summary: "Reads a byte range of a tool call's full output or input, or of a long prompt.",
    effect: 'query',
    validWhen: 'healthy',
    params: {
      ...target,
      itemId: id,
      part: z
        .enum(['output', 'input', 'diff', 'plan'])
        .default('output')
        .describe(
          'The part to read. Use `input` for a prompt, and `output` for an image or a resource.',
        ),
      offset: count.default(0),
      maxBytes: positive
        .optional()
        .describe('The most bytes to return. `limits.read` is both the default and the maximum.'),
    },
    result: { data: bytes, range, byteLength: z.number() },
  }),
  'agent.recovery': method({
    summary: 'Reports whether the session can start a turn after a failure.',
    effect: 'query',
    validWhen: 'healthy',
    params: { ...target, turnId: id.optional() },
    result: recovery.shape,
  }),
  'agent.recheck': method({
    summary:
      "Searches again for a failed agent's leftover processes and kills them. Returns the same result as `agent.recovery`.",
    effect: 'relief',
    validWhen: 'open',
    slow: true,
    params: { ...target, turnId: id.optional() },
    result: recovery.shape,
  }),
  'blob.put': method({
    summary:
      'Uploads one chunk of a large input, which a later call refers to as `{blobId}`. A blob is kept for an hour.',
    effect: 'change',
    validWhen: 'open',
    params: {
      sessionId: target.sessionId
        .optional()
        .describe('The session that the blob is for, if the session already exists.'),
      workspaceId: workspaceId
        .optional()
        .describe('The workspace that the blob is for, if there is no session.'),
      blobId: name.describe('An id for the blob, chosen by the caller.'),
      offset: count.describe(
        'Where the chunk starts. It must not exceed the number of bytes sent so far. A chunk may be sent again.',
      ),
      data: bytesParam,
      final: z
        .boolean()
        .optional()
        .describe('Marks the last chunk. The blob can be used afterwards.'),
    },
    result: { byteLength: z.number() },
  }),
};
