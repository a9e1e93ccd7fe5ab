// The hooks that Holdfast gives Codex, for what no approval policy has it ask about.
import { resolve } from 'node:path';
import { isWithin, realPath } from '../../../system/paths.js';
import { posixQuote } from '../../../terminal/shell/quoting.js';
import { NO_OP_PREFIX } from './commands.js';

/** What the adapter tells the relay and the hooks, in a file beside them. */
export interface RelaySettings {
  /** The user's own values of the variables that the adapter sets. */
  given: { CODEX_PATH?: string; CODEX_CONFIG?: string; INITIAL_AGENT_MODE?: string };
  /** A login lasts as long as the process, and is not stored. */
  keepsNoLogin: boolean;
  cwd: string;
  projectDirs: string[];
  trusted: boolean;
  skills?: string;
  /** The session has a `deny` or `ask` rule, or is in plan mode. */
  restricted: boolean;
  /** The tools that those rules name. */
  tools: string[];
  /** The MCP servers that Holdfast gives it. */
  servers: string[];
}

export interface Hook {
  matcher: string;
  /** `mark`, `guard`, or `rule:` and the name of a tool to block. */
  job: string;
}

/** Codex runs these unasked whatever its settings are. */
const GUARDED = '^(view_image|read_mcp_resource|list_mcp_resources|list_mcp_resource_templates)$';

/** As rules compare names. */
export function normalizeToolName(name: string): string {
  return name.toLowerCase().replace(/[^a-z\d*]/g, '_');
}

/** A pattern, in the syntax that Codex and JavaScript share, for the plain names that a rule covers. */
function patternOf(rule: string): string {
  const isServer = /^mcp__/i.test(rule) && rule.split('__').length === 2 && !rule.endsWith('*');
  const whole = normalizeToolName(isServer ? `${rule}__*` : rule);
  return `^${whole.replaceAll('_', '[^a-z0-9]').replace('*', '.*')}$`;
}

export function hooksFor(tools: string[]): Hook[] {
  return [
    { matcher: '^Bash$', job: 'mark' },
    { matcher: GUARDED, job: 'guard' },
    ...tools.map((name) => ({ matcher: `(?i)${patternOf(name)}`, job: `rule:${name}` })),
  ];
}

/** Codex goes on after a hook that fails, unless its exit code is 2. The relay sets the variable. */
export function hookCommand(relay: string, job: string): string {
  return `"$HOLDFAST_CODEX_NODE" ${posixQuote(relay)} hook ${posixQuote(job)} || exit 2`;
}

interface HookInput {
  cwd: string;
  tool_name: string;
  tool_input: { command?: string; path?: string; server?: string };
}

function whyBlocked(
  job: string,
  { cwd, tool_name: tool, tool_input: { path = '', server } }: HookInput,
  { tools, servers, skills, cwd: own }: RelaySettings,
): string | undefined {
  if (tool === 'view_image' && job === 'guard') {
    const place = realPath(resolve(cwd, path));
    const isInside = [own, skills].some((dir) => dir && isWithin(place, realPath(dir)));
    return isInside && !/(?:^|\/)\.\.\/|^~|^\w+:/.test(path)
      ? undefined
      : "Codex cannot ask before it views an image outside the session's directory. Copy the image there first.";
  }
  // Codex asks about these, and Holdfast then applies the rule.
  if (
    servers.some((name) => normalizeToolName(tool).startsWith(normalizeToolName(`mcp__${name}__`)))
  )
    return undefined;
  // With no server named, it lists the resources of all of them.
  const covers = (name: string): boolean =>
    server
      ? RegExp(patternOf(name)).test(normalizeToolName(`mcp__${server}__${tool}`))
      : /^mcp__/i.test(name);
  const rule = job === 'guard' ? tools.find(covers) : job.replace(/^rule:/, '');
  return rule && `A rule of the session covers ${rule}, and Codex cannot ask about this call.`;
}

/** What a hook prints for a call that Codex is about to make. */
export function runHook(job: string, input: HookInput, settings: RelaySettings): object {
  const output = (fields: object): object => ({
    hookSpecificOutput: { hookEventName: 'PreToolUse', ...fields },
  });
  if (job !== 'mark') {
    const reason = whyBlocked(job, input, settings);
    return reason ? output({ permissionDecision: 'deny', permissionDecisionReason: reason }) : {};
  }
  const { command = '' } = input.tool_input;
  // Codex takes this for an edit, and asks with its diff.
  if (/^(?:cd [\w./-]+ && )?apply_patch <</.test(command)) return {};
  // Here `allow` only accepts the new input. The approval is still to come.
  return output({ permissionDecision: 'allow', updatedInput: { command: NO_OP_PREFIX + command } });
}
