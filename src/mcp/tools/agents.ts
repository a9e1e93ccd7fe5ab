// The four tools that delegate work to another coding agent. None of them can answer an approval or
// a question.
import * as z from 'zod';
import type { AgentHandle } from '../../client/agent-handle.js';
import { describeUsage } from '../../client/conversation-text.js';
import type { TurnOutcome } from '../../protocol/agent-methods.js';
import { usage } from '../../protocol/agent-conversation.js';
import { turnPhase } from '../../protocol/agent.js';
import { codeOf, HoldfastError } from '../../protocol/errors.js';
import type { AgentFacts } from '../../protocol/session.js';
import { describeStop, isCutShort } from '../../protocol/stop-reasons.js';
import { steadyNow } from '../../system/clock.js';
import { collectExtras, extrasLines, extrasShape } from '../results/agent-extras.js';
import { pendingAction, pendingActionLines, summarizeAction } from '../results/pending-actions.js';
import { dataText, type ToolReport } from '../results/report.js';
import {
  DESTRUCTIVE,
  READ_ONLY,
  maxBytes,
  sessionName,
  timeoutMs,
  tool,
  type McpToolCall,
} from '../tool.js';

const session = sessionName;
const prompt = z.string().min(1);

const output = {
  session: z.string(),
  sessionId: z.string(),
  turnId: z.string().optional(),
  phase: turnPhase,
  timedOut: z.boolean(),
  text: z.string().describe('What the agent has said in this turn since the last call.'),
  failure: z.string().optional(),
  stopReason: z
    .string()
    .optional()
    .describe('Why a completed turn stopped. Only end_turn is a normal finish.'),
  usage: usage.optional(),
  approvals: z
    .array(pendingAction)
    .describe('The approvals, plans and questions that wait for a person.'),
  ...extrasShape,
};

const PHASE_LABELS: Partial<Record<z.infer<typeof turnPhase>, string>> = {
  created: 'no turn yet',
  completed: 'completed',
  failed: 'failed',
  cancelled: 'cancelled',
};

function describeStatus({ phase, stopReason }: TurnOutcome, facts: AgentFacts): string {
  const stop = describeStop(stopReason);
  if (stop) return `${isCutShort(stopReason) ? 'cut short' : 'stopped'}. ${stop}`;
  const status = facts.waitingForProcess ? 'waiting for a free agent process' : 'still working';
  return PHASE_LABELS[phase] ?? `${status}; call agent_wait again`;
}

async function report(
  call: McpToolCall,
  agent: AgentHandle,
  turnId: string | undefined,
  args: { timeoutMs: number; maxBytes: number },
): Promise<ToolReport<z.input<z.ZodObject<typeof output>>>> {
  const { project, signal } = call;
  const reported = project.reported(agent);
  const deadline = steadyNow() + call.timeLeft(args.timeoutMs);
  let waited = await agent.wait({ turnId, timeoutMs: Math.max(0, deadline - steadyNow()), signal });
  // Keep waiting past approvals that were already reported, since only a person can answer them.
  while (
    waited.outcome.actions?.every(({ actionId }) => reported.actionIds?.includes(actionId)) &&
    steadyNow() < deadline
  ) {
    await agent.call(
      'session.events',
      { after: waited.session.lastSeq, limit: 1, waitMs: Math.max(0, deadline - steadyNow()) },
      call,
    );
    waited = await agent.wait({
      turnId: waited.outcome.turnId,
      timeoutMs: Math.max(0, deadline - steadyNow()),
      signal,
    });
  }
  const { outcome, text: fullText, truncated } = waited;
  const { kind, phase, message: failure, stopReason, usage, actions = [] } = outcome;
  const { lastSeq } = waited.session;
  const asides = await collectExtras(call, agent, {
    after: reported.seq,
    through: lastSeq,
    turnId: outcome.turnId,
  });
  const unreported = fullText
    .slice(reported.turnId === outcome.turnId && !truncated ? reported.cursor : 0)
    .replace(/^\n\n/, '');
  const text = Buffer.from(unreported)
    .subarray(-args.maxBytes)
    .toString()
    .replace(/^\uFFFD+/, '');
  Object.assign(reported, {
    turnId: outcome.turnId,
    cursor: fullText.length,
    seq: lastSeq,
    actionIds: actions.map(({ actionId }) => actionId),
  });
  const name = project.nameOf(agent.facts);
  const approvals = actions.map(summarizeAction);
  const usageText = describeUsage(usage);
  return {
    lines: [
      (text.length < unreported.length || truncated) &&
        `the start is left out; "holdfast agent export ${agent.id}" has all of it`,
      dataText(text),
      ...extrasLines(asides, agent.id),
      ...pendingActionLines(approvals, agent.id),
      usageText,
      `${name}: ${describeStatus(outcome, waited.session)}`,
      dataText(failure),
    ],
    data: {
      session: name,
      sessionId: agent.id,
      turnId: outcome.turnId,
      phase,
      timedOut: kind === 'timeout',
      text,
      ...{ failure, stopReason, usage, approvals, ...asides },
    },
  };
}

async function onlyAgent(call: McpToolCall): Promise<string> {
  const { agents } = await call.project.client.call('agent.catalog', {}, call);
  const ids = agents.flatMap(({ agentId, installed }) => (installed ? agentId : []));
  if (ids[0] && ids.length === 1) return ids[0];
  throw new HoldfastError(
    'invalid_request',
    ids.length > 0
      ? `Give "agent": one of ${ids.join(', ')}.`
      : 'No coding agent is installed here.',
  );
}

export const agentStart = tool({
  title: 'Start another coding agent',
  description:
    'Starts another coding agent with a prompt, and returns its answer so far. It sees none of your conversation. A person approves its commands and edits.',
  annotations: DESTRUCTIVE,
  input: {
    session: sessionName.describe('A name for it'),
    agent: z.string().optional().describe('claude, codex, gemini, copilot, qwen, opencode...'),
    prompt,
    cwd: z.string().optional(),
    model: z.string().optional(),
    approvalMode: z
      .enum(['default', 'auto-edit', 'yolo'])
      .optional()
      .describe('yolo allows everything'),
    planMode: z.boolean().optional().describe('Only read and plan'),
    sandbox: z.string().optional(),
    timeoutMs,
    maxBytes,
  },
  output,
  async run(args, call) {
    const { prompt: text, cwd, model: modelId, approvalMode, planMode, sandbox } = args;
    const params = {
      agentId: args.agent ?? (await onlyAgent(call)),
      text,
      cwd,
      modelId,
      approvalMode,
      planMode,
      sandbox,
    };
    const agent = await call.project.createAgent(args.session, params, call.signal);
    return report(call, agent, agent.turnId, args);
  },
});

export const agentPrompt = tool({
  title: 'Prompt an agent again',
  description: 'Sends a started agent its next prompt, and returns its answer so far.',
  annotations: DESTRUCTIVE,
  input: { session, prompt, timeoutMs, maxBytes },
  output,
  async run(args, call) {
    const agent = await call.project.agent(args.session, call.signal);
    const turnId = await agent.prompt(args.prompt, call).catch((error: unknown) => {
      if (codeOf(error) !== 'turn_active') throw error;
      throw new HoldfastError(
        'turn_active',
        'The agent is still in a turn. Call agent_wait or agent_cancel first.',
      );
    });
    return report(call, agent, turnId, args);
  },
});

export const agentWait = tool({
  title: 'Wait for an agent',
  description:
    "Waits until an agent's turn ends or needs a person, and returns what it has said since.",
  annotations: READ_ONLY,
  input: { session, timeoutMs, maxBytes },
  output,
  run: async (args, call) =>
    report(call, await call.project.agent(args.session, call.signal), undefined, args),
});

export const agentCancel = tool({
  title: "Cancel an agent's turn",
  description: "Stops an agent's turn. It accepts more prompts until closed.",
  annotations: { ...DESTRUCTIVE, openWorldHint: false },
  input: {
    session,
    turnId: z.string().optional(),
    timeoutMs,
    maxBytes,
  },
  output,
  async run(args, call) {
    const agent = await call.project.agent(args.session, call.signal);
    const turnId = args.turnId ?? agent.facts.activeTurnId;
    if (turnId) await agent.cancel(turnId, call);
    return report(call, agent, turnId, args);
  },
});
