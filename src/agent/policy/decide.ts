// Decides on a tool that the agent asks about, by the session's rules and mode.
import { isAbsolute, relative } from 'node:path';
import type { PermissionRules } from '../../protocol/agent-methods.js';
import type { ApprovalMode } from '../../protocol/agent.js';
import { parseRule, type PermissionRule } from '../../protocol/permission-rule.js';
import { isWithin, realPath } from '../../system/paths.js';
import { parseShellLine, type ShellLine } from './shell-line.js';
import { allowsLine, touchesLine } from './shell-rule.js';

export interface Policy {
  mode: ApprovalMode;
  planMode: boolean;
  rules: PermissionRules;
}

/** What a tool would do, as far as the agent has said. */
export interface Subject {
  name: string;
  /** ACP's kind of tool. */
  kind: string;
  command?: string;
  url?: string;
  /** Absent unless all of them are known. */
  paths?: string[];
  /** It is a question, or leaves plan mode. */
  forPerson?: boolean;
  /** It is one of Holdfast's own tools, whose kind can be believed. */
  own?: boolean;
  /** More may run than `command` shows. */
  unclear?: boolean;
}

export type Decision = { optionId: 'allow' | 'deny'; by: 'rule' | 'mode' } | undefined;

/** Names that a rule can use whatever the agent calls its tools. */
const KINDS_NAMED: Record<string, string[]> = {
  bash: ['execute'],
  read: ['read', 'search'],
  edit: ['edit', 'delete', 'move'],
  write: ['edit', 'delete', 'move'],
  webfetch: ['fetch'],
};

const HARMLESS_KINDS = ['read', 'search', 'think'];

/** An edit there could have a command run, or change what the agent asks about. */
const GUARDED_NAME =
  /^(?:\.git|\.qwen|\.opencode|\.claude|\.gemini|\.codex|\.mcp\.json|\.env|opencode\.jsonc?)$/i;

/** An agent that asks before reading one of these has a reason to. */
const SECRETS_FILE = /\.env(?:\.[^/]*)?$/i;

/** An MCP server says itself what kind its tools are. */
function kindOf({ name, kind, own }: Subject): string {
  return name.startsWith('mcp__') && !own ? 'other' : kind;
}

function names(rule: string, subject: Subject): boolean {
  const [wanted, name] = [rule.toLowerCase(), subject.name.toLowerCase()];
  if (!wanted.startsWith('mcp__')) {
    return (
      wanted === name ||
      (Object.hasOwn(KINDS_NAMED, wanted) &&
        KINDS_NAMED[wanted]?.includes(kindOf(subject)) === true)
    );
  }
  const whole = wanted.split('__').length === 2 && !wanted.endsWith('*') ? `${wanted}__*` : wanted;
  // OpenCode calls the same tool `server_tool`.
  const forms = kindOf(subject) === 'other' ? [whole, whole.slice(5).replace('__', '_')] : [whole];
  return forms.some(
    (form) =>
      form !== '*' && (form.endsWith('*') ? name.startsWith(form.slice(0, -1)) : name === form),
  );
}

function hostOf(url: string | undefined): string | undefined {
  return url && URL.canParse(url) ? new URL(url).hostname.replace(/\.$/, '') : undefined;
}

function fits(
  texts: string[],
  subject: Subject,
  judgeLine: (patterns: string[], line: ShellLine) => 'yes' | 'maybe' | 'no',
): 'yes' | 'maybe' | 'no' {
  const rules = texts.flatMap((text): PermissionRule | [] => parseRule(text) ?? []);
  if (rules.some((rule) => rule.kind === 'tool' && names(rule.name, subject))) return 'yes';
  if (kindOf(subject) === 'execute') {
    const patterns = rules.flatMap((rule) => (rule.kind === 'shell' ? rule.pattern : []));
    const unseen = { commands: [], opaque: true, hasEffects: false };
    const line = subject.command === undefined ? unseen : parseShellLine(subject.command);
    return judgeLine(patterns, subject.unclear ? { ...line, opaque: true } : line);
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

function editsInside(folder: string, subject: Subject): boolean {
  const root = realPath(folder);
  const isInside = (path: string): boolean => {
    // An agent may take `..` by the text or by the links, and `~` for the home folder.
    if (/(?:^|\/)\.\.(?:\/|$)|^~/.test(path)) return false;
    const real = realPath(isAbsolute(path) ? path : `${root}/${path}`);
    return (
      isWithin(real, root) &&
      !relative(root, real)
        .split('/')
        .some((name) => GUARDED_NAME.test(name))
    );
  };
  const { paths = [] } = subject;
  return names('edit', subject) && paths.length > 0 && paths.every(isInside);
}

/** Gives nothing if a person must be asked. `folder` is the session's. */
export function decide(
  { mode, planMode, rules }: Policy,
  subject: Subject,
  folder: string,
): Decision {
  const denied = fits(rules.deny, subject, touchesLine);
  if (denied === 'yes') return { optionId: 'deny', by: 'rule' };
  if (subject.forPerson) return undefined;
  const harmless = HARMLESS_KINDS.includes(kindOf(subject));
  const asked = fits(rules.ask, subject, touchesLine);
  if (planMode && !harmless && kindOf(subject) !== 'fetch' && asked !== 'yes')
    return { optionId: 'deny', by: 'mode' };
  if (denied === 'maybe' || asked !== 'no') return undefined;
  if (
    fits(rules.allow, subject, (patterns, line) => (allowsLine(patterns, line) ? 'yes' : 'no')) ===
    'yes'
  )
    return { optionId: 'allow', by: 'rule' };
  const allowed =
    mode === 'yolo' ||
    (harmless && !subject.paths?.some((path) => SECRETS_FILE.test(path))) ||
    (mode === 'auto-edit' && editsInside(folder, subject));
  return allowed ? { optionId: 'allow', by: 'mode' } : undefined;
}
