// The adapter for GitHub Copilot CLI. Its ACP messages leave out tools' names and servers, and put errors
// and warnings in the answer. Its own events, each of which comes just before such a message, have them.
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

/** These keep its books, or look at and end work that was approved when it began. */
const HARMLESS_TOOLS = [
  ...['sql', 'skill', 'task', 'read_agent', 'list_agents', 'write_agent'],
  ...['read_bash', 'list_bash', 'stop_bash'],
];

/** It tells of the start of these, and never of their end. */
const HIDDEN_TOOLS = ['report_intent', 'task_complete'];

const SHELL_FOOTER = /\n?<shellId: \S+ completed with exit code \d+>$/;

function echo(text: string): object {
  return { sessionUpdate: '_echo', text };
}

function noticeOf(severity: string, label: string, { message }: Fields): object[] {
  return [{ sessionUpdate: 'notice', severity, title: message }, echo(`${label}: ${message}`)];
}

/** The events that it is asked to send, each with what it means in ACP's terms. */
const EVENTS: Record<string, (data: Fields, ofSubAgent: boolean) => object[]> = {
  'tool.execution_start'({ toolCallId, toolName: name, arguments: rawInput, ...more }) {
    if (HIDDEN_TOOLS.includes(String(name))) return [];
    const mcp = { server: more.mcpConfigServerName ?? more.mcpServerName, tool: more.mcpToolName };
    return [{ sessionUpdate: 'tool_call', toolCallId, name, rawInput, _meta: { mcp } }];
  },
  // What a sub-agent says is no part of the answer.
  'assistant.message_delta'({ deltaContent }, ofSubAgent) {
    const text = ofSubAgent && asText(deltaContent);
    const thought = { sessionUpdate: 'agent_thought_chunk', content: { type: 'text', text } };
    return text ? [thought, echo(text)] : [];
  },
  // It asks the model again after an answer that was cut off, so the last call counts.
  'assistant.usage'({ finishReason }, ofSubAgent) {
    const stopReason = finishReason === 'length' ? 'max_tokens' : 'end_turn';
    return ofSubAgent ? [] : [{ sessionUpdate: '_stop_reason', stopReason }];
  },
  // The tool's own report has already named a file that was created.
  'session.info': (data) =>
    noticeOf('info', 'Info', data).slice(data.infoType === 'file_created' ? 1 : 0),
  'session.warning': (data) => noticeOf('warning', 'Warning', data),
  'session.error': (data, ofSubAgent) =>
    ofSubAgent
      ? noticeOf('error', 'Error', data)
      : [{ sessionUpdate: '_failure', message: data.message }, echo(`Error: ${data.message}`)],
  'session.mcp_server_status_changed'({ serverName: server, status, error }) {
    if (status !== 'failed' && status !== 'needs-auth') return [];
    const fallback = status === 'failed' ? 'Copilot could not start it.' : 'It needs a login.';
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

/** It asks about each file of a patch in turn, and a tool has one diff, so that shows them all. */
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
  // For these two, the call itself has told the whole change.
  if (path && (name === 'apply_patch' || name === 'create'))
    return { paths: [path], input: undefined };
  if (path && hunks) return { paths: [path], changes: [{ path, patch: hunks }] };
  // A request to leave its directory is of the kind `read`, whatever the tool would do there.
  if (known && report.title === 'Access paths outside trusted directories')
    return { title: undefined, input: undefined, kind: known.kind };
  if (known && commands) return { input: undefined };
  if (name === 'write_bash') return { command: asText(input), unclear: true };
  if (!['grep', 'rg', 'glob'].includes(name) || report.input === undefined) return {};
  const wanted = asText(name === 'glob' ? pattern : glob) ?? '';
  return { paths: report.paths ?? (/\.\.|^[/~]/.test(wanted) ? undefined : ['.']) };
}

function readResult({ rawOutput, content }: ToolCall, { output }: ToolReport): Partial<ToolReport> {
  if (rawOutput === undefined) return {};
  const { contents, message, content: text } = asRecord(rawOutput);
  const exit = [contents]
    .flat()
    .map(asRecord)
    .find(({ type }) => type === 'shell_exit');
  const shown = content.length > 0 ? output : (asText(text ?? message) ?? output);
  return {
    output: exit ? shown?.replace(SHELL_FOOTER, '') : shown,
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
    // Its request has the tool's name alone for a title.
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
