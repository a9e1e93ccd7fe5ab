// Steps that make the scripted agent send plans, forms, images and other non-text content.

export const update = (sessionUpdate, fields) => ({ update: { sessionUpdate, ...fields } });

export const block = (content) => update('agent_message_chunk', { content });

export const todos = (statuses) =>
  update('plan', {
    entries: Object.entries(statuses).map(([content, status]) => ({ content, status })),
  });

export const warning = (title) => update('notice', { severity: 'warning', title });

/** A command that ran without asking for approval. */
export const ranCommand = (command, text, exitCode) =>
  update('tool_call', {
    ...{ toolCallId: command, name: 'shell', kind: 'execute', status: 'completed' },
    ...{ rawInput: { command }, rawOutput: { exitCode } },
    content: [{ type: 'content', content: { type: 'text', text } }],
  });

/** The agent replies with the form's result as JSON. */
export const form = (message, properties = {}, required = []) => ({
  ask: {
    method: 'elicitation/create',
    params: { mode: 'form', message, requestedSchema: { type: 'object', properties, required } },
  },
});

export const permission = (toolCall, kinds = ['allow_once', 'reject_once']) => ({
  ask: {
    method: 'session/request_permission',
    params: {
      toolCall: { toolCallId: 'asked', ...toolCall },
      options: kinds.map((kind) => ({ optionId: kind, name: kind, kind })),
    },
  },
});

export const write = (path, content) => ({
  tool: 'write_file',
  kind: 'edit',
  input: { file_path: path, content },
});

export const plan = (markdown) => ({
  tool: 'exit_plan',
  kind: 'switch_mode',
  input: { plan: markdown },
});

export const SETUP_FORM = form(
  'Set the service up',
  {
    db: {
      type: 'string',
      title: 'Database',
      oneOf: [
        { const: 'pg', title: 'Postgres', description: 'A server' },
        { const: 'lite', title: 'SQLite' },
      ],
    },
    checks: { type: 'array', title: 'Checks', items: { enum: ['lint', 'types', 'tests'] } },
    port: { type: 'integer', title: 'Port', minimum: 1024 },
    tls: { type: 'boolean', title: 'Use TLS?' },
    note: { type: 'string', title: 'Anything else?' },
  },
  ['db', 'port'],
);

/** Not valid UTF-8. */
export const PICTURE = Buffer.from([0x89, 0x50, 0xff, 0x00, 0x1b, 0x0d, 0x0a]);

/** One of each kind of update that needs no answer. */
export const EVERYTHING = [
  todos({ Read: 'completed', Build: 'in_progress', Ship: 'pending' }),
  ranCommand('make', 'no rule to make\n', 2),
  update('plan_update', { plan: { content: '# Steps\n1. Fix it' } }),
  block({ type: 'image', mimeType: 'image/png', data: PICTURE.toString('base64') }),
  block({ type: 'resource_link', name: 'Guide', uri: 'https://example.com/guide' }),
  { say: 'half of ' },
  warning('Low on credit'),
  { say: 'an answer' },
  update('usage_update', { used: 250, size: 1000, cost: { amount: 0.02, currency: 'USD' } }),
  { tokens: { inputTokens: 1200, outputTokens: 300 } },
  { stop: 'max_tokens' },
];
