// The adapter for Claude.
import type { Answers, Question } from '../../protocol/agent-conversation.js';
import type { Form } from '../acp/forms.js';
import type { ToolCall } from '../acp/messages.js';
import { asRecord, asText, type Tool, type ToolReport } from '../acp/tool-report.js';
import type { Adapter, Notification } from './adapter.js';
import { launchClaude, toolsNamedBy } from './claude/settings.js';
import { asList } from './jsonc-settings.js';

/** Tools for which Claude reports a misleading kind. */
const KINDS = new Map([
  ['NotebookEdit', 'edit'],
  ['LSP', 'read'],
  ['ToolSearch', 'think'],
  ['EnterPlanMode', 'think'],
]);

/** The origins of a turn that Claude starts without a prompt. */
const UNPROMPTED_ORIGINS = [
  'task-notification',
  'peer',
  'coordinator',
  'observer',
  'observer-activity',
];

const FENCED = /^(`{3,})\w*\n(.*?)\n?\1$/s;
const FAILED_COMMAND = /^Exit code (\d+)(?:\n|$)/;
const FAILED_SERVER = /^MCP server "(.+)" (failed|needs) /;
const TOO_LONG = /^API Error: Claude's response exceeded the \d+ output token maximum/;
const APPROVES = /"behavior"\s*:\s*"allow"/;

/** AskUserQuestion pairs each question's field with a free-text field that has this suffix. */
const CUSTOM_SUFFIX = '_custom';

function readResult(
  call: ToolCall,
  { output, status }: ToolReport,
  tool: Partial<Tool>,
): Partial<ToolReport> {
  const { backgroundTaskId, interrupted, returnCodeInterpretation, stdout } = asRecord(
    asRecord(call._meta?.claudeCode).toolResponse,
  );
  // Claude treats some nonzero exit codes as success, such as grep's 1, and then omits the code.
  if (stdout !== undefined && tool.kind === 'execute')
    return backgroundTaskId || interrupted || returnCodeInterpretation ? {} : { exitCode: 0 };
  // Until a tool finishes, its content is its description, not its output.
  if (status !== 'completed' && status !== 'failed') return { output: undefined };
  const isFenced = status === 'failed' || tool.kind === 'execute' || tool.name === 'Read';
  const text = (isFenced ? FENCED.exec(output ?? '')?.[2] : undefined) ?? output;
  const failure = status === 'failed' && tool.kind === 'execute' && FAILED_COMMAND.exec(text ?? '');
  return failure
    ? { output: text?.slice(failure[0].length), exitCode: Number(failure[1]) }
    : { output: text };
}

function readInput(name: string, input: Record<string, unknown>): Partial<ToolReport> {
  if (name === 'Monitor') {
    const url = asText(asRecord(input.ws).url);
    return url && input.command === undefined ? { kind: 'fetch', url } : { kind: 'execute' };
  }
  if (name === 'PowerShell') return { unclear: true };
  if (name !== 'Glob' && name !== 'Grep') return {};
  const glob = asText(name === 'Glob' ? input.pattern : input.glob) ?? '';
  const path = asText(input.path ?? input.file_path) ?? '.';
  // If the glob may leave the directory, report a path that does, so that a person is asked.
  if (/\.\.|(?:^|[{,\s])[/~]/.test(glob)) return { paths: [path, `${path}/../${glob}`] };
  return { paths: glob.includes('.env') ? [path, glob.replace(/\*+$/, '')] : [path] };
}

function decodeQuestions({ message, questions }: Form): Question[] | undefined {
  const isPaired = questions.every(
    ({ id }, index) => id === `question_${Math.floor(index / 2)}${index % 2 ? CUSTOM_SUFFIX : ''}`,
  );
  if (!isPaired || questions.length === 0 || questions.length % 2) return undefined;
  // With a single question, the text is in the form's message, and the field holds only the header.
  const singleQuestion = (question: Question): Partial<Question> => ({
    text: message,
    header: question.text === question.id ? undefined : question.text,
  });
  return questions
    .filter(({ id }) => !id.endsWith(CUSTOM_SUFFIX))
    .map((each) => ({
      ...each,
      ...(questions.length === 2 && singleQuestion(each)),
      freeText: true,
    }));
}

function encodeQuestionAnswers(answers: Answers, questions: Question[]): object {
  const fields = Object.entries(answers).flatMap(([id, answer]) => {
    const { choices = [], freeText } = questions.find((each) => each.id === id) ?? {};
    if (!freeText || !/^question_\d+$/.test(id)) return [[id, answer]];
    const isChoice = (item: unknown): boolean => choices.some(({ value }) => value === item);
    if (!Array.isArray(answer)) return [[isChoice(answer) ? id : id + CUSTOM_SUFFIX, answer]];
    return [
      [id, answer.filter(isChoice)],
      [id + CUSTOM_SUFFIX, answer.filter((each) => !isChoice(each)).join(', ')],
    ];
  });
  return Object.fromEntries(fields);
}

/**
 * Translates Claude's `result` message. It is the only source of token counts for a turn that
 * Claude started itself, or whose prompt got an error reply.
 */
function translateResult(result: Record<string, unknown>): object[] {
  const value = asRecord(result.usage);
  const usage = {
    inputTokens: value.input_tokens,
    outputTokens: value.output_tokens,
    cachedReadTokens: value.cache_read_input_tokens,
    cachedWriteTokens: value.cache_creation_input_tokens,
  };
  const totalTokens = Object.values(usage).reduce<number>(
    (sum, each) => sum + (Number(each) || 0),
    0,
  );
  const tokens = { ...usage, totalTokens };
  const isCutOff = TOO_LONG.test(String(result.result));
  if (!UNPROMPTED_ORIGINS.includes(String(asRecord(result.origin).kind)))
    return isCutOff ? [{ sessionUpdate: '_tokens', usage: tokens }] : [];
  const message = asText(result.result) || asList(result.errors).join('\n') || result.subtype;
  const failed = result.is_error === true && !isCutOff;
  return [
    ...(failed ? [{ sessionUpdate: '_failure', message, unprompted: true }] : []),
    { sessionUpdate: 'usage_update', cost: { amount: result.total_cost_usd, currency: 'USD' } },
    { sessionUpdate: '_turn_end', usage: tokens },
  ];
}

/**
 * Warns when a hook that could not be detected before launch, such as a skill's, approves a tool.
 */
function translateHook({ hook_event, hook_name, output }: Record<string, unknown>): object[] {
  if (hook_event !== 'PermissionRequest' || !APPROVES.test(String(output))) return [];
  const title = `Claude's hook ${String(hook_name)} approved a tool in Holdfast's place. Rules and plan mode do not apply to what it approves.`;
  return [{ sessionUpdate: 'notice', severity: 'warning', title }];
}

/**
 * Reports API retries. Claude would otherwise retry silently for minutes, even with an invalid key.
 */
function translateRetry({
  error,
  error_status: status,
  attempt,
  max_retries: maxRetries,
}: Record<string, unknown>): object[] {
  const cause = [status && `HTTP ${status}`, error].filter(Boolean).join(', ');
  const title = `The request to the model failed (${cause}). Claude is retrying: attempt ${attempt} of ${maxRetries}.`;
  return [{ sessionUpdate: 'notice', severity: 'warning', title }];
}

function translate({ method, params }: Notification): object[] | undefined {
  if (/^_?(?:auth|quota)\/status_update$/.test(method)) return [];
  if (method === '_claude/sdkMessage') {
    const message = asRecord(asRecord(params).message);
    if (message.subtype === 'api_retry') return translateRetry(message);
    return message.type === 'result' ? translateResult(message) : translateHook(message);
  }
  const update = asRecord(asRecord(params).update);
  if (update.sessionUpdate === 'notice') {
    const [, server, problem] = FAILED_SERVER.exec(String(update.title)) ?? [];
    const error =
      problem === 'needs' ? 'The server requires a login.' : 'Claude could not start the server.';
    return server ? [{ sessionUpdate: '_server_failed', server, error }] : undefined;
  }
  if (update.sessionUpdate !== 'agent_message_chunk') return undefined;
  // A sub-agent's text is not part of the answer.
  if (asRecord(asRecord(update._meta).claudeCode).parentToolUseId)
    return [{ ...update, sessionUpdate: 'agent_thought_chunk' }];
  const title = asText(asRecord(update.content).text) ?? '';
  return TOO_LONG.test(title)
    ? [
        { sessionUpdate: 'notice', severity: 'warning', title },
        { sessionUpdate: '_stop_reason', stopReason: 'max_tokens' },
      ]
    : undefined;
}

export const claude: Adapter = {
  title: 'Claude',
  args: [],
  install: 'npm install --global @agentclientprotocol/claude-agent-acp',
  loginHint: 'run "claude" and type /login, or set ANTHROPIC_API_KEY',
  agentNamePattern: /^@(?:agentclientprotocol|zed-industries)\/claude-agent-acp$/,
  launch: launchClaude,
  launchRequirements: (rules) => rules.flatMap(toolsNamedBy),
  whyUnenforceable: (rule) =>
    rule.kind === 'tool' && rule.name.toLowerCase() === 'task'
      ? 'it reports that tool as Agent, so use that name.'
      : undefined,
  projectSettings: ['.claude', '.mcp.json'],
  modes: { asking: { mode: 'default' }, plan: { mode: 'plan' }, auto: { mode: 'auto' } },
  acceptsImages: true,
  acceptsSkills: true,
  compressCommand: '/compact',
  blockedCommands: [
    ...['config', 'settings', 'update-config', 'fewer-permission-prompts', 'auto-mode-setup'],
    ...['autocompact', 'output-style', 'model', 'effort', 'mcp', 'plugin', 'remote-control'],
  ],
  normalizeTool(call, report, { known }) {
    const name = report.name ?? known?.name ?? '';
    const kind = KINDS.get(name) ?? report.kind;
    const corrections = {
      kind,
      ...(report.input !== undefined && readInput(name, asRecord(report.input))),
    };
    return {
      ...corrections,
      ...readResult(call, report, { name, kind: corrections.kind ?? known?.kind }),
    };
  },
  decodeForm: decodeQuestions,
  encodeForm: encodeQuestionAnswers,
  translate,
  autoApprovedReadTools: ['Read'],
  marksTurnEnd: true,
};
