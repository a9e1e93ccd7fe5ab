// A plugin that runs inside OpenCode, the only place where its full settings are known, since some
// come from the network. It makes OpenCode ask before it acts, and sends the ACP messages that
// OpenCode's own ACP bridge omits.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';

const options = JSON.parse(readFileSync(new URL('options.json', import.meta.url), 'utf8'));

/** OpenCode asks only about the commands that it finds in a line, and finds none in `> file`. */
const NO_OP = ':; ';
const REPLY_ATTEMPTS = 3;

const ALWAYS_ASKED = ['bash', 'edit', 'webfetch', 'websearch'];

/**
 * OpenCode's permissions apply to these tools, but not to one added by a plugin or a `tools`
 * directory.
 */
const BUILT_IN =
  /^(?:bash|read|glob|grep|edit|write|apply_patch|task|webfetch|websearch|todowrite|skill|lsp|question|invalid|plan_exit)$/;

function mapActions(permission = {}, change) {
  if (typeof permission === 'string') return mapActions({ '*': permission }, change);
  return Object.fromEntries(
    Object.entries(permission).flatMap(([key, value]) => {
      const changed = typeof value === 'string' ? change(value) : mapActions(value ?? {}, change);
      return Object.keys(changed || {}).length > 0 ? [[key, changed]] : [];
    }),
  );
}

function withoutAllows(permission) {
  const entries = Object.entries(mapActions(permission, (action) => action)).flatMap(
    ([key, value]) => {
      const [asking] = Object.entries(
        mapActions({ [key]: value }, (action) => (action === 'allow' ? 'ask' : action)),
      );
      if (options.requirements.includes('read')) return [asking];
      // Read permissions stay as the user set them, so a request to read is known to come from the
      // user's settings. `rea?` matches `read` but is a separate key, so a later `read` does not
      // replace it.
      return key === 'read' ? [[key, value]] : key === '*' ? [asking, ['rea?', value]] : [asking];
    },
  );
  const all = Object.fromEntries(entries);
  // If only some commands may run, the no-op must be one of them.
  for (const patterns of [all.bash, all['*']])
    if (typeof patterns === 'object' && Object.values(patterns).includes('ask'))
      patterns[':'] = 'ask';
  return all;
}

const onlyDenies = (permission) => mapActions(permission, (action) => action === 'deny' && action);
const permissionsOf = (action, names) => Object.fromEntries(names.map((name) => [name, action]));

/**
 * Concatenates permissions. The last matching rule wins, so a repeated key is made unique with
 * trailing `*`.
 */
function inOrder(...permissions) {
  const all = {};
  for (const [key, value] of permissions.flatMap(Object.entries)) {
    if (typeof value === 'string') delete all[key];
    let uniqueKey = key;
    while (Object.hasOwn(all, uniqueKey)) uniqueKey += '*';
    all[uniqueKey] = value;
  }
  return all;
}

/** Turns each `allow` into `ask`, and leaves each `deny` in its place. */
function makeAsk(config) {
  const { requirements, servers, repository } = options;
  const serverTools = [...servers, ...Object.keys(config.mcp ?? {})].map(
    (name) => `${name.replace(/[^\w-]/g, '_')}_*`,
  );
  // A sub-agent's requests never reach the client, and would wait forever.
  const last = { task: 'deny' };
  const asks = permissionsOf(
    'ask',
    [...ALWAYS_ASKED, ...serverTools, ...requirements].map((name) => `${name}*`),
  );
  config.permission = inOrder(asks, withoutAllows(config.permission), last);
  const { default_agent: defaultAgent = 'build' } = config;
  const agents = (config.agent = { build: {}, plan: {}, ...config.agent });
  // Holdfast selects the agent, so the denies of the user's default agent would otherwise not
  // apply.
  const defaultDenies = /^(?:build|plan)$/.test(defaultAgent)
    ? {}
    : onlyDenies(agents[defaultAgent]?.permission);
  for (const [name, agent] of Object.entries(agents))
    agent.permission = inOrder(
      name === 'plan' ? { 'edit*': 'deny' } : {},
      withoutAllows(agent.permission),
      name === defaultAgent ? {} : defaultDenies,
      ...repository
        .filter(({ agent = name }) => agent === name)
        .map(({ permission }) => onlyDenies(permission)),
      last,
    );
  for (const command of Object.values(config.command ?? {})) command.subtask = false;
  // The adapter hid this mode, so that no turn can start unless the plugin has run.
  agents.build.hidden = false;
}

/**
 * Shares stdin and stdout with OpenCode's bridge, which ignores replies to ids that are not its
 * own.
 */
function joinConnection() {
  const waiting = new Map();
  const decoder = new TextDecoder();
  const send = (message) =>
    process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  let unfinished;
  function onData(bytes) {
    const lines = decoder.decode(bytes, { stream: true }).split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    for (const line of lines)
      for (const [id, resolve] of waiting) {
        if (!line.includes(id)) continue;
        waiting.delete(id);
        resolve(JSON.parse(line).result);
      }
  }
  return {
    update: (sessionId, update) =>
      send({ method: 'session/update', params: { sessionId, update } }),
    request: (method, params) =>
      new Promise((resolve) => {
        // Listen only now: a plugin loads before the bridge listens, and would steal its first
        // messages.
        if (unfinished === undefined) process.stdin.on('data', onData);
        unfinished ??= '';
        const id = randomUUID();
        waiting.set(id, resolve);
        send({ id, method, params });
      }),
  };
}

/**
 * The bridge posts an approval's answer to OpenCode's own server, once. If the server is closing
 * the idle connection at that moment, the answer is lost. So each post gets a new connection, and
 * is retried.
 */
function retryReplies(host, onDelivered) {
  const plainFetch = globalThis.fetch;
  async function post(request, requestId) {
    for (let attempt = 1; ; attempt++) {
      try {
        const response = await plainFetch(request.clone(), { keepalive: false });
        // A 404 means that the request was already answered.
        if (response.ok || response.status === 404) onDelivered(requestId);
        return response;
      } catch (error) {
        if (attempt === REPLY_ATTEMPTS) throw error;
      }
    }
  }
  const fetch = (request, ...rest) => {
    const { origin } = host.serverUrl;
    const path = request?.url?.startsWith(`${origin}/`) ? request.url.slice(origin.length) : '';
    const [, requestId] = /^\/permission\/([^/]+)\/reply/.exec(path) ?? [];
    return requestId ? post(request, requestId) : plainFetch(request, ...rest);
  };
  globalThis.fetch = Object.assign(fetch, plainFetch);
}

/**
 * The plugin's entry point. `host.serverUrl` is not valid until the server listens, which is later.
 */
export default async function holdfast(host) {
  const { directory } = host;
  const connection = joinConnection();
  const [requests, ungated, commands] = [new Map(), new Set(), new Map()];
  let finishReason;

  const confirm = (sessionId, toolCallId, status) =>
    connection.update(sessionId, { sessionUpdate: 'tool_call_update', toolCallId, status });

  retryReplies(host, (requestId) => {
    const { sessionID, tool } = requests.get(requestId) ?? {};
    requests.delete(requestId);
    // A request that belongs to no tool call was reported as a call of its own, which now
    // completes.
    if (sessionID) confirm(sessionID, tool?.callID ?? requestId, tool ? undefined : 'completed');
  });

  async function askQuestions({ id, sessionID, questions, tool }) {
    const result = await connection.request('elicitation/create', {
      mode: 'form',
      sessionId: sessionID,
      toolCallId: tool?.callID,
      message: questions.map(({ question }) => question).join('\n'),
      requestedSchema: { type: 'object', properties: {} },
      _meta: { questions },
    });
    const answers =
      result?.content && questions.map((_, index) => [result.content[index] ?? []].flat());
    const password = btoa(`opencode:${process.env.OPENCODE_SERVER_PASSWORD}`);
    const path = `/question/${id}/${answers ? 'reply' : 'reject'}`;
    await fetch(new URL(`${path}?${new URLSearchParams({ directory })}`, host.serverUrl), {
      method: 'POST',
      keepalive: false,
      headers: { authorization: `Basic ${password}`, 'content-type': 'application/json' },
      body: JSON.stringify({ answers }),
    });
  }

  async function askAbout({ tool, sessionID, callID }, rawInput) {
    const result = await connection.request('session/request_permission', {
      sessionId: sessionID,
      toolCall: { toolCallId: callID, title: tool, kind: 'other', rawInput },
      options: [
        { optionId: 'once', kind: 'allow_once', name: 'Allow' },
        { optionId: 'reject', kind: 'reject_once', name: 'Deny' },
      ],
    });
    confirm(sessionID, callID);
    if (result?.outcome?.optionId !== 'once') throw new Error('The user denied this tool call.');
  }

  /** Reports each model call's tokens, since the reply to a prompt has only the last call's. */
  function countTokens({ sessionID, tokens: { input, output, reasoning, cache } }) {
    const usage = {
      inputTokens: input,
      outputTokens: output,
      thoughtTokens: reasoning,
      cachedReadTokens: cache.read,
      cachedWriteTokens: cache.write,
      totalTokens: input + output + reasoning + cache.read + cache.write,
    };
    connection.update(sessionID, { sessionUpdate: '_tokens', usage });
  }

  return {
    config(config) {
      config.instructions = [...(config.instructions ?? []), ...options.instructions];
      config.skills = {
        ...config.skills,
        paths: [...(config.skills?.paths ?? []), ...options.skills],
      };
      makeAsk(config);
    },

    async event({ event: { type, properties } }) {
      const { part, sessionID, status } = properties;
      if (type === 'permission.asked') requests.set(properties.id, properties);
      // If the answer does not arrive, Holdfast notices that the tool does not end.
      if (type === 'question.asked') await askQuestions(properties).catch(console.error);
      if (type === 'message.part.updated' && part.type === 'step-finish') {
        finishReason = part.reason;
        countTokens(part);
      }
      if (type === 'session.status' && status.type === 'idle') {
        if (finishReason === 'length')
          connection.update(sessionID, { sessionUpdate: '_stop_reason', stopReason: 'max_tokens' });
        finishReason = undefined;
        commands.clear();
      }
    },

    async 'tool.definition'({ toolID }) {
      const named = toolID === 'question' && options.requirements.includes(toolID);
      if (named || !BUILT_IN.test(toolID)) ungated.add(toolID);
    },

    async 'tool.execute.before'(call, { args }) {
      if (call.tool === 'task') throw new Error('Sub-agents are off in Holdfast.');
      // Requests for these two tools omit the name and input, and can overtake the bridge's report
      // of the call.
      if (call.tool === 'read' || call.tool === 'question')
        connection.update(call.sessionID, {
          sessionUpdate: 'tool_call',
          toolCallId: call.callID,
          title: call.tool,
          rawInput: args,
        });
      if (ungated.has(call.tool)) await askAbout(call, args);
      if (call.tool !== 'bash' || typeof args.command !== 'string') return;
      commands.set(call.callID, args);
      args.command = NO_OP + args.command;
    },

    async 'shell.env'({ callID }, { env }) {
      // OpenCode has asked by now. Remove the no-op, so that the history has the line as the model
      // wrote it.
      const args = commands.get(callID);
      if (commands.delete(callID)) args.command = args.command.slice(NO_OP.length);
      // Restore the user's variables. With the password a command could answer approvals, and a
      // nested OpenCode must not load this plugin.
      Object.assign(env, options.shellEnv);
    },
  };
}
