// The rows of the table for an agent's turns, actions and history, and `blob.put`.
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
const NO_PROMPT = 'give text or input';

export const MAX_RULES = 256;

const NO_PATHS =
  'can only allow, since a command can reach any file. Use a sandbox to keep files from an agent';

function ruleFor(list: 'allow' | 'restrict'): z.ZodString {
  return z
    .string()
    .max(512)
    .superRefine((text, issues) => {
      const namesPath = /^(?:Read|Edit|Write)\(/.test(text);
      const problem =
        namesPath && list === 'restrict'
          ? NO_PATHS
          : !parseRule(text) &&
            (namesPath
              ? 'needs a whole path with no ~, as in Read(/dir/file) or Edit(/dir/**)'
              : `is not ${RULE_FORMS}`);
      if (problem) issues.addIssue({ code: 'custom', message: `${quote(text)} ${problem}` });
    });
}

const restrictions = z.array(ruleFor('restrict')).max(MAX_RULES).default([]);

export const permissionRules = z.strictObject({
  allow: z.array(ruleFor('allow')).max(MAX_RULES).default([]),
  ask: restrictions,
  deny: restrictions,
});
export type PermissionRules = z.output<typeof permissionRules>;

export const queuedMessage = z.object({
  id: z.string(),
  revision: z.number(),
  state: z.enum(['queued', 'running']),
  text: z.string().describe('Its start, if `truncated`.'),
  truncated: z.boolean().optional(),
  attachments: z.array(attachment).optional(),
  turnId: z.string().optional().describe('Once it runs.'),
});
export type QueuedMessage = z.infer<typeof queuedMessage>;

export const turnOutcome = z.object({
  kind: z
    .enum(['settled', 'action', 'timeout', 'cancelled'])
    .describe('The turn has ended; it waits for an answer; or the wait ran out, or was aborted.'),
  turnId: z.string().optional().describe('Absent if there has been no turn.'),
  phase: turnPhase,
  stopReason: z.string().optional(),
  code: z.string().optional().describe('Of the [failure](#failures).'),
  message: z.string().optional(),
  usage: usage.optional(),
  actions: z.array(action).optional().describe('The oldest of them, as many as fit a reply.'),
});
export type TurnOutcome = z.infer<typeof turnOutcome>;

export const exportItem = z.object({
  type: z
    .enum([
      ...['message', 'thought', 'tool_call', 'turn_end'],
      ...['turn_start', 'content', 'plan', 'notice', 'question'],
    ] as const)
    .describe('Only a turn that the agent began itself has a `turn_start`.'),
  itemId: z.string().optional().describe('A long text may go on in the next page, under this id.'),
  turnId: z.string().optional(),
  at: z.number(),
  role: z.enum(['user', 'assistant']).optional(),
  text: z
    .string()
    .optional()
    .describe("The message, the start of a tool's output, a plan, a notice, or a failure."),
  attachments: z.array(attachment).optional(),
  truncated: z
    .boolean()
    .optional()
    .describe('It is the start of a prompt. `agent.toolResult` has all of it.'),
  toolName: z.string().optional(),
  title: z.string().optional(),
  input: z.string().optional().describe("The start of a tool's input."),
  status: z.enum(['completed', 'failed', 'cancelled', 'denied', 'unknown']).optional(),
  deniedBy: decider.optional(),
  ...toolFacts,
  diff: z.string().optional().describe("The start of an edit's diff."),
  cut: z
    .array(z.enum(['input', 'output', 'diff']))
    .optional()
    .describe('The parts of which it has only the start. `agent.toolResult` has all of them.'),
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
    summary: 'Lists the agents on offer.',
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
        .describe("Models are those that the owner's last session of that agent was offered."),
      notInstalled: z
        .array(z.object({ agentId: z.string(), title: z.string(), install: z.string() }))
        .optional()
        .describe('The known agents that no node has, each with the command that installs it.'),
      mcpServers: z.array(offeredServer).describe('Those that the operator has published.'),
    },
  }),
  'agent.create': method({
    summary: 'Creates an agent session. With a prompt, its first turn begins.',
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
      modelId: modelId
        .optional()
        .describe("A model's id or label. By default the agent's own choice."),
      effort: modelId.optional().describe("One of the agent's levels of reasoning effort."),
      trust: z
        .boolean()
        .optional()
        .describe('Trusts its repository from now on, as `agent.trust` does.'),
      approvalMode: approvalMode
        .refine((mode) => mode !== 'auto', "can't be auto at creation; agent.setApproval sets that")
        .default('default'),
      planMode: z.boolean().default(false),
      permissionRules: permissionRules.optional(),
      env: environment.optional().describe("For the agent. The operator's variables win."),
      callerEnv,
      approvalTimeoutMs: positive
        .default(86_400_000)
        .describe('An approval expires after so long.'),
      turnTimeoutMs: positive.optional().describe('A turn is cancelled after so long.'),
      skills: skills.optional(),
      mcpServers: z.array(serverId).max(32).optional().describe("Ids of the operator's servers."),
      extensionPins: pins.optional().describe("Of the workspace's extensions."),
      worktree: z
        .strictObject({
          baseRef: baseRef.optional(),
          setup: systemText.min(1).max(16_384).optional(),
        })
        .optional()
        .describe(
          'Gives it a git worktree and a branch. `setup` is a command that runs there first.',
        ),
      ...creationParams,
    },
    result: { turnId: z.string().optional(), ...withAgent },
    check: checkStartLocation,
  }),
  'agent.prompt': method({
    summary: 'Begins a turn, and answers once its prompt is stored.',
    effect: 'change',
    validWhen: 'open',
    takesBlobs: true,
    agentParams: ['text'],
    params: { ...target, ...promptParams },
    result: { turnId: z.string(), ...withAgent },
    check: (params) => (isPrompt(params) ? undefined : NO_PROMPT),
  }),
  'agent.wait': method({
    summary: 'Waits until a turn has ended, or needs an answer.',
    effect: 'query',
    validWhen: 'healthy',
    abortable: true,
    fromReplicas: 'forgotten',
    agentParams: ['turnId', 'timeoutMs'],
    params: { ...target, turnId: id.optional().describe('By default the newest.'), timeoutMs },
    result: {
      outcome: turnOutcome,
      text: z.string().describe("The turn's answer so far."),
      truncated: z.boolean().optional().describe('`text` is only the end of it.'),
      ...withAgent,
    },
  }),
  'agent.cancel': method({
    summary:
      'Cancels that turn, and never another. The operation completes when the turn has ended.',
    effect: 'relief',
    validWhen: 'open',
    agentParams: ['turnId'],
    params: { ...target, turnId: id },
    result: { operationId: z.string(), ...withAgent },
  }),
  'agent.queue': method({
    summary: 'Lists or changes the follow-ups, which run in order as each turn completes.',
    effect: 'change',
    validWhen: 'open',
    takesBlobs: true,
    isReadOnly: ({ action }) => action === 'list',
    params: {
      ...target,
      action: z.enum(['list', 'submit', 'edit', 'withdraw', 'resume']),
      messageId: id.optional().describe('To edit or withdraw.'),
      expectedRevision: expectedRevision.optional(),
      ...promptParams,
    },
    result: {
      paused: z
        .boolean()
        .describe('A turn failed, was cancelled or cut short, or had a denial. `resume` goes on.'),
      messages: z.array(queuedMessage),
      messageId: z.string().optional().describe('Of the one submitted.'),
      ...withAgent,
    },
    check({ action, messageId, ...prompt }) {
      const [named, written] = [
        ['edit', 'withdraw'],
        ['submit', 'edit'],
      ].map((some) => some.includes(String(action)));
      if (named !== (messageId !== undefined))
        return `${action} ${named ? 'needs' : 'takes no'} messageId`;
      if (written === isPrompt(prompt)) return undefined;
      return written ? NO_PROMPT : `${action} takes no text or input`;
    },
  }),
  'agent.actions': method({
    summary:
      "Lists the approvals and questions that wait for an answer: a session's, or all of the owner's.",
    effect: 'query',
    validWhen: 'healthy',
    params: {
      sessionId: target.sessionId.optional(),
      includeChildren: z
        .boolean()
        .optional()
        .describe('Also those of the sessions that it started.'),
    },
    result: {
      actions: z.array(action).describe('Oldest first.'),
      truncated: z.boolean().optional().describe('There are more than fit a reply.'),
      ...mayBeIncomplete,
    },
  }),
  'agent.respond': method({
    summary:
      'Answers an approval or a question. The first answer wins, and the same one again is no error.',
    effect: 'change',
    validWhen: 'open',
    forApprovers: true,
    params: {
      ...target,
      actionId: id,
      optionId: z
        .enum(['allow', 'deny', 'always'])
        .describe("`always` also adds the action's `rules` to the session."),
      answers: answers.optional().describe("With `allow`, by the questions' ids."),
      message: z
        .string()
        .min(1)
        .max(16_384)
        .optional()
        .describe('With `deny`: the agent is given this at once, in the same turn.'),
      inputRevision: count.optional().describe("Refused unless this is still the action's."),
      policyRevision: id.optional().describe('Likewise.'),
    },
    result: withAgent,
    check({ optionId, answers, message }) {
      if (answers !== undefined && optionId !== 'allow') return 'only allow takes answers';
      return message !== undefined && optionId !== 'deny' ? 'only deny takes a message' : undefined;
    },
  }),
  'agent.transcript': method({
    summary: "Reads the agent's events a page at a time, from the newest page back.",
    effect: 'query',
    validWhen: 'healthy',
    params: {
      ...target,
      before: eventCursor.optional().describe('The `olderCursor` of the call before.'),
      limit: positive.max(1000).default(100),
    },
    result: {
      events: z
        .array(sessionEvent)
        .describe("Oldest first. An item's deltas are one event, with the last `seq`."),
      olderCursor: z.string().optional(),
      lastEventId: z.number().describe("The session's newest `seq`, from which to follow it."),
      gapThrough: z.number().optional().describe('Events up to this one are no longer kept.'),
    },
  }),
  'agent.export': method({
    summary: 'Reads the messages and the finished tool calls, from the oldest page on.',
    effect: 'query',
    validWhen: 'healthy',
    params: {
      ...target,
      page: eventCursor.optional().describe('The `nextPage` of the call before.'),
    },
    result: {
      items: z.array(exportItem),
      nextPage: z.string().optional(),
      gapThrough: z.number().optional().describe('Events up to this one are no longer kept.'),
    },
  }),
  'agent.toolDetails': method({
    summary: "Gives a tool call's input, and the start of its output.",
    effect: 'query',
    validWhen: 'healthy',
    params: { ...target, itemId: id },
    result: {
      input: z.string().describe('As JSON, unless it is cut.'),
      output: z.string(),
      diff: z.string().optional().describe('Of an edit, in unified form.'),
      plan: z.string().optional(),
      truncated: z.boolean(),
      outputBytes: z.number(),
    },
  }),
  'agent.toolResult': method({
    summary: "Reads a tool call's whole output or input, or the text of a long prompt, by bytes.",
    effect: 'query',
    validWhen: 'healthy',
    params: {
      ...target,
      itemId: id,
      part: z
        .enum(['output', 'input', 'diff', 'plan'])
        .default('output')
        .describe('A prompt is `input`, and an image or a resource `output`.'),
      offset: count.default(0),
      maxBytes: positive.optional().describe('At most, and by default, one read.'),
    },
    result: { data: bytes, range, byteLength: z.number() },
  }),
  'agent.recovery': method({
    summary: 'Tells whether the session can take a turn after a failure.',
    effect: 'query',
    validWhen: 'healthy',
    params: { ...target, turnId: id.optional() },
    result: recovery.shape,
  }),
  'agent.recheck': method({
    summary:
      "Looks again for a failed agent's processes, kills them, and answers as `agent.recovery`.",
    effect: 'relief',
    validWhen: 'open',
    slow: true,
    params: { ...target, turnId: id.optional() },
    result: recovery.shape,
  }),
  'blob.put': method({
    summary:
      'Sends a piece of a large input, which a later call names as `{blobId}`. It is kept for an hour.',
    effect: 'change',
    validWhen: 'open',
    params: {
      sessionId: target.sessionId
        .optional()
        .describe('The session that it is for, if that exists.'),
      workspaceId: workspaceId.optional().describe('Or else the workspace.'),
      blobId: name.describe("The caller's own choice."),
      offset: count.describe('No further than the bytes sent so far. A piece may be sent again.'),
      data: bytesParam,
      final: z.boolean().optional().describe('The blob ends here, and can now be used.'),
    },
    result: { byteLength: z.number() },
  }),
};
