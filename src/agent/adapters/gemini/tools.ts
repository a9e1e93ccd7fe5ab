// Normalizes Gemini CLI's tool call messages, which have no name and no input. The name is the
// start of the call's id, and the input has to be parsed from its title.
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

/** Tools that only update Gemini's own notes, or inspect commands that it has started. */
const BOOKKEEPING =
  /^(?:enter_plan_mode|update_topic|write_todos|tracker_\w+|list_background_processes|read_background_output|list_mcp_resources)$/;

const PLAN_FILE = /\/\.gemini\/tmp\/[^/]+\/[^/]+\/plans\/.+\.md$/;

/** Gemini truncates a prompt in a title to this length. */
const SHOWN_PROMPT_LENGTH = 100;

/** The lines that follow a command's output. */
const RESULT_TRAILER =
  /(?:\nExit Code: (\d+))?(\nSignal: \w+)?(?:\nBackground PIDs: [\d, ]+)?\nProcess Group PGID: \d+$/;

/** The id is `<name>__<suffix>`. Only an MCP tool's name can itself contain `__`. */
function toolNameOf(toolCallId: string): string {
  const end = toolCallId.startsWith('mcp_')
    ? toolCallId.lastIndexOf('__')
    : toolCallId.indexOf('__');
  return end > 0 ? toolCallId.slice(0, end) : toolCallId;
}

/**
 * Returns every possible split into server and tool. Only a permission request states the true one.
 */
function mcpToolsOf({ _meta }: ToolCall, name: string, servers: string[]): McpTool[] {
  const meta = asRecord(asRecord(_meta?.['gemini-cli']).mcp);
  const [server, tool] = [asText(meta.server_name), asText(meta.tool_name)];
  if (server && tool) return [{ server, tool }];
  const candidates = splitMcpName(name.slice('mcp_'.length), '_', servers);
  return candidates.length > 0 ? candidates : [{ tool: name }];
}

/**
 * Parses an MCP call's arguments from its title. The title is `tool(key: value, …)` with nothing
 * quoted, or the value of the `command` argument, or just the tool's name. So only a single
 * argument can be parsed reliably.
 */
function argumentsOf(
  { server, tool }: McpTool,
  title: string,
  details?: string,
): object | undefined {
  const isCall = title.startsWith(`${tool}(`) && title.endsWith(')');
  const isBare = title === `${tool} (${server} MCP Server)`;
  // Holdfast's own tools are checked against their real input when the call arrives.
  if (server === OWN_SERVER) return isCall || isBare || details ? undefined : { command: title };
  if (!isCall) return { ...(!isBare && { command: title }), details };
  const argumentText = title.slice(tool.length + 1, -1);
  const [, key, value = ''] = /^([\w-]+): (.*)$/s.exec(argumentText) ?? [];
  return key && !details && !/, .*: /s.test(value)
    ? { [key]: value }
    : { arguments: argumentText, details };
}

/** A domain rule can be applied to a fetch only if all of its URLs are known and share one host. */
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
 * Gemini asks only about a file in its plans directory. The title prepends that directory to the
 * path that the model gave, even if the path is already absolute.
 */
function planFileFromTitle(title: string): string | undefined {
  const [, path] = /^Requesting plan approval for: (.{1,4096})$/.exec(title) ?? [];
  return path?.replace(/^(\/.+\/plans)\1\//, '$1/');
}

/** Parses a command's result, which in debug mode is the text that the model receives. */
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
  // Gemini reports the kind `search`, which rules would treat as reading files.
  if (name === 'google_web_search') return 'other';
  // Gemini writes its plan to its own directory without asking.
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
  const base = { name, kind, mcp: undefined, plan: undefined };
  const isMcp = name.startsWith('mcp_');
  const mcp = isMcp && (call._meta || !known) ? mcpToolsOf(call, name, servers) : undefined;
  if (kind === 'switch_mode' && status === 'completed' && report.output?.startsWith('Error: '))
    return { ...base, status: 'failed' };
  if (status === 'completed' || status === 'failed')
    return { ...base, mcp, ...(kind === 'execute' && commandResult(report.output)) };
  // Until the tool finishes, its content is the model's description and the command's directory,
  // not output.
  const details = report.output;
  const running = { ...base, mcp, output: undefined };
  if (title === undefined) return running;
  if (isMcp) {
    const [only, other] = mcp ?? [];
    return { ...running, input: only && !other ? argumentsOf(only, title, details) : undefined };
  }
  if (kind === 'execute') return { ...running, command: title, input: { command: title, details } };
  if (kind === 'switch_mode' && status === 'pending')
    return { ...running, planFile: planFileFromTitle(title) };
  return kind === 'fetch' ? { ...running, url: urlFromTitle(title) } : running;
}
