// The methods that configure an agent: its approvals, model, slash commands, login and trust.
import * as z from 'zod';
import { authMethod, slashCommand } from './agent-conversation.js';
import { id, modelId, permissionRules, withAgent } from './agent-methods.js';
import { approvalMode, model, modelSelection } from './agent.js';
import { expectedRevision, method, target } from './method.js';

const approvalSettings = {
  approvalMode,
  approvalRevision: z.number(),
  planMode: z.boolean(),
  permissionRules,
  availableApprovalModes: z.array(approvalMode),
  ...withAgent,
};

export const AGENT_SETTINGS_METHODS = {
  'agent.approval': method({
    summary: "Returns an agent session's approval mode and permission rules.",
    effect: 'query',
    validWhen: 'healthy',
    params: target,
    result: approvalSettings,
  }),
  'agent.setApproval': method({
    summary:
      "Changes an agent session's approval mode, plan mode and permission rules. The change applies immediately, including to open approvals.",
    effect: 'change',
    validWhen: 'open',
    slow: true,
    params: {
      ...target,
      approvalMode,
      expectedRevision,
      planMode: z.boolean().optional().describe('Turns plan mode on or off. Unchanged by default.'),
      permissionRules: permissionRules
        .optional()
        .describe('The new rules. They replace all previous rules.'),
    },
    result: approvalSettings,
  }),
  'agent.models': method({
    summary: "Lists the agent's models. If the agent has never run, it is started to find them.",
    effect: 'query',
    validWhen: 'healthy',
    slow: true,
    params: {
      ...target,
      peek: z
        .boolean()
        .optional()
        .describe('Returns only what is already known, without starting the agent.'),
    },
    result: {
      models: z.array(model),
      efforts: z.array(z.string()).optional().describe("The agent's reasoning effort levels."),
      modelSelection,
      ...withAgent,
    },
  }),
  'agent.setModel': method({
    summary: 'Sets the model, the reasoning effort or both for later turns.',
    effect: 'change',
    validWhen: 'open',
    slow: true,
    params: {
      ...target,
      modelId: modelId.optional().describe("A model's id or label."),
      effort: modelId
        .optional()
        .describe(
          'The reasoning effort. If it is omitted when the model changes, the agent chooses.',
        ),
      expectedRevision,
    },
    result: { modelSelection, ...withAgent },
    check: ({ modelId, effort }) => ((modelId ?? effort) ? undefined : 'give modelId or effort'),
  }),
  'agent.commands': method({
    summary:
      "Lists the agent's slash commands. If the agent has never run, it is started to find them.",
    effect: 'query',
    validWhen: 'healthy',
    slow: true,
    params: {
      ...target,
      peek: z
        .boolean()
        .optional()
        .describe('Returns only what is already known, without starting the agent.'),
    },
    result: { commands: z.array(slashCommand) },
  }),
  'agent.command': method({
    summary: "Runs a slash command as a turn. The agent's mode is checked again afterwards.",
    effect: 'change',
    validWhen: 'open',
    slow: true,
    params: {
      ...target,
      name: z
        .string()
        .regex(/^\/?[^\s/]\S{0,127}$/, "must be a command's name")
        .describe("The command's name, with or without the slash."),
      input: z
        .string()
        .max(16_384)
        .optional()
        .describe("The text that follows the command's name."),
    },
    result: { turnId: z.string(), ...withAgent },
  }),
  'agent.authenticate': method({
    summary:
      'Logs the agent in with one of its own authentication methods, now and at every later start. Without `methodId`, only lists the methods.',
    effect: 'change',
    validWhen: 'open',
    slow: true,
    params: { ...target, methodId: id.optional() },
    result: { methods: z.array(authMethod), methodId: z.string().optional(), ...withAgent },
  }),
  'agent.trust': method({
    summary:
      "Trusts or stops trusting the session's repository. Agent settings and hooks in a trusted repository take effect. This applies to all of the owner's agents in the repository.",
    effect: 'change',
    validWhen: 'open',
    beyondSession: true,
    params: { ...target, trusted: z.boolean() },
    result: {
      repository: z.string().describe("The repository's top-level directory."),
      ...withAgent,
    },
  }),
  'agent.compress': method({
    summary: 'Asks an idle agent to compress its history. `session.operation` reports the result.',
    effect: 'change',
    validWhen: 'open',
    params: { ...target, expectedCompactionRevision: expectedRevision },
    result: { operationId: z.string(), ...withAgent },
  }),
};
