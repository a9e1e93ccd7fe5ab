// The vendor-neutral form of a tool call, and how to read it from plain ACP messages.
// An adapter then corrects the result for its own agent.
import { isPlainObject } from '../../protocol/codec.js';
import { headOf } from '../../system/truncate-text.js';
import { posixQuote } from '../../terminal/shell/quoting.js';
import { MAX_LINE_LENGTH } from '../policy/shell-line.js';
import type { AcpBlock, ToolCall } from './messages.js';

export interface McpTool {
  /** Absent if the agent does not report the server. */
  server?: string;
  tool: string;
}

/** What a tool call does. These field names are stored in the journal. */
export interface Tool {
  name: string;
  /** ACP's tool kind. `switch_mode` means leaving plan mode. */
  kind: string;
  title?: string;
  /** The command line, without any wrapper shell that the agent adds. */
  command?: string;
  url?: string;
  /** Absent unless every path is known. */
  paths?: string[];
  /** For an MCP tool: every server and tool pair that its name could mean, usually just one. */
  mcp?: McpTool[];
  /** More may run than `command` shows, so no `Bash(...)` rule allows the call. */
  unclear?: boolean;
  /** The call widens what the agent may do without asking, so only a person can allow it. */
  forPerson?: boolean;
  /** The command only reads `paths`, so rules treat the call both as a command and as a read. */
  onlyReads?: boolean;
  /** The kind that an earlier message reported. `deny` and `ask` rules match that kind too. */
  formerKind?: string;
}

/** A change to one file: either its old and new text, or the hunks of a unified diff. */
export interface FileChange {
  path: string;
  /** If absent, `newText` replaces the whole file. */
  oldText?: string;
  newText?: string;
  patch?: string;
}

/** One message's information about a tool call. As in ACP, an absent field is unchanged. */
export interface ToolReport extends Partial<Tool>, Pick<ToolCall, 'toolCallId' | 'status'> {
  /** For an MCP tool, only its arguments. */
  input?: unknown;
  changes?: FileChange[];
  /** The plan that a `switch_mode` tool proposes, as Markdown. */
  plan?: string;
  /** The file that holds the plan, if the message does not. */
  planFile?: string;
  /** `output` replaces the output so far, and `moreOutput` is appended to it. */
  output?: string;
  moreOutput?: string;
  /** The non-text parts of the result: images, resources and links. */
  blocks?: AcpBlock[];
  exitCode?: number;
  /** The agent refused the call itself, because its adapter configured it with a `deny` rule. */
  deniedByRule?: boolean;
}

const PATH_FIELD =
  /^(?:file_?path|paths?|dir_?path|absolute_path|notebook_path|source|destination|(?:old|new|move)_?path)$/i;
const MAX_PATHS = 64;
const MAX_PATH_LENGTH = 4096;
const NAME_LENGTH = 128;
const TITLE_LENGTH = 512;

const FILE_KINDS = ['read', 'search', 'edit', 'delete', 'move'];

export function asText(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' ? value : undefined;
}

export function asRecord(value: unknown): Record<string, unknown> {
  return isPlainObject(value) ? value : {};
}

/** Returns every way to split `name` into a server and a tool. Splits with a known server win. */
export function splitMcpName(name: string, separator: string, servers: string[] = []): McpTool[] {
  const parts = name.split(separator);
  const all = parts.slice(1).map((_, at) => ({
    server: parts.slice(0, at + 1).join(separator),
    tool: parts.slice(at + 1).join(separator),
  }));
  const known = all.filter(({ server }) => servers.includes(server));
  return known.length > 0 ? known : all;
}

/** Parses the names `mcp__server__tool` and, for a server in `servers`, `server_tool`. */
export function mcpToolsNamed(
  name: string,
  kind: string,
  servers: string[],
): McpTool[] | undefined {
  if (name.startsWith('mcp__')) {
    const all = splitMcpName(name.slice(5), '__', servers);
    return all.length > 0 ? all : [{ tool: name.slice(5) }];
  }
  const hasKnownPrefix =
    kind === 'other' && servers.some((server) => name.startsWith(`${server}_`));
  return hasKnownPrefix ? splitMcpName(name, '_', servers) : undefined;
}

function commandIn({ command }: Record<string, unknown>): string | undefined {
  if (!Array.isArray(command)) return asText(command);
  return command
    .map((word) => posixQuote(typeof word === 'string' ? word : JSON.stringify(word)))
    .join(' ');
}

function changesIn(
  { content }: ToolCall,
  input: Record<string, unknown>,
  kind: string,
): FileChange[] {
  const explicit = content.flatMap(({ path, oldText, newText }) =>
    path === undefined ? [] : { path, oldText: oldText || undefined, newText: newText ?? '' },
  );
  const path = asText(input.file_path ?? input.filePath ?? input.path);
  const newText = input.content ?? input.new_string ?? input.newString;
  if (explicit.length > 0 || kind !== 'edit' || !path || typeof newText !== 'string')
    return explicit;
  return [{ path, oldText: asText(input.old_string ?? input.oldString), newText }];
}

function outputOf({ content, rawOutput }: ToolCall): string | undefined {
  const texts = content.flatMap((part) => part.content?.text ?? part.text ?? []);
  if (texts.length > 0) return texts.join('\n');
  const hasOtherContent = content.some(({ path, content }) => path ?? content);
  return hasOtherContent || rawOutput === undefined || rawOutput === null
    ? undefined
    : (asText(rawOutput) ?? JSON.stringify(rawOutput));
}

export function readToolReport(call: ToolCall, known?: Tool, servers: string[] = []): ToolReport {
  const { toolCallId, title, kind, status, rawInput, rawOutput, locations, content } = call;
  const fields = asRecord(rawInput);
  const input = JSON.stringify(rawInput ?? {}) === '{}' ? undefined : rawInput;
  const currentKind = kind ?? known?.kind ?? 'other';
  const name = call.name ?? (!known && /^[\w.-]{1,128}$/.test(title ?? '') ? title : undefined);
  const namedPaths = [
    ...[...locations, ...content].map(({ path }) => path),
    ...Object.entries(fields).flatMap(([field, value]) => (PATH_FIELD.test(field) ? value : [])),
  ].flatMap((path) => asText(path) ?? []);
  const changes = changesIn(call, fields, currentKind);
  const blocks = content.flatMap(({ content: block }) =>
    block && block.text === undefined ? block : [],
  );
  const { exitCode = asRecord(rawOutput).exit_code } = asRecord(rawOutput);
  const output = outputOf(call);
  const proposesPlan =
    currentKind === 'switch_mode' && status !== 'completed' && status !== 'failed';
  return {
    toolCallId,
    title,
    kind,
    status,
    name,
    input,
    output,
    command: commandIn(fields),
    url: asText(fields.url),
    paths: namedPaths.length > 0 ? namedPaths : undefined,
    mcp: name === undefined ? undefined : mcpToolsNamed(name, currentKind, servers),
    changes: changes.length > 0 ? changes : undefined,
    plan: proposesPlan ? (asText(fields.plan) ?? output) : undefined,
    blocks: blocks.length > 0 ? blocks : undefined,
    exitCode: typeof exitCode === 'number' ? exitCode : undefined,
  };
}

/** `manyPaths` means that the call named too many paths to keep, so `paths` stays absent. */
export type MergedTool = Tool & { manyPaths?: true };

/** Paths accumulate, so that a later message can't hide a path that an earlier message named. */
export function mergeTool(known: MergedTool | undefined, report: ToolReport): MergedTool {
  const mcp = (report.mcp ?? known?.mcp)?.slice(0, NAME_LENGTH).map(({ server, tool }) => ({
    server: server && headOf(server, NAME_LENGTH),
    tool: headOf(tool, NAME_LENGTH),
  }));
  // An MCP server declares its tools' kinds and arguments itself, so neither can be trusted.
  const kind = mcp ? 'other' : headOf(report.kind ?? known?.kind ?? 'other', NAME_LENGTH);
  const paths = [...new Set([...(known?.paths ?? []), ...(report.paths ?? [])])];
  const manyPaths =
    known?.manyPaths ||
    paths.length > MAX_PATHS ||
    paths.join('').length > MAX_PATHS * 256 ||
    paths.some(({ length }) => length > MAX_PATH_LENGTH);
  const url = report.url ?? known?.url;
  const [soleMcpTool] = mcp?.length === 1 ? mcp : [];
  // A name equal to the kind was only a placeholder.
  const earlierName = known?.name === known?.kind ? undefined : known?.name;
  const onlyReads = report.command === undefined ? known?.onlyReads : report.onlyReads;
  const hasPaths =
    !mcp && paths.length > 0 && (FILE_KINDS.includes(kind) || kind === 'other' || onlyReads);
  return {
    name: soleMcpTool?.server
      ? `mcp__${soleMcpTool.server}__${soleMcpTool.tool}`
      : headOf(report.name ?? earlierName ?? soleMcpTool?.tool ?? kind, NAME_LENGTH),
    kind,
    title: report.title ? headOf(report.title, TITLE_LENGTH) : known?.title,
    // Keep one character more than the parser accepts, so that it detects the truncation.
    command: mcp ? undefined : (report.command ?? known?.command)?.slice(0, MAX_LINE_LENGTH + 1),
    url: !mcp && url && url.length <= MAX_PATH_LENGTH ? url : undefined,
    paths: hasPaths && !manyPaths ? paths : undefined,
    manyPaths: manyPaths || undefined,
    mcp,
    unclear: report.unclear ?? known?.unclear,
    forPerson: report.forPerson ?? known?.forPerson,
    onlyReads,
    formerKind:
      !mcp && known && known.kind !== kind && known.kind !== 'other'
        ? known.kind
        : known?.formerKind,
  };
}
