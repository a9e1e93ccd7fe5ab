// The normal form of a tool call, and what a message in plain ACP says in it. Adapters correct that.
import { isPlainObject } from '../../protocol/codec.js';
import { headOf } from '../../system/truncate-text.js';
import { posixQuote } from '../../terminal/shell/quoting.js';
import { MAX_LINE_LENGTH } from '../policy/shell-line.js';
import type { AcpBlock, ToolCall } from './messages.js';

export interface McpTool {
  /** Absent if the agent does not say. */
  server?: string;
  tool: string;
}

/** What a tool call does, in the normal form. */
export interface Tool {
  name: string;
  /** ACP's kind of tool. `switch_mode` means that it leaves plan mode. */
  kind: string;
  title?: string;
  /** The shell line, without any shell that the agent wraps it in. */
  command?: string;
  url?: string;
  /** Absent unless all of them are known. */
  paths?: string[];
  /** If it is an MCP server's: each tool that its name can mean, which is usually one. */
  mcp?: McpTool[];
  /** More may run than `command` shows, so no rule for commands allows it. */
  unclear?: boolean;
  /** It widens what the agent may do unasked, so only a person can allow it. */
  forPerson?: boolean;
  /** Its command does nothing but read `paths`. It counts both as a command and as a read. */
  onlyReads?: boolean;
  /** What an earlier message called it. Rules that deny or ask go by that too. */
  formerKind?: string;
}

/** A change to one file, as its texts before and after, or as the hunks of a unified diff. */
export interface FileChange {
  path: string;
  /** If it is absent, `newText` replaces whatever the file holds. */
  oldText?: string;
  newText?: string;
  patch?: string;
}

/** What one message says of a tool. As in ACP, a field that is absent is unchanged. */
export interface ToolReport extends Partial<Tool>, Pick<ToolCall, 'toolCallId' | 'status'> {
  /** For an MCP server's tool, its arguments alone. */
  input?: unknown;
  changes?: FileChange[];
  /** The plan that a `switch_mode` tool proposes, as Markdown. */
  plan?: string;
  /** Or else the file that the agent has written it to. */
  planFile?: string;
  /** All of it so far, or else more of it. */
  output?: string;
  moreOutput?: string;
  /** What else its result holds: images, resources and links. */
  blocks?: AcpBlock[];
  exitCode?: number;
  /** The agent itself has refused it, as `launch` told it to for a `deny` rule. */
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

/** Each way in which `server`, the separator and `tool` make up `name`. A server that is known wins. */
export function splitMcpName(name: string, separator: string, servers: string[] = []): McpTool[] {
  const parts = name.split(separator);
  const all = parts.slice(1).map((_, at) => ({
    server: parts.slice(0, at + 1).join(separator),
    tool: parts.slice(at + 1).join(separator),
  }));
  const known = all.filter(({ server }) => servers.includes(server));
  return known.length > 0 ? known : all;
}

/** For the names `mcp__server__tool`, and `server_tool` with a server that the agent was given. */
export function mcpToolsNamed(
  name: string,
  kind: string,
  servers: string[],
): McpTool[] | undefined {
  if (name.startsWith('mcp__')) {
    const all = splitMcpName(name.slice(5), '__', servers);
    return all.length > 0 ? all : [{ tool: name.slice(5) }];
  }
  const given = kind === 'other' && servers.some((server) => name.startsWith(`${server}_`));
  return given ? splitMcpName(name, '_', servers) : undefined;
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
  const given = content.flatMap(({ path, oldText, newText }) =>
    path === undefined ? [] : { path, oldText: oldText || undefined, newText: newText ?? '' },
  );
  const path = asText(input.file_path ?? input.filePath ?? input.path);
  const newText = input.content ?? input.new_string ?? input.newString;
  if (given.length > 0 || kind !== 'edit' || !path || typeof newText !== 'string') return given;
  return [{ path, oldText: asText(input.old_string ?? input.oldString), newText }];
}

function outputOf({ content, rawOutput }: ToolCall): string | undefined {
  const texts = content.flatMap((part) => part.content?.text ?? part.text ?? []);
  if (texts.length > 0) return texts.join('\n');
  const shownOtherwise = content.some(({ path, content }) => path ?? content);
  return shownOtherwise || rawOutput === undefined || rawOutput === null
    ? undefined
    : (asText(rawOutput) ?? JSON.stringify(rawOutput));
}

export function readToolReport(call: ToolCall, known?: Tool, servers: string[] = []): ToolReport {
  const { toolCallId, title, kind, status, rawInput, rawOutput, locations, content } = call;
  const fields = asRecord(rawInput);
  const input = JSON.stringify(rawInput ?? {}) === '{}' ? undefined : rawInput;
  const kindNow = kind ?? known?.kind ?? 'other';
  const name = call.name ?? (!known && /^[\w.-]{1,128}$/.test(title ?? '') ? title : undefined);
  const named = [
    ...[...locations, ...content].map(({ path }) => path),
    ...Object.entries(fields).flatMap(([field, value]) => (PATH_FIELD.test(field) ? value : [])),
  ].flatMap((path) => asText(path) ?? []);
  const changes = changesIn(call, fields, kindNow);
  const blocks = content.flatMap(({ content: block }) =>
    block && block.text === undefined ? block : [],
  );
  const { exitCode = asRecord(rawOutput).exit_code } = asRecord(rawOutput);
  const output = outputOf(call);
  const proposes = kindNow === 'switch_mode' && status !== 'completed' && status !== 'failed';
  return {
    ...{ toolCallId, title, kind, status, name, input, output },
    command: commandIn(fields),
    url: asText(fields.url),
    paths: named.length > 0 ? named : undefined,
    mcp: name === undefined ? undefined : mcpToolsNamed(name, kindNow, servers),
    changes: changes.length > 0 ? changes : undefined,
    plan: proposes ? (asText(fields.plan) ?? output) : undefined,
    blocks: blocks.length > 0 ? blocks : undefined,
    exitCode: typeof exitCode === 'number' ? exitCode : undefined,
  };
}

/** A tool, with the mark that it has named more paths than are kept. */
export type MergedTool = Tool & { manyPaths?: true };

/** Paths add up, so that a later message can't hide one that an earlier message named. */
export function mergeTool(known: MergedTool | undefined, report: ToolReport): MergedTool {
  const mcp = (report.mcp ?? known?.mcp)?.slice(0, NAME_LENGTH).map(({ server, tool }) => ({
    server: server && headOf(server, NAME_LENGTH),
    tool: headOf(tool, NAME_LENGTH),
  }));
  // An MCP server says itself what kind its tools are, and what their arguments mean.
  const kind = mcp ? 'other' : headOf(report.kind ?? known?.kind ?? 'other', NAME_LENGTH);
  const paths = [...new Set([...(known?.paths ?? []), ...(report.paths ?? [])])];
  const manyPaths =
    known?.manyPaths ||
    paths.length > MAX_PATHS ||
    paths.join('').length > MAX_PATHS * 256 ||
    paths.some(({ length }) => length > MAX_PATH_LENGTH);
  const url = report.url ?? known?.url;
  const [only] = mcp?.length === 1 ? mcp : [];
  // A name that is only the kind stood in for one.
  const earlierName = known?.name === known?.kind ? undefined : known?.name;
  const onlyReads = report.command === undefined ? known?.onlyReads : report.onlyReads;
  const hasPaths =
    !mcp && paths.length > 0 && (FILE_KINDS.includes(kind) || kind === 'other' || onlyReads);
  return {
    name: only?.server
      ? `mcp__${only.server}__${only.tool}`
      : headOf(report.name ?? earlierName ?? only?.tool ?? kind, NAME_LENGTH),
    kind,
    title: report.title ? headOf(report.title, TITLE_LENGTH) : known?.title,
    // One more than is parsed, so that the rest is known to be missing.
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
