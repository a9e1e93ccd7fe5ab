// The adapter for GitHub Copilot CLI. Its ACP messages omit tool names and servers, and mix errors
// and warnings into the answer. So the adapter subscribes to Copilot's own events, which carry that
// information and arrive just before the matching ACP message.
import type { ToolCall } from '../acp/messages.js';
import {
  asRecord,
  asText,
  type FileChange,
  type Tool,
  type ToolReport,
} from '../acp/tool-report.js';
import type { Adapter, Notification } from './adapter.js';
import {
  launchRequirements,
  DENIED,
  launchCopilot,
  PROJECT_SETTINGS,
  READ_TOOLS,
  whyUnenforceable,
} from './copilot/settings.js';

type Fields = Record<string, unknown>;

const MODES = 'https://agentclientprotocol.com/protocol/session-modes';
const VENDOR = 'github.com/copilot';

/** Tools that only do bookkeeping, or that inspect or stop work that was approved when it began. */
const HARMLESS_TOOLS = [
  ...['sql', 'skill', 'task', 'read_agent', 'list_agents', 'write_agent'],
  ...['read_bash', 'list_bash', 'stop_bash'],
];

/** Copilot reports when these tools start, but never when they end. */
const HIDDEN_TOOLS = ['report_intent', 'task_complete'];

const SHELL_FOOTER = /\n?<shellId: \S+ completed with exit code \d+>$/;

/**
 * Marks text that Copilot is about to repeat as part of the answer, so that the repeat is dropped.
 */
function echo(text: string): object {
  return { sessionUpdate: '_echo', text };
}

function noticeOf(severity: string, label: string, { message }: Fields): object[] {
  return [{ sessionUpdate: 'notice', severity, title: message }, echo(`${label}: ${message}`)];
}

/** The Copilot events to subscribe to, each with its translation to ACP updates. */
const EVENTS: Record<string, (data: Fields, isSubAgent: boolean) => object[]> = {
  'tool.execution_start'({ toolCallId, toolName: name, arguments: rawInput, ...more }) {
    if (HIDDEN_TOOLS.includes(String(name))) return [];
    const mcp = { server: more.mcpConfigServerName ?? more.mcpServerName, tool: more.mcpToolName };
    return [{ sessionUpdate: 'tool_call', toolCallId, name, rawInput, _meta: { mcp } }];
  },
  // A sub-agent's text is not part of the answer.
  'assistant.message_delta'({ deltaContent }, isSubAgent) {
    const text = isSubAgent && asText(deltaContent);
    const thought = { sessionUpdate: 'agent_thought_chunk', content: { type: 'text', text } };
    return text ? [thought, echo(text)] : [];
  },
  // Copilot calls the model again after a truncated answer, so the last call decides the stop
  // reason.
  'assistant.usage'({ finishReason }, isSubAgent) {
    const stopReason = finishReason === 'length' ? 'max_tokens' : 'end_turn';
    return isSubAgent ? [] : [{ sessionUpdate: '_stop_reason', stopReason }];
  },
  // The tool's own report has already named a file that was created.
  'session.info': (data) =>
    noticeOf('info', 'Info', data).slice(data.infoType === 'file_created' ? 1 : 0),
  'session.warning': (data) => noticeOf('warning', 'Warning', data),
  'session.error': (data, isSubAgent) =>
    isSubAgent
      ? noticeOf('error', 'Error', data)
      : [{ sessionUpdate: '_failure', message: data.message }, echo(`Error: ${data.message}`)],
  'session.mcp_server_status_changed'({ serverName: server, status, error }) {
    if (status !== 'failed' && status !== 'needs-auth') return [];
    const fallback =
      status === 'failed' ? 'Copilot could not start the server.' : 'The server requires a login.';
    return [{ sessionUpdate: '_server_failed', server, error: error ?? fallback }];
  },
};

function translate({ method, params }: Notification): object[] | undefined {
  if (method !== `${VENDOR}/sessionEvent`) return undefined;
  const { type, data, agentId } = asRecord(params);
  const fields = asRecord(data);
  const read = Object.hasOwn(EVENTS, String(type)) ? EVENTS[String(type)] : undefined;
  return read?.(fields, Boolean(agentId ?? fields.parentToolCallId));
}

function kindOf(name: string): string | undefined {
  if (HARMLESS_TOOLS.includes(name)) return 'think';
  if (name === 'bash' || name === 'write_bash') return 'execute';
  if (name === 'create' || name === 'edit') return 'edit';
  return READ_TOOLS.includes(name) ? 'read' : undefined;
}

/**
 * Parses a whole patch. Copilot asks about each file in turn, but a tool call has only one diff.
 */
function readPatch(patch: string): Partial<ToolReport> {
  const moves = [...patch.matchAll(/^\*\*\* Move to: (.+)$/gm)].flatMap(([, path]) => path ?? []);
  const changes = patch
    .split(/^(?=\*\*\* (?:\w+ File: |End Patch))/m)
    .flatMap((part): FileChange | [] => {
      const [, verb, path, body = ''] =
        /^\*\*\* (\w+) File: ([^\r\n]+)\r?\n?(.*)$/s.exec(part) ?? [];
      if (!path) return [];
      if (verb === 'Update') return { path, patch: body.replace(/^\*\*\* .*\n/gm, '') };
      return { path, newText: body.replace(/^\+/gm, '') };
    });
  return { kind: 'edit', changes, paths: [...changes.map(({ path }) => path), ...moves] };
}

function readInput(report: ToolReport, name: string, known?: Tool): Partial<ToolReport> {
  const { fileName, diff, commands, input, glob, pattern } = asRecord(report.input);
  const path = asText(fileName);
  const hunks = asText(diff)?.match(/^@@ .*/ms)?.[0];
  if (name === 'apply_patch' && typeof report.input === 'string') return readPatch(report.input);
  // For these two tools, the original call already reported the whole change.
  if (path && (name === 'apply_patch' || name === 'create'))
    return { paths: [path], input: undefined };
  if (path && hunks) return { paths: [path], changes: [{ path, patch: hunks }] };
  // A request to leave the directory always has the kind `read`, whatever the tool would do there.
  if (known && report.title === 'Access paths outside trusted directories')
    return { title: undefined, input: undefined, kind: known.kind };
  if (known && commands) return { input: undefined };
  if (name === 'write_bash') return { command: asText(input), unclear: true };
  if (!['grep', 'rg', 'glob'].includes(name) || report.input === undefined) return {};
  const searchGlob = asText(name === 'glob' ? pattern : glob) ?? '';
  return { paths: report.paths ?? (/\.\.|^[/~]/.test(searchGlob) ? undefined : ['.']) };
}

function readResult({ rawOutput, content }: ToolCall, { output }: ToolReport): Partial<ToolReport> {
  if (rawOutput === undefined) return {};
  const { contents, message, content: text } = asRecord(rawOutput);
  const exit = [contents]
    .flat()
    .map(asRecord)
    .find(({ type }) => type === 'shell_exit');
  const resultText = content.length > 0 ? output : (asText(text ?? message) ?? output);
  return {
    output: exit ? resultText?.replace(SHELL_FOOTER, '') : resultText,
    exitCode: typeof exit?.exitCode === 'number' ? exit.exitCode : undefined,
    deniedByRule: asText(message)?.includes(DENIED),
  };
}

export const copilot: Adapter = {
  title: 'GitHub Copilot CLI',
  args: ['--acp'],
  install: 'npm install --global @github/copilot',
  loginHint: 'run "copilot login"',
  agentNamePattern: /^Copilot$/,
  capabilitiesMeta: { [VENDOR]: { events: Object.keys(EVENTS) } },
  launch: launchCopilot,
  launchRequirements,
  whyUnenforceable,
  projectSettings: PROJECT_SETTINGS,
  modes: {
    asking: { mode: `${MODES}#agent`, options: { allow_all: 'off' } },
    plan: { mode: `${MODES}#plan`, options: { allow_all: 'off' } },
  },
  acceptsImages: true,
  acceptsSkills: true,
  inlinesFiles: true,
  compressCommand: '/compact',
  blockedCommands: [
    ...['allow-all', 'yolo', 'permissions', 'autopilot', 'add-dir', 'cwd', 'cd', 'sandbox'],
    ...['remote', 'model', 'models', 'mcp', 'plugin', 'memory', 'skills', 'subconscious'],
  ],
  normalizeTool(call, report, { known }) {
    const { server, tool } = asRecord(call._meta?.mcp);
    if (typeof server === 'string' && typeof tool === 'string') return { mcp: [{ server, tool }] };
    // A permission request's title is only the tool's name, so keep the earlier title.
    if (known?.mcp) return { title: undefined, ...readResult(call, report) };
    const name = call.name ?? known?.name ?? '';
    return {
      kind: kindOf(name) ?? report.kind,
      ...readInput(report, name, known),
      ...readResult(call, report),
    };
  },
  translate,
  usageScope: { tokens: 'process' },
  endsTurnOnDenial: true,
};
