// The adapter for Qwen Code.
import type { PermissionRule } from '../../protocol/permission-rule.js';
import { asRecord, mcpToolsNamed, asText } from '../acp/tool-report.js';
import type { Adapter } from './adapter.js';
import { parseQuestions } from './question-tool.js';
import { launchQwen, TRUST_GATED } from './qwen/settings.js';

/** Tools whose reported kind would mislead a rule or an approval mode. */
const KINDS = new Map([
  ['tool_search', 'think'],
  ['enter_plan_mode', 'think'],
  ['save_memory', 'other'],
  ['web_search', 'fetch'],
]);

/** Qwen's rules for each kind of tool. Its `Read` rule omits some of the tools that read. */
const RULES_FOR_KIND = new Map([
  ['bash', ['Bash']],
  ['read', ['Read', 'skill', 'lsp', 'read_mcp_resource', 'display_image']],
  ['edit', ['Edit']],
  ['write', ['Edit']],
  ['webfetch', ['web_fetch', 'web_search']],
]);

/**
 * Qwen truncates a long MCP tool name to this length. It appends a hash to truncated or unusual
 * names.
 */
const KEPT_NAME_LENGTH = 55;
const NAME_HASH = /_[01][\da-z]{6}$/;

/** Diagnostics that Qwen sends as if they were the model's text. */
const DIAGNOSTIC =
  /^(?:IMPORTANT: This conversation .* A compressed context|Session token limit exceeded: )/;

/** These notifications duplicate an update, or concern Qwen's own daemon and session title. */
const IGNORED_NOTIFICATIONS =
  /^(?:qwen\/notify\/session\/(?:mode-update|model-update|title-update|pr-binding|artifact-event)|_qwencode\/start_turn)$/;

/**
 * Qwen's command patterns miss `/bin/rm` and `env rm`, so any command rule makes it ask about all
 * commands.
 */
function rulesFor(rule: PermissionRule): string[] {
  if (rule.kind === 'shell') return ['Bash'];
  if (rule.kind === 'domain') return ['web_fetch', 'web_search'];
  const name = rule.name.toLowerCase();
  return name.startsWith('mcp__') ? ['mcp__*'] : (RULES_FOR_KIND.get(name) ?? [name]);
}

function translateChunk(update: Record<string, unknown>): object[] | undefined {
  const { usage, parentToolCallId, contextCompression, source } = asRecord(update._meta);
  const text = asText(asRecord(update.content).text) ?? '';
  const used = asRecord(contextCompression).newTokenCount;
  // Each model call ends with a usage chunk, and the reply to the prompt has no total.
  const tokens = usage ? [{ sessionUpdate: '_tokens', usage }] : [];
  // A sub-agent's text is not part of the answer.
  if (parentToolCallId) return [{ ...update, sessionUpdate: 'agent_thought_chunk' }, ...tokens];
  if (
    /^(?:background_notification|background_task_completed|vision_bridge_notice)$/.test(
      String(source),
    ) ||
    DIAGNOSTIC.test(text)
  )
    return [{ sessionUpdate: 'notice', severity: 'info', title: text }];
  return [update, ...tokens, ...(used ? [{ sessionUpdate: '_context', used }] : [])];
}

export const qwen: Adapter = {
  title: 'Qwen Code',
  args: ['--acp'],
  install: 'npm install --global @qwen-code/qwen-code',
  loginHint: 'run "qwen" and type /auth, or set OPENAI_API_KEY, OPENAI_BASE_URL and OPENAI_MODEL',
  agentNamePattern: /^qwen-code$/,
  launch: launchQwen,
  launchRequirements: (rules) => rules.flatMap(rulesFor),
  whyUnenforceable(rule) {
    if (rule.kind !== 'tool') return undefined;
    if (/^mcp__/i.test(rule.name) && rule.name.length > KEPT_NAME_LENGTH)
      return `it shortens the names of MCP tools. End the rule with * within ${KEPT_NAME_LENGTH} characters.`;
    return rule.name.toLowerCase() === 'tool_call'
      ? 'it asks only about the tool that this one calls. Name that tool.'
      : undefined;
  },
  projectSettings: [...TRUST_GATED, '.env'],
  modes: { asking: { mode: 'default' }, plan: { mode: 'plan' }, auto: { mode: 'auto' } },
  acceptsImages: true,
  acceptsSkills: true,
  compressCommand: '/compress',
  blockedCommands: [
    // These commands write the user's settings, or add to the directories that Qwen may access.
    ...['auth', 'config', 'directory', 'effort', 'extensions', 'hooks', 'import-config'],
    ...['language', 'model', 'output-style', 'update', 'approval-mode', 'permissions'],
    // These skills add the shell or edits to Qwen's allow list for the rest of the session.
    ...['batch', 'extension-creator', 'qc-helper', 'review', 'simplify', 'stuck'],
  ],

  normalizeTool({ _meta, rawInput, rawOutput, status }, report, { known, servers }) {
    const name = asText(_meta?.toolName);
    const kind = KINDS.get(name ?? '') ?? report.kind;
    const [input, result] = [asRecord(rawInput), asRecord(rawOutput)];
    const leavesDirectory = name === 'glob' && /\.\.|(?:^|[{,])[/~]/.test(String(input.pattern));
    const searchesHere = kind === 'search' && asText(input.pattern) && !report.paths;
    const isShellResult = result.type === 'shell_result';
    return {
      kind,
      name: name ?? (known ? undefined : report.name),
      mcp: name?.startsWith('mcp__')
        ? mcpToolsNamed(name.replace(NAME_HASH, ''), '', servers)
        : undefined,
      paths: leavesDirectory ? [String(input.pattern), '..'] : searchesHere ? ['.'] : report.paths,
      forPerson: _meta?.qwenInteractionKind === 'user_question' || undefined,
      // The call's content is a report for the model, with the command and its directory. Use the
      // raw output.
      ...(isShellResult &&
        typeof result.output === 'string' &&
        !result.error && { output: result.output }),
      // A request's content is the reason for asking, not output.
      ...(status === 'pending' && { output: undefined }),
    };
  },
  interpretRequest({ toolCall: { _meta }, options }) {
    if (_meta?.qwenInteractionKind === 'user_question')
      return { questions: parseQuestions(_meta.qwenQuestions) };
    // Qwen's other allow-once options also change its mode.
    return { allow: options.find(({ optionId }) => optionId === 'proceed_once')?.optionId };
  },
  encodeAnswers: (answers) => ({
    answers: Object.fromEntries(
      Object.entries(answers).map(([id, answer]) => [id, [answer].flat().join(', ')]),
    ),
  }),
  translate({ method, params }) {
    if (method === '_qwencode/end_turn') return [{ sessionUpdate: '_turn_end' }];
    if (IGNORED_NOTIFICATIONS.test(method)) return [];
    const update = asRecord(asRecord(params).update);
    return update.sessionUpdate === 'agent_message_chunk' ? translateChunk(update) : undefined;
  },
  optionalRequests: /^(?:craft\/|_qwencode\/start_turn$)/,
  autoApprovedReadTools: ['read_file'],
  endsTurnOnDenial: true,
  marksTurnEnd: true,
};
