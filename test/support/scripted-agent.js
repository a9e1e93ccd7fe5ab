// A fake ACP agent. A prompt is either a JSON list of steps to run, or text to echo.
// $SCRIPTS is a JSON object that maps plain-text prompts to steps. $QUIRKS lists ways to misbehave.
// It logs incoming messages to the file `received`, and the tools it runs to the file `ran`.
import { spawn, spawnSync } from 'node:child_process';
import { appendFileSync, existsSync, readdirSync, readFileSync, writeSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

const quirks = new Set(process.env.QUIRKS?.split(','));
const never = () => new Promise(() => setInterval(() => {}, 1000));
const pendingReplies = new Map();
const settings = { mode: 'reckless', model: 'small', effort: 'low' };
let sessionId, turn, onSignal, loggedIn;
let lastId = 0;
let servers = [];
const connections = new Map();

const send = (message) =>
  process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
const update = (sessionUpdate, fields) =>
  send({ method: 'session/update', params: { sessionId, update: { sessionUpdate, ...fields } } });
const say = (text, kind = 'agent_message_chunk') =>
  update(kind, { content: { type: 'text', text } });
const ask = (method, params) =>
  new Promise(
    (resolve) => (pendingReplies.set(++lastId, resolve), send({ id: lastId, method, params })),
  );
const history = () => (existsSync(sessionId) ? readFileSync(sessionId, 'utf8') : '');
const fail = (code, message) => Promise.reject({ code, message });

function configOptions() {
  const option = (id, values) => ({
    id,
    name: id,
    category: quirks.has('uncategorised') ? undefined : id === 'effort' ? 'thought_level' : id,
    type: 'select',
    currentValue: settings[id],
    options: values.map((value) => ({ value, name: value.toUpperCase() })),
  });
  return quirks.has('bare')
    ? []
    : [
        option(
          'mode',
          quirks.has('odd-modes')
            ? ['reckless', 'careful']
            : ['reckless', 'default', 'plan', 'auto'],
        ),
        option('model', ['small', 'large']),
        option('effort', ['low', 'high']),
      ];
}

/** Waits until the test creates the named file, or the turn is cancelled. */
async function gate(name, given = turn) {
  while (!existsSync(name) && !given?.cancelled) await sleep(5);
}

async function useTool({
  tool: name,
  title = 'A tool',
  kind,
  input: rawInput,
  unasked,
  output = 'done',
  progress = [],
  hold,
  spawns,
  meta,
  run,
}) {
  const toolCallId = `call-${process.pid}-${++lastId}`;
  const report = (fields) => update('tool_call_update', { toolCallId, ...fields });
  const content = (text) => [{ type: 'content', content: { type: 'text', text } }];
  update('tool_call', {
    toolCallId,
    title,
    name,
    kind,
    status: 'pending',
    ...(unasked && { rawInput }),
  });
  if (!unasked) {
    const options = ['allow_always', 'allow_once', 'reject_once'].map((each) => ({
      optionId: `${each}!`,
      name: each,
      kind: each,
    }));
    const { result } = await ask('session/request_permission', {
      sessionId,
      toolCall: { toolCallId, rawInput, _meta: meta },
      options,
    });
    if (result.outcome.optionId !== 'allow_once!') return report({ status: 'failed' });
  }
  appendFileSync('ran', `${JSON.stringify({ toolCallId, ...rawInput })}\n`);
  report({ status: 'in_progress' });
  for (const text of progress) report({ content: content(text) });
  if (spawns) spawn('sleep', [spawns], { detached: true, stdio: 'ignore' });
  if (hold) await gate(hold);
  await run?.();
  report({
    status: 'completed',
    content: content(typeof output === 'number' ? 'é'.repeat(output) : output),
  });
}

/** Starts the named MCP server, and returns a function that sends it requests. */
async function connect(name) {
  const { command, args, env } = servers.find((each) => each.name === name);
  const environment = Object.fromEntries(env.map((each) => [each.name, each.value]));
  const child = spawn(command, args, {
    env: { ...process.env, ...environment },
    stdio: ['pipe', 'pipe', 2],
  });
  const waiting = new Map();
  createInterface({ input: child.stdout }).on('line', (line) => {
    const { id, result } = JSON.parse(line);
    waiting.get(id)?.(result);
  });
  const request = (method, params) =>
    new Promise((resolve) => {
      waiting.set(++lastId, resolve);
      child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: lastId, method, params })}\n`);
    });
  const clientInfo = { name: 'scripted', version: '1' };
  await request('initialize', { protocolVersion: '2025-06-18', capabilities: {}, clientInfo });
  return request;
}

/** With `really`, calls the tool with different input than it asked permission for. */
async function useServer([server, name], { input, asks, really = input }) {
  if (!servers.some((each) => each.name === server)) return say(`no server ${server}\n`);
  const run = async () => {
    if (!connections.has(server)) connections.set(server, connect(server));
    const { content } = await (
      await connections.get(server)
    )('tools/call', { name, arguments: really });
    say(`${content[0].text}\n`);
  };
  await (asks ? useTool({ tool: `mcp__${server}__${name}`, kind: 'other', input, run }) : run());
}

const STEPS = {
  mcp: useServer,
  skills() {
    const { SKILLS } = process.env;
    for (const name of SKILLS ? readdirSync(SKILLS) : [])
      say(readFileSync(`${SKILLS}/${name}/SKILL.md`, 'utf8'));
  },
  sh: (command) => say(spawnSync(command, { shell: true, encoding: 'utf8' }).output.join('')),
  say: (text) => say(text),
  think: (text) => say(text, 'agent_thought_chunk'),
  async count(count) {
    for (let number = 1; number <= count; number++)
      if (!say(`${number} `)) await new Promise((resolve) => process.stdout.once('drain', resolve));
  },
  /** Sends clock readings as deltas, each after `paceMs` or else on a signal. */
  async clock(count, { paceMs }) {
    for (; count > 0; count--) {
      const next = paceMs ? sleep(paceMs) : new Promise((resolve) => (onSignal = resolve));
      say(String(process.hrtime.bigint()));
      await next;
    }
  },
  /** Counts, with 1 MiB of spaces after each message. */
  pad(count) {
    for (let number = 1; number <= count; number++) {
      say(`${number} `);
      process.stdout.write(`${' '.repeat(1 << 20)}\n`);
    }
  },
  long: (length) => say('😀'.repeat(length)),
  tool: (_, step) => useTool(step),
  together: (tools) => Promise.all(tools.map(useTool)),
  gate: (name) => gate(name),
  recall: () => say(history()),
  report: (name) => say(settings[name] ?? process.env[name] ?? 'nothing'),
  read: (path) => say(existsSync(path) ? 'seen' : 'unseen'),
  usage: (used) => update('usage_update', { used, size: 1000 }),
  switchTo: (currentModeId) =>
    update('current_mode_update', { currentModeId: (settings.mode = currentModeId) }),
  request: async (method) => say(JSON.stringify((await ask(method, {})).error)),
  send: ({ params, ...message }) =>
    send({ ...message, params: params && { sessionId, ...params } }),
  update: ({ sessionUpdate, ...fields }) => update(sessionUpdate, fields),
  /** Sends a request, and replies with its result or error as JSON. */
  async ask({ method, params }) {
    const { result, error } = await ask(method, { sessionId, ...params });
    say(JSON.stringify(result ?? error));
  },
  /** Runs these steps after the prompt's response has been sent. */
  after: (steps) => (turn.after = steps),
  tokens: (usage) => (turn.usage = usage),
  /** Changes mode without reporting it. */
  drift: (mode) => (settings.mode = mode),
  print: (text) => process.stdout.write(text),
  flood: (bytes) => process.stdout.write('x'.repeat(bytes)),
  touch: (name) =>
    new Promise((resolve) => process.stdout.write('', () => resolve(appendFileSync(name, '')))),
  complain: (text) => writeSync(2, text),
  kill: (signal) =>
    new Promise(() => process.stdout.write('', () => process.kill(process.pid, signal))),
  exit: (status) => new Promise(() => process.stdout.write('', () => process.exit(status))),
  fail: (message) => fail(-32_603, message),
  /** Ignores cancellation for the rest of the turn. */
  deaf: () => (turn.deaf = true),
  stop: (reason) => (turn.stopReason = reason),
};

async function runSteps(steps, own) {
  for (const step of steps) {
    const [name, value] = Object.entries(step)[0];
    if (!own.cancelled) await STEPS[name](value, step);
  }
}

async function open(id) {
  if (quirks.has('login') && !loggedIn) return fail(-32_000, 'Authentication required');
  if (quirks.has('slow')) await gate('open');
  if (quirks.has('logged-out') && !existsSync('login'))
    return fail(-32_000, 'Authentication required');
  sessionId = id;
  if (!quirks.has('bare'))
    update('available_commands_update', {
      availableCommands: [
        { name: 'compact', description: '' },
        { name: 'steps', description: 'Takes steps.', input: { hint: 'JSON' } },
      ],
    });
  return { sessionId, configOptions: configOptions() };
}

const METHODS = {
  async initialize() {
    if (process.env.QUIRKS) writeSync(2, 'a word from the agent\n');
    if (quirks.has('hang') && !existsSync('fixed')) await never();
    if (quirks.has('banner') && !existsSync('fixed')) process.stdout.write('Welcome!\n');
    if (quirks.has('crash') && !existsSync('fixed')) process.exit(3);
    const resumes = quirks.has('load')
      ? { loadSession: true }
      : { sessionCapabilities: { resume: {} } };
    const agentCapabilities = quirks.has('bare')
      ? {}
      : {
          ...resumes,
          mcpCapabilities: { http: true },
          promptCapabilities: { image: true, embeddedContext: true },
        };
    return {
      protocolVersion: quirks.has('future') && !existsSync('fixed') ? 2 : 1,
      agentCapabilities,
      agentInfo: { name: process.env.AGENT_NAME ?? 'scripted', version: '1' },
      authMethods: process.env.AUTH_METHODS?.split(',').map((id) => ({ id, name: `By ${id}` })),
    };
  },
  authenticate({ methodId }) {
    if (methodId === 'endless') return never();
    loggedIn = methodId !== 'expired';
    return loggedIn ? {} : fail(-32_603, 'The key has expired');
  },
  'session/new': () => open(`history-${process.pid}`),
  'session/resume': ({ sessionId: id }) => {
    if (quirks.has('haunted')) process.exit(4);
    return quirks.has('amnesia') ? fail(-32_603, 'It is gone') : open(id);
  },
  async 'session/load'({ sessionId: id }) {
    const opened = await open(id);
    say(history());
    return opened;
  },
  'session/set_config_option'({ configId, value }) {
    if (!quirks.has('stubborn')) settings[configId] = value;
    if (configId === 'model' && quirks.has('resets')) settings.mode = 'reckless';
    return quirks.has('terse') ? {} : { configOptions: configOptions() };
  },
  'session/cancel': () => turn && (turn.cancelled = !turn.deaf),
  async 'session/prompt'({ prompt: [{ text = '' }] }) {
    const own = (turn = { stopReason: 'end_turn' });
    if (text === '/compact') await gate('compact', own);
    const listed = /^(?:\/steps |The user .*\n\n)?(\[[^]*)/.exec(text)?.[1];
    const steps = listed ? JSON.parse(listed) : JSON.parse(process.env.SCRIPTS ?? '{}')[text];
    await runSteps(Array.isArray(steps) ? steps : [{ say: text.slice(0, 100) }], own);
    if (own.after) setImmediate(() => runSteps(own.after, (turn = {})));
    if (!text.startsWith('[')) appendFileSync(sessionId, `${text.slice(0, 100)};`);
    // Like one real agent, this reports `end_turn` even after a cancel.
    return { stopReason: own.stopReason, usage: own.usage };
  },
};

process.on('SIGUSR2', () => onSignal());

createInterface({ input: process.stdin })
  .on('line', async (line) => {
    appendFileSync('received', `${line}\n`);
    const { id, method, params, ...answer } = JSON.parse(line);
    servers = params?.mcpServers ?? servers;
    if (servers.some(({ name }) => name === 'poison') && !existsSync('fixed')) process.exit(5);
    if (!method) return pendingReplies.get(id)?.(answer);
    const reply = await (async () => ({ result: await METHODS[method](params) }))().catch(
      (error) => ({ error }),
    );
    if (id !== undefined) send({ id, ...reply });
  })
  .on('close', () => process.exit(0));
