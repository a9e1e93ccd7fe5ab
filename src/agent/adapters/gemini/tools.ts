// Reads Gemini CLI's messages about tools. They have no name and no input: the name begins the call's
// id, and the input is what its title shows.
import { OWN_SERVER } from '../../../protocol/tooling.js';
import type { ToolCall } from '../../acp/messages.js';
import {
  asRecord,
  splitMcpName,
  asText,
  type McpTool,
  type Tool,
  type ToolReport,
} from '../../acp/tool-report.js';

/** These change nothing but its own notes, or look at commands that it has started. */
const BOOKKEEPING =
  /^(?:enter_plan_mode|update_topic|write_todos|tracker_\w+|list_background_processes|read_background_output|list_mcp_resources)$/;

const PLAN_FILE = /\/\.gemini\/tmp\/[^/]+\/[^/]+\/plans\/.+\.md$/;

/** It cuts a longer prompt to this length. */
const SHOWN_PROMPT_LENGTH = 100;

/** The lines that follow a command's output. */
const RESULT_TRAILER =
  /(?:\nExit Code: (\d+))?(\nSignal: \w+)?(?:\nBackground PIDs: [\d, ]+)?\nProcess Group PGID: \d+$/;

/** An MCP tool's own name may hold the separator, and no other tool's does. */
function toolNameOf(toolCallId: string): string {
  const end = toolCallId.startsWith('mcp_')
    ? toolCallId.lastIndexOf('__')
    : toolCallId.indexOf('__');
  return end > 0 ? toolCallId.slice(0, end) : toolCallId;
}

/** Only a request for permission says where the server's name ends. */
function mcpToolsOf({ _meta }: ToolCall, name: string, servers: string[]): McpTool[] {
  const given = asRecord(asRecord(_meta?.['gemini-cli']).mcp);
  const [server, tool] = [asText(given.server_name), asText(given.tool_name)];
  if (server && tool) return [{ server, tool }];
  const readings = splitMcpName(name.slice('mcp_'.length), '_', servers);
  return readings.length > 0 ? readings : [{ tool: name }];
}

/**
 * The title is `tool(key: value, …)` with nothing quoted, or else the argument `command`, or else names
 * the tool. So only a single argument can be told apart.
 */
function argumentsOf(
  { server, tool }: McpTool,
  title: string,
  details?: string,
): object | undefined {
  const isCall = title.startsWith(`${tool}(`) && title.endsWith(')');
  const isBare = title === `${tool} (${server} MCP Server)`;
  // Holdfast's own tools are judged by their true input when their call comes.
  if (server === OWN_SERVER) return isCall || isBare || details ? undefined : { command: title };
  if (!isCall) return { ...(!isBare && { command: title }), details };
  const all = title.slice(tool.length + 1, -1);
  const [, key, value = ''] = /^([\w-]+): (.*)$/s.exec(all) ?? [];
  return key && !details && !/, .*: /s.test(value) ? { [key]: value } : { arguments: all, details };
}

/** A rule for one host can judge a fetch only if all its URLs are known, and have the same host. */
function urlFromTitle(title: string): string | undefined {
  const [, direct] = /^Fetching content from: (.*)$/s.exec(title) ?? [];
  const [, prompt = ''] =
    /^Processing URLs and instructions from prompt: "(.*)"$/s.exec(title) ?? [];
  if (prompt.length === SHOWN_PROMPT_LENGTH && prompt.endsWith('...')) return undefined;
  const urls = direct ? [direct] : prompt.split(/\s+/).filter((word) => word.includes('://'));
  const hosts = new Set(urls.map((url) => URL.canParse(url) && new URL(url).hostname));
  return hosts.size === 1 && !hosts.has(false) ? urls[0] : undefined;
}

/**
 * It asks only about a file in its directory of plans. Its title puts that directory before the name
 * that the model gave, also if that is absolute.
 */
function planFileFromTitle(title: string): string | undefined {
  const [, path] = /^Requesting plan approval for: (.{1,4096})$/.exec(title) ?? [];
  return path?.replace(/^(\/.+\/plans)\1\//, '$1/');
}

/** In its debug mode, a command's result is the text that its model gets. */
function commandResult(text = ''): Partial<ToolReport> {
  const trailer = text.startsWith('Output: ') && RESULT_TRAILER.exec(text);
  if (!trailer) return {};
  const [, exitCode = 0, signal] = trailer;
  const output = text.slice('Output: '.length, trailer.index).replace(/^\(empty\)$/, '');
  return signal
    ? { output: output + signal, status: 'failed' }
    : { output, exitCode: Number(exitCode) };
}

function kindOf(call: ToolCall, name: string, known?: Tool): string | undefined {
  if (known) return known.kind;
  if (name === 'exit_plan_mode') return 'switch_mode';
  // Rules take its own kind, `search`, for reading files.
  if (name === 'google_web_search') return 'other';
  // It writes its plan unasked, in a directory of its own.
  const writesPlan =
    call.kind === 'edit' &&
    call.status === 'in_progress' &&
    PLAN_FILE.test(call.locations[0]?.path ?? '');
  return writesPlan || BOOKKEEPING.test(name) ? 'think' : call.kind;
}

export function normalizeTool(
  call: ToolCall,
  report: ToolReport,
  { known, servers }: { known?: Tool; servers: string[] },
): Partial<ToolReport> {
  const { toolCallId, title, status } = call;
  const name = toolNameOf(toolCallId);
  const kind = kindOf(call, name, known);
  const plain = { name, kind, mcp: undefined, plan: undefined };
  const isMcp = name.startsWith('mcp_');
  const mcp = isMcp && (call._meta || !known) ? mcpToolsOf(call, name, servers) : undefined;
  if (kind === 'switch_mode' && status === 'completed' && report.output?.startsWith('Error: '))
    return { ...plain, status: 'failed' };
  if (status === 'completed' || status === 'failed')
    return { ...plain, mcp, ...(kind === 'execute' && commandResult(report.output)) };
  // Until the tool has ended, its content is no output but the model's description, and a command's directory.
  const details = report.output;
  const begun = { ...plain, mcp, output: undefined };
  if (title === undefined) return begun;
  if (isMcp) {
    const [only, other] = mcp ?? [];
    return { ...begun, input: only && !other ? argumentsOf(only, title, details) : undefined };
  }
  if (kind === 'execute') return { ...begun, command: title, input: { command: title, details } };
  if (kind === 'switch_mode' && status === 'pending')
    return { ...begun, planFile: planFileFromTitle(title) };
  return kind === 'fetch' ? { ...begun, url: urlFromTitle(title) } : begun;
}
