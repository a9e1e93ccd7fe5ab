// The rows of the table for `session.*` and `node.*`.
import * as z from 'zod';
import {
  count,
  mayBeIncomplete,
  labels,
  method,
  name,
  target,
  title,
  withSession,
} from './method.js';
import { nodeFacts } from './node.js';
import { lifecycle, operation, sessionEvent, sessionFacts, sessionKind } from './session.js';
import { workspaceId } from './workspace.js';

const limit = z.number().int().min(1).max(1000);
const waitMs = count.default(0).describe('How long to wait if there is nothing yet.');
const assignee = z.string().min(1).max(256);
const withOperation = { ...withSession, operationId: z.string() };

export const SESSION_METHODS = {
  'session.list': method({
    summary: "Lists the owner's sessions, newest first.",
    effect: 'query',
    agentParams: ['limit', 'lifecycle'],
    params: {
      kind: sessionKind.optional(),
      lifecycle: z
        .union([lifecycle, z.array(lifecycle).max(5)])
        .optional()
        .describe('One, or any of several.'),
      labels: labels.optional().describe('All of these must be present.'),
      parentId: name.optional(),
      workspaceId: workspaceId.optional(),
      titleQuery: title.optional().describe('Text that the title holds, in any case.'),
      idPrefixes: z
        .array(z.string().regex(/^(?:[a-z]{1,8}_)?[0-9a-f]{1,32}$/))
        .max(1000)
        .optional()
        .describe('The id, or its digits, must start with one of these.'),
      archiveState: z.enum(['unarchived', 'archived', 'all']).default('unarchived'),
      limit: limit.default(100),
      page: z.string().max(128).optional().describe('The `nextPage` of the call before.'),
    },
    result: {
      sessions: z.array(sessionFacts),
      nextPage: z.string().optional(),
      ...mayBeIncomplete,
    },
  }),
  'session.get': method({
    summary: "Gives a session's facts.",
    effect: 'query',
    validWhen: 'always',
    fromReplicas: 'unreachable',
    agentParams: [],
    params: target,
    result: { ...withSession, ...mayBeIncomplete },
  }),
  'session.events': method({
    summary: "Reads a session's events, in order.",
    effect: 'query',
    validWhen: 'healthy',
    fromReplicas: 'unreachable',
    agentParams: ['after', 'limit', 'waitMs'],
    params: {
      ...target,
      after: count.default(0).describe('The last `seq` seen.'),
      limit: limit.default(256),
      waitMs,
    },
    result: {
      events: z.array(sessionEvent),
      lastSeq: z.number().describe("The session's newest `seq`."),
      gapThrough: z.number().optional().describe('Events up to this one are no longer kept.'),
      ...withSession,
      ...mayBeIncomplete,
    },
  }),
  'session.feed': method({
    summary: "Reads the events of all the owner's sessions: how a restarted client catches up.",
    effect: 'query',
    params: {
      position: z
        .string()
        .max(128)
        .optional()
        .describe('From the call before, or `now`. Without it, the oldest event kept.'),
      labels: labels.optional().describe('Only sessions with all of these.'),
      types: z.array(z.string().max(64)).max(64).optional().describe('Only these event types.'),
      limit: limit.default(256),
      waitMs,
    },
    result: {
      events: z.array(sessionEvent),
      positions: z.array(z.string()).describe('For each event, the position just after it.'),
      position: z.string().describe('It moves on also when a filter leaves a page empty.'),
      gap: z.boolean().optional().describe('Events after `position` may have been dropped.'),
    },
  }),
  'session.rename': method({
    summary: "Changes a session's title.",
    effect: 'change',
    validWhen: 'chart',
    params: { ...target, title },
    result: withSession,
  }),
  'session.assign': method({
    summary:
      'Records which client a session belongs to, as [MCP](mcp.md#shells) does for shells. It bars no caller.',
    effect: 'relief',
    validWhen: 'chart',
    params: {
      ...target,
      assignee,
      replacing: assignee
        .optional()
        .describe('If the session has an assignee that is neither, the call changes nothing.'),
      ttlMs: count.max(86_400_000).describe('0 releases it.'),
    },
    result: withSession,
  }),
  'session.close': method({
    summary: "Ends a session's processes, and answers once they are gone. It stays readable.",
    effect: 'relief',
    validWhen: 'chart',
    slow: true,
    fromReplicas: 'forgotten',
    agentParams: ['policy'],
    params: {
      ...target,
      policy: z
        .enum(['graceful', 'force'])
        .default('graceful')
        .describe('`graceful` hangs up and terminates, and kills after the grace time.'),
    },
    result: withOperation,
  }),
  'session.archive': method({
    summary: 'Keeps a closed session past the retention time, and out of the default list.',
    effect: 'change',
    validWhen: 'chart',
    params: target,
    result: withOperation,
  }),
  'session.unarchive': method({
    summary: 'Undoes `session.archive`. The retention time starts again.',
    effect: 'change',
    validWhen: 'chart',
    params: target,
    result: withOperation,
  }),
  'session.delete': method({
    summary: 'Closes a session and erases its data, with the copies in JetStream.',
    effect: 'relief',
    validWhen: 'chart',
    slow: true,
    fromReplicas: 'forgotten',
    params: target,
    result: { operationId: z.string() },
  }),
  'session.operation': method({
    summary: 'Tells how an operation went, also after the session was deleted.',
    effect: 'query',
    validWhen: 'always',
    fromReplicas: 'forgotten',
    params: { ...target, operationId: z.string().max(128) },
    result: { operation },
  }),
  'session.abort': method({
    summary: "Ends the owner's waiting calls that have this `requestId`.",
    effect: 'query',
    hasSideEffects: true,
    params: { sessionId: target.sessionId.optional() },
    result: { aborted: z.boolean().describe('Whether any call was waiting.') },
    check: (params: Record<string, unknown>) =>
      params.requestId === undefined ? 'requestId is required' : undefined,
  }),
  'node.list': method({
    summary: 'Lists the nodes, by name.',
    effect: 'query',
    params: {},
    result: { nodes: z.array(nodeFacts) },
  }),
};
