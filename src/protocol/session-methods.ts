// The `session.*` methods, and `node.list`.
import * as z from 'zod';
import {
  count,
  mayBeIncomplete,
  labels,
  method,
  name,
  sessionName,
  target,
  title,
  withSession,
} from './method.js';
import { nodeFacts } from './node.js';
import { lifecycle, operation, sessionEvent, sessionFacts, sessionKind } from './session.js';
import { workspaceId } from './workspace.js';

const limit = z.number().int().min(1).max(1000);
const waitMs = count.default(0).describe('How long to wait if there are no events yet.');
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
        .describe('Only sessions in this lifecycle state, or in any of these states.'),
      labels: labels.optional().describe('Only sessions that have all of these labels.'),
      parentId: name.optional(),
      workspaceId: workspaceId.optional(),
      titleQuery: title
        .optional()
        .describe('Only sessions whose title contains this text, ignoring case.'),
      idPrefixes: z
        .array(z.string().regex(/^(?:[a-z]{1,8}_)?[0-9a-f]{1,32}$/))
        .max(1000)
        .optional()
        .describe(
          'Only sessions whose id, or the hex part of it, starts with one of these prefixes.',
        ),
      namePrefix: z
        .string()
        .max(63)
        .optional()
        .describe(
          "Only sessions whose name starts with this text. Of a node's sessions that share a name, only the last to take it.",
        ),
      archiveState: z.enum(['unarchived', 'archived', 'all']).default('unarchived'),
      limit: limit.default(100),
      page: z.string().max(128).optional().describe('The `nextPage` of the previous call.'),
    },
    result: {
      sessions: z.array(sessionFacts),
      nextPage: z.string().optional(),
      ...mayBeIncomplete,
    },
  }),
  'session.get': method({
    summary: "Returns a session's facts.",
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
      after: count
        .default(0)
        .describe('Returns events after this `seq`: the last one that the caller has seen.'),
      limit: limit.default(256),
      waitMs,
    },
    result: {
      events: z.array(sessionEvent),
      lastSeq: z.number().describe("The session's newest `seq`."),
      gapThrough: z
        .number()
        .optional()
        .describe('Events up to and including this `seq` are no longer retained.'),
      ...withSession,
      ...mayBeIncomplete,
    },
  }),
  'session.feed': method({
    summary:
      "Reads the events of all the owner's sessions. A client uses it to catch up after a restart.",
    effect: 'query',
    params: {
      position: z
        .string()
        .max(128)
        .optional()
        .describe(
          'The `position` from the previous call, or `now`. Defaults to the oldest retained event.',
        ),
      labels: labels.optional().describe('Only events of sessions that have all of these labels.'),
      types: z.array(z.string().max(64)).max(64).optional().describe('Only these event types.'),
      limit: limit.default(256),
      waitMs,
    },
    result: {
      events: z.array(sessionEvent),
      positions: z.array(z.string()).describe('For each event, the position just after it.'),
      position: z
        .string()
        .describe(
          'The position to pass to the next call. It advances even if the filters leave the page empty.',
        ),
      gap: z
        .boolean()
        .optional()
        .describe('Set if events after the requested `position` may have been dropped.'),
    },
  }),
  'session.rename': method({
    summary: "Changes a session's [name](terminals.md#names), its title, or both.",
    effect: 'change',
    validWhen: 'chart',
    beyondSession: ['name'],
    params: {
      ...target,
      name: sessionName
        .optional()
        .describe(
          "The new name. It must be unique among the owner's unfinished sessions. The old name is free afterwards.",
        ),
      title: title.optional().describe('The new title. A default title follows the name.'),
    },
    check: (params) =>
      (params.name ?? params.title) === undefined ? 'name or title is required' : undefined,
    result: withSession,
  }),
  'session.assign': method({
    summary:
      'Records which client a session belongs to, as [MCP](mcp.md#shells) does for shells. The assignment does not block other callers.',
    effect: 'relief',
    validWhen: 'chart',
    params: {
      ...target,
      assignee,
      replacing: assignee
        .optional()
        .describe(
          'The assignee to replace. The call changes nothing if the session is assigned to anyone other than this one or `assignee`.',
        ),
      ttlMs: count.max(86_400_000).describe('How long the assignment lasts. 0 releases it.'),
    },
    result: withSession,
  }),
  'session.close': method({
    summary:
      "Ends a session's processes, and returns once they are gone. The session remains readable.",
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
        .describe(
          '`graceful` sends the hangup and terminate signals, and kills what remains after the grace period.',
        ),
    },
    result: withOperation,
  }),
  'session.archive': method({
    summary:
      'Archives a closed session. It is kept beyond the retention period, and hidden from the default list.',
    effect: 'change',
    validWhen: 'chart',
    params: target,
    result: withOperation,
  }),
  'session.unarchive': method({
    summary: 'Undoes `session.archive`. The retention period starts again.',
    effect: 'change',
    validWhen: 'chart',
    params: target,
    result: withOperation,
  }),
  'session.delete': method({
    summary: 'Closes a session and erases its data, including its replicas in JetStream.',
    effect: 'relief',
    validWhen: 'chart',
    slow: true,
    fromReplicas: 'forgotten',
    params: target,
    result: { operationId: z.string() },
  }),
  'session.operation': method({
    summary: "Returns an operation's status, even after the session was deleted.",
    effect: 'query',
    validWhen: 'always',
    fromReplicas: 'forgotten',
    params: { ...target, operationId: z.string().max(128) },
    result: { operation },
  }),
  'session.abort': method({
    summary: "Aborts the owner's waiting calls that have this `requestId`.",
    effect: 'query',
    hasSideEffects: true,
    params: { sessionId: target.sessionId.optional() },
    result: { aborted: z.boolean().describe('Whether any call was waiting.') },
    check: (params: Record<string, unknown>) =>
      params.requestId === undefined ? 'requestId is required' : undefined,
  }),
  'node.list': method({
    summary: 'Lists the nodes, sorted by name.',
    effect: 'query',
    params: {},
    result: { nodes: z.array(nodeFacts) },
  }),
};
