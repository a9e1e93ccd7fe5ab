// Decides on a tool that the agent asks about, by the session's rules and mode.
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

/** What a tool would do, as far as the agent has said. */
export interface Subject extends Tool {
  /** It is one of Holdfast's own tools, whose kind can be believed. */
  own?: boolean;
  /** It is a read that the agent's own settings want a person asked about. */
  guarded?: boolean;
}

export type Decision = { optionId: 'allow' | 'deny'; by: 'rule' | 'mode' } | undefined;

type Match = 'yes' | 'maybe' | 'no';

/** Names that a rule can use whatever the agent calls its tools. */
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

/** An MCP server says itself what kind its tools are. */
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

/** Agents differ in which characters of a server's or a tool's name they keep. */
function normalizeName(name: string): string {
  return name.toLowerCase().replace(/[^a-z\d*]/g, '_');
}

/** With `restricts`, any reading of the tool's name counts. Otherwise all must. */
function matchMcpTool(rule: string, subject: Subject, restricts: boolean): Match {
  const whole = normalizeName(
    rule.split('__').length === 2 && !rule.endsWith('*') ? `${rule}__*` : rule,
  );
  const fitsName = (name: string): boolean =>
    whole.endsWith('*')
      ? normalizeName(name).startsWith(whole.slice(0, -1))
      : normalizeName(name) === whole;
  // A tool of no known kind may be one of a server that only the agent's own settings name.
  const guesses = restricts && subject.kind === 'other' ? splitMcpName(subject.name, '_') : [];
  const readings = (mcpToolsOf(subject) ?? guesses).map(({ server, tool }): Match => {
    if (server !== undefined) return fitsName(`mcp__${server}__${tool}`) ? 'yes' : 'no';
    return whole.endsWith('*') || whole.endsWith(`__${normalizeName(tool)}`) ? 'maybe' : 'no';
  });
  if (!restricts)
    return readings.length > 0 && readings.every((each) => each === 'yes') ? 'yes' : 'no';
  return (['yes', 'maybe'] as const).find((each) => readings.includes(each)) ?? 'no';
}

function matchToolName(rule: string, subject: Subject, restricts: boolean): Match {
  if (/^mcp__/i.test(rule)) return matchMcpTool(rule, subject, restricts);
  // A server can call its tool `Read`.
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
    const unseen: ShellLine = { commands: [], opaque: true, hasEffects: false };
    const seen = subject.command === undefined ? unseen : parseShellLine(subject.command);
    const line = subject.unclear ? { ...seen, opaque: true } : seen;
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

/** A call of no clear kind is judged as each kind that it may be, and a plain `cat` also as a read. */
function restricts(rules: PermissionRule[], subject: Subject): Match {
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

function allPaths({ paths = [] }: Subject, holds: (path: string) => boolean): boolean {
  return paths.length > 0 && paths.every(holds);
}

function allowsPaths(rules: PermissionRule[], subject: Subject, directory: string): boolean {
  const covers = (rule: PermissionRule, path: string): boolean => {
    if (rule.kind !== 'path' || !isOfKind(rule.name, subject)) return false;
    if (rule.path === './**')
      return (rule.name === 'Edit' ? isEditable : isReadable)(path, directory);
    const place = resolvePath(path, directory);
    if (!rule.path.endsWith('/**')) return place === realPath(rule.path);
    return place !== undefined && isWithin(place, realPath(rule.path.slice(0, -2)));
  };
  return allPaths(subject, (path) => rules.some((rule) => covers(rule, path)));
}

/** Returns nothing if a person must be asked. `directory` is the session's, and `skills` where its skills are. */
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
  const denied = restricts(deny, subject);
  if (denied === 'yes') return { optionId: 'deny', by: 'rule' };
  if (subject.forPerson || kind === 'switch_mode') return undefined;
  const reads = isOfKind('read', subject);
  const asked = restricts(ask, subject);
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
