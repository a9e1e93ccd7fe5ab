// The rows of the table for how an agent works: its approvals, model, commands, login and trust.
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
    summary: 'Gives the approval mode and the rules.',
    effect: 'query',
    validWhen: 'healthy',
    params: target,
    result: approvalSettings,
  }),
  'agent.setApproval': method({
    summary: 'Changes them at once, also for the approvals that are open.',
    effect: 'change',
    validWhen: 'open',
    slow: true,
    params: {
      ...target,
      approvalMode,
      expectedRevision,
      planMode: z.boolean().optional().describe('By default as it is.'),
      permissionRules: permissionRules.optional().describe('They replace all the earlier ones.'),
    },
    result: approvalSettings,
  }),
  'agent.models': method({
    summary: "Lists the agent's models. An agent that has never run is started, to learn them.",
    effect: 'query',
    validWhen: 'healthy',
    slow: true,
    params: {
      ...target,
      peek: z.boolean().optional().describe('Give only what is known, and start nothing.'),
    },
    result: {
      models: z.array(model),
      efforts: z.array(z.string()).optional().describe('Its levels of reasoning effort.'),
      modelSelection,
      ...withAgent,
    },
  }),
  'agent.setModel': method({
    summary: 'Chooses the model, the effort or both for the turns after this call.',
    effect: 'change',
    validWhen: 'open',
    slow: true,
    params: {
      ...target,
      modelId: modelId.optional().describe("A model's id or label."),
      effort: modelId.optional().describe("Without it, a new model has the agent's own choice."),
      expectedRevision,
    },
    result: { modelSelection, ...withAgent },
    check: ({ modelId, effort }) => ((modelId ?? effort) ? undefined : 'give modelId or effort'),
  }),
  'agent.commands': method({
    summary: "Lists the agent's slash commands. An agent that has never run is started for that.",
    effect: 'query',
    validWhen: 'healthy',
    slow: true,
    params: {
      ...target,
      peek: z.boolean().optional().describe('Give only what is known, and start nothing.'),
    },
    result: { commands: z.array(slashCommand) },
  }),
  'agent.command': method({
    summary: 'Runs a slash command as a turn. The mode is checked again afterwards.',
    effect: 'change',
    validWhen: 'open',
    slow: true,
    params: {
      ...target,
      name: z
        .string()
        .regex(/^\/?[^\s/]\S{0,127}$/, "must be a command's name")
        .describe('With or without the slash.'),
      input: z.string().max(16_384).optional().describe('What follows the name.'),
    },
    result: { turnId: z.string(), ...withAgent },
  }),
  'agent.authenticate': method({
    summary:
      'Has the agent log in by one of its own methods, now and at each later start. Without `methodId` it only lists them.',
    effect: 'change',
    validWhen: 'open',
    slow: true,
    params: { ...target, methodId: id.optional() },
    result: { methods: z.array(authMethod), methodId: z.string().optional(), ...withAgent },
  }),
  'agent.trust': method({
    summary:
      "Lets the agent settings and hooks in the session's repository apply, or stops that, for all the owner's agents there.",
    effect: 'change',
    validWhen: 'open',
    beyondSession: true,
    params: { ...target, trusted: z.boolean() },
    result: { repository: z.string().describe('Its top directory.'), ...withAgent },
  }),
  'agent.compress': method({
    summary: 'Has an idle agent compress its history. `session.operation` tells how that went.',
    effect: 'change',
    validWhen: 'open',
    params: { ...target, expectedCompactionRevision: expectedRevision },
    result: { operationId: z.string(), ...withAgent },
  }),
};
