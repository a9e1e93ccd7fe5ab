// Decides whether a tool call is allowed, denied or needs a person, by one policy's rules and mode.
import type { PermissionRules } from '../../protocol/agent-methods.js';
import type { ApprovalMode } from '../../protocol/agent.js';
import { parseRule, type PermissionRule } from '../../protocol/permission-rule.js';
import { isWithin, realPath } from '../../system/paths.js';
import { mcpToolsNamed, splitMcpName, type McpTool, type Tool } from '../acp/tool-report.js';
import { isEditable, isReadable, resolvePath } from './paths.js';
import { pathsRead } from './reading-commands.js';
import { parseShellLine, type ShellLine } from './shell-line.js';
import { allowsLine, touchesLine } from './shell-rule.js';

export interface Policy {
  mode: ApprovalMode;
  planMode: boolean;
  rules: PermissionRules;
}

/** The tool call that a decision is about, as far as the agent has described it. */
export interface Subject extends Tool {
  /** One of Holdfast's own tools, whose kind can be trusted. */
  own?: boolean;
  /** A read that the agent's own settings require approval for, so the mode must not allow it. */
  guarded?: boolean;
}

/** A call to one of Holdfast's own tools, as the policy and a person's grant see it. */
export interface PermissionRequest {
  /** Identifies the action: equal for a tool's input and the resulting call, if they do the same thing. */
  key: string;
  subject: Subject;
}

/** `undefined` means that a person must decide. */
export type Decision = { optionId: 'allow' | 'deny'; by: 'rule' | 'mode' } | undefined;

type Match = 'yes' | 'maybe' | 'no';

/** Tool names that work in a rule for every agent, and the ACP kinds that they match. */
const KINDS_BY_RULE_NAME: Record<string, string[]> = {
  bash: ['execute'],
  read: ['read', 'search'],
  edit: ['edit', 'delete', 'move'],
  write: ['edit', 'delete', 'move'],
  webfetch: ['fetch'],
};

function mcpToolsOf({ mcp, name, kind }: Subject): McpTool[] | undefined {
  return mcp ?? mcpToolsNamed(name, kind, []);
}

/** An MCP server declares its tools' kinds itself, so they are not trusted. */
function kindOf(subject: Subject): string {
  return mcpToolsOf(subject) && !subject.own ? 'other' : subject.kind;
}

function isOfKind(name: string, subject: Subject): boolean {
  const wanted = name.toLowerCase();
  if (wanted === 'read' && kindOf(subject) === 'execute')
    return subject.onlyReads === true && !subject.unclear;
  return (
    Object.hasOwn(KINDS_BY_RULE_NAME, wanted) &&
    KINDS_BY_RULE_NAME[wanted]?.includes(kindOf(subject)) === true
  );
}

/** Agents differ in which characters of a server or tool name they preserve. */
function normalizeMcpName(name: string): string {
  return name.toLowerCase().replace(/[^a-z\d*]/g, '_');
}

/**
 * A `deny` or `ask` rule (`restricts`) matches any reading of an
 * ambiguous name; an `allow` rule needs all.
 */
function matchMcpTool(rule: string, subject: Subject, restricts: boolean): Match {
  const pattern = normalizeMcpName(
    rule.split('__').length === 2 && !rule.endsWith('*') ? `${rule}__*` : rule,
  );
  const matchesName = (name: string): boolean =>
    pattern.endsWith('*')
      ? normalizeMcpName(name).startsWith(pattern.slice(0, -1))
      : normalizeMcpName(name) === pattern;
  // A tool of unknown kind may belong to a server that only the agent's own settings define.
  const guesses = restricts && subject.kind === 'other' ? splitMcpName(subject.name, '_') : [];
  const matches = (mcpToolsOf(subject) ?? guesses).map(({ server, tool }): Match => {
    if (server !== undefined) return matchesName(`mcp__${server}__${tool}`) ? 'yes' : 'no';
    return pattern.endsWith('*') || pattern.endsWith(`__${normalizeMcpName(tool)}`)
      ? 'maybe'
      : 'no';
  });
  if (!restricts)
    return matches.length > 0 && matches.every((each) => each === 'yes') ? 'yes' : 'no';
  return (['yes', 'maybe'] as const).find((each) => matches.includes(each)) ?? 'no';
}

function matchToolName(rule: string, subject: Subject, restricts: boolean): Match {
  if (/^mcp__/i.test(rule)) return matchMcpTool(rule, subject, restricts);
  // An MCP server can name its tool `Read`, so an `allow` rule never matches an MCP tool by bare name.
  const named = rule.toLowerCase() === subject.name.toLowerCase() && (restricts || !subject.mcp);
  return named || isOfKind(rule, subject) ? 'yes' : 'no';
}

export function hostOf(url: string | undefined): string | undefined {
  return url && URL.canParse(url) ? new URL(url).hostname.replace(/\.$/, '') : undefined;
}

function matchRules(rules: PermissionRule[], subject: Subject, restricts: boolean): Match {
  const named = rules.map((rule) =>
    rule.kind === 'tool' ? matchToolName(rule.name, subject, restricts) : 'no',
  );
  if (named.includes('yes')) return 'yes';
  if (named.includes('maybe')) return 'maybe';
  if (kindOf(subject) === 'execute') {
    const patterns = rules.flatMap((rule) => (rule.kind === 'shell' ? rule.pattern : []));
    const unknownLine: ShellLine = { commands: [], opaque: true, hasEffects: false };
    const parsedLine =
      subject.command === undefined ? unknownLine : parseShellLine(subject.command);
    const line = subject.unclear ? { ...parsedLine, opaque: true } : parsedLine;
    if (restricts) return touchesLine(patterns, line);
    return allowsLine(patterns, line) ? 'yes' : 'no';
  }
  const hosts = rules.flatMap((rule) => (rule.kind === 'domain' ? rule.host : []));
  if (kindOf(subject) !== 'fetch' || hosts.length === 0) return 'no';
  const host = hostOf(subject.url);
  if (!host) return 'maybe';
  return hosts.some((each) =>
    each.startsWith('*.') ? host.endsWith(each.slice(1)) : host === each,
  )
    ? 'yes'
    : 'no';
}

/**
 * Matches `deny` or `ask` rules. A call of unknown kind is tried as each kind that it
 * could be, and a read-only command such as `cat` also as a read.
 */
function matchRestrictions(rules: PermissionRule[], subject: Subject): Match {
  const { kind, formerKind, command, url } = subject;
  const unclear = kind === 'other';
  const kinds = [
    kind,
    unclear && formerKind,
    unclear && command && 'execute',
    unclear && url && 'fetch',
  ];
  const onlyReads = command !== undefined && pathsRead(command, '/') !== undefined;
  const all = kinds.map(
    (each) => each && matchRules(rules, { ...subject, kind: each, onlyReads }, true),
  );
  return (['yes', 'maybe'] as const).find((each) => all.includes(each)) ?? 'no';
}

function allPaths({ paths = [] }: Subject, test: (path: string) => boolean): boolean {
  return paths.length > 0 && paths.every(test);
}

function allowsPaths(rules: PermissionRule[], subject: Subject, directory: string): boolean {
  const covers = (rule: PermissionRule, path: string): boolean => {
    if (rule.kind !== 'path' || !isOfKind(rule.name, subject)) return false;
    if (rule.path === './**')
      return (rule.name === 'Edit' ? isEditable : isReadable)(path, directory);
    const resolved = resolvePath(path, directory);
    if (!rule.path.endsWith('/**')) return resolved === realPath(rule.path);
    return resolved !== undefined && isWithin(resolved, realPath(rule.path.slice(0, -2)));
  };
  return allPaths(subject, (path) => rules.some((rule) => covers(rule, path)));
}

/**
 * Returns `undefined` if a person must decide. `directory` is the
 * session's, and `skills` holds its skills.
 */
export function decide(
  { mode, planMode, rules }: Policy,
  subject: Subject,
  directory: string,
  skills?: string,
): Decision {
  const [deny = [], ask = [], allow = []] = [rules.deny, rules.ask, rules.allow].map((texts) =>
    texts.flatMap((text): PermissionRule | [] => parseRule(text) ?? []),
  );
  const kind = kindOf(subject);
  const denied = matchRestrictions(deny, subject);
  if (denied === 'yes') return { optionId: 'deny', by: 'rule' };
  if (subject.forPerson || kind === 'switch_mode') return undefined;
  const reads = isOfKind('read', subject);
  const asked = matchRestrictions(ask, subject);
  if (planMode && !reads && kind !== 'think' && kind !== 'fetch' && asked !== 'yes')
    return { optionId: 'deny', by: 'mode' };
  if (denied === 'maybe' || asked !== 'no') return undefined;
  if (matchRules(allow, subject, false) === 'yes' || allowsPaths(allow, subject, directory))
    return { optionId: 'allow', by: 'rule' };
  const allowed =
    mode === 'yolo' ||
    kind === 'think' ||
    (reads &&
      allPaths(subject, (path) =>
        (subject.guarded ? [] : [directory])
          .concat(skills ?? [])
          .some((root) => isReadable(path, directory, root)),
      )) ||
    (mode === 'auto-edit' &&
      isOfKind('edit', subject) &&
      allPaths(subject, (path) => isEditable(path, directory)));
  return allowed ? { optionId: 'allow', by: 'mode' } : undefined;
}
