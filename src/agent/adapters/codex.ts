// The adapter for Codex, which speaks ACP through codex-acp.
import type { PermissionRule } from '../../protocol/permission-rule.js';
import { toolCall, type ToolCall } from '../acp/messages.js';
import { asRecord, asText, type Tool, type ToolReport } from '../acp/tool-report.js';
import type { Adapter } from './adapter.js';
import { pathsRead } from '../policy/reading-commands.js';
import { hasApiKey, launchCodex, modeOf, REQUIREMENTS } from './codex/settings.js';

/** Codex always asks about the tools that these names cover. */
const ASKED_ABOUT = /^(?:bash|exec_command|edit|write|apply_patch)$/i;
const WEB = /^(?:webfetch|web_?search)$/i;

/** These tools run the model's scripts or feed a running command, and no hook sees them. */
const UNHOOKED = /^(?:exec|wait|write_stdin)$/i;

function requirementsOf(rule: PermissionRule): string[] {
  if (rule.kind === 'domain') return [REQUIREMENTS.noWeb];
  if (rule.kind !== 'tool' || ASKED_ABOUT.test(rule.name)) return [];
  if (/^read$/i.test(rule.name)) return [`${REQUIREMENTS.tool}view_image`];
  return [WEB.test(rule.name) ? REQUIREMENTS.noWeb : REQUIREMENTS.tool + rule.name];
}

function readMcpCall({ rawInput, rawOutput }: ToolCall): Partial<ToolReport> {
  const { server, tool, arguments: input } = asRecord(rawInput);
  const { result, error } = asRecord(rawOutput);
  const { content, structuredContent } = asRecord(result);
  const parts = toolCall
    .parse({
      toolCallId: 'result',
      content: [content ?? []].flat().map((each) => ({ content: each })),
    })
    .content.flatMap((each) => each.content ?? []);
  const text = parts.flatMap((each) => each.text ?? []).join('\n');
  return {
    mcp: typeof tool === 'string' ? [{ server: asText(server), tool }] : undefined,
    input: input ?? undefined,
    output:
      asText(asRecord(error).message) ??
      asText(text) ??
      (structuredContent ? JSON.stringify(structuredContent) : undefined),
    blocks: parts.filter((each) => each.text === undefined),
  };
}

/**
 * Reads a request from an MCP server, or an approval that codex-acp could not match to a tool call.
 */
function readServerRequest({ kind, rawInput }: ToolCall): Partial<ToolReport> {
  const { serverName, description } = asRecord(rawInput);
  const server = asText(serverName);
  const tool = kind === 'execute' && /run tool "([^"]+)"\?$/.exec(String(description))?.[1];
  return tool
    ? { mcp: [{ server, tool }], forPerson: server === undefined }
    : { kind: 'other', title: asText(description), forPerson: true };
}

function readCommand({ rawInput, _meta = {} }: ToolCall, command?: string): Partial<ToolReport> {
  const { cwd, additionalPermissions, url } = asRecord(rawInput);
  const { exit_code: exitCode } = asRecord(_meta.terminal_exit);
  const paths = command && typeof cwd === 'string' ? pathsRead(command, cwd) : undefined;
  return {
    name: 'exec_command',
    paths,
    onlyReads: paths && !additionalPermissions,
    moreOutput: asText(asRecord(_meta.terminal_output_delta).data),
    exitCode: typeof exitCode === 'number' ? exitCode : undefined,
    // The user's network proxy asks about a host that a command wants to reach.
    ...(url !== undefined && { kind: 'fetch' }),
  };
}

function readTool(call: ToolCall, report: ToolReport, known?: Tool): Partial<ToolReport> {
  const input = asRecord(call.rawInput);
  if (call._meta?.is_mcp_tool_call || known?.mcp) return readMcpCall(call);
  if (input.serverName !== undefined) return readServerRequest(call);
  if (input.type === 'webSearch')
    return { name: 'web_search', kind: 'fetch', url: asText(asRecord(input.action).url) };
  if (call.name === 'request_permissions') return { forPerson: true };
  const kind = call.kind ?? known?.kind;
  if (kind === 'edit') return { name: 'apply_patch' };
  return kind === 'execute' ? readCommand(call, report.command) : {};
}

/**
 * Translates an error from the model's API. The relay sets `final` on an error that ends the turn.
 */
function translateError({ message, additionalDetails, final }: Record<string, unknown>): object[] {
  const description = asText(additionalDetails);
  if (!final)
    return [{ sessionUpdate: 'notice', severity: 'warning', title: message, description }];
  return /\bmax_output_tokens\b/.test(String(message))
    ? [{ sessionUpdate: '_stop_reason', stopReason: 'max_tokens' }]
    : [{ sessionUpdate: '_failure', message }];
}

export const codex: Adapter = {
  title: 'Codex',
  args: [],
  install: 'npm install --global @agentclientprotocol/codex-acp',
  loginHint: 'run "codex login", or set OPENAI_API_KEY',
  agentNamePattern: /^@agentclientprotocol\/codex-acp$/,

  launch: launchCodex,
  launchRequirements: (rules, planMode) =>
    planMode || rules.length > 0 ? [REQUIREMENTS.restricted, ...rules.flatMap(requirementsOf)] : [],
  whyUnenforceable: (rule) =>
    rule.kind === 'tool' && UNHOOKED.test(rule.name)
      ? 'it neither asks about that tool nor can block it.'
      : undefined,
  projectSettings: ['.codex'],

  modes: {
    asking: { mode: modeOf('asking'), options: { collaboration_mode: 'default' } },
    plan: { mode: modeOf('asking'), options: { collaboration_mode: 'plan' } },
    auto: { mode: modeOf('auto'), options: { collaboration_mode: 'default' } },
  },
  acceptsImages: true,
  acceptsSkills: true,
  compressCommand: '/compact',
  // Reviews run commands without approvals, and plan mode is controlled by the session's own
  // setting.
  blockedCommands: ['review', 'review-branch', 'review-commit', 'goal', 'plan', 'logout'],
  authMethod: (offered, env) => offered.find((id) => id === 'api-key' && hasApiKey(env)),

  normalizeTool: (call, report, { known }) => readTool(call, report, known),
  interpretRequest: ({ options }) => ({
    ...(options.some(({ optionId }) => optionId === 'allow_permissions_turn') && {
      allow: 'allow_permissions_turn',
    }),
  }),
  decodeForm({ questions }, params) {
    const { requestedSchema, _meta } = asRecord(params);
    if (!asRecord(_meta).codex) return undefined;
    const fields = asRecord(asRecord(requestedSchema).properties);
    const metaOf = (id: string): Record<string, unknown> =>
      asRecord(asRecord(asRecord(fields[id])._meta).codex);
    // Codex accepts any text as a choice, so its "None of the above" and its note field are
    // redundant.
    return questions
      .filter(({ id }) => metaOf(id).role !== 'user_note')
      .map(({ text, header, choices, ...rest }) => ({
        ...rest,
        // The question is the field's title, and its header the description.
        ...(header ? { text: header, header: text } : { text }),
        choices: choices?.filter(({ value }) => value !== 'None of the above'),
        freeText: (choices && metaOf(rest.id).isOther === true) || undefined,
      }));
  },
  translate({ method, params }) {
    // These notifications are about the account, not the session.
    if (/^_?(?:auth|quota)\/status_update$/.test(method)) return [];
    const { sessionUpdate, toolCallId, title, content, _meta } = asRecord(asRecord(params).update);
    const { error } = asRecord(asRecord(_meta).codex);
    if (sessionUpdate === 'session_info_update' && error) return translateError(asRecord(error));
    if (!String(toolCallId).startsWith('mcp_startup.')) return undefined;
    const server = /^mcp__(.+)__startup$/.exec(String(title))?.[1];
    const message = toolCall.parse({ toolCallId, content }).content[0]?.content?.text ?? '';
    // Drop the bracketed tag at the start of the message.
    return [{ sessionUpdate: '_server_failed', server, error: message.replace(/^\[.*?\] /, '') }];
  },

  reportsRunningBeforeApproval: true,
};
