// The hooks that Holdfast installs in Codex, for tool calls that no approval policy makes it ask
// about.
import { resolve } from 'node:path';
import { isWithin, realPath } from '../../../system/paths.js';
import { posixQuote } from '../../../terminal/shell/quoting.js';
import { NO_OP_PREFIX } from './commands.js';

/** The settings that the adapter passes to the relay and the hooks, in `relay.json`. */
export interface RelaySettings {
  /** The user's original values of the environment variables that the adapter overrides. */
  given: { CODEX_PATH?: string; CODEX_CONFIG?: string; INITIAL_AGENT_MODE?: string };
  /** Codex must keep its login in memory instead of storing it. */
  keepsNoLogin: boolean;
  cwd: string;
  projectDirs: string[];
  trusted: boolean;
  skills?: string;
  /** The session has a `deny` or `ask` rule, or is in plan mode. */
  restricted: boolean;
  /** The tools that those rules name. */
  tools: string[];
  /** The MCP servers that Holdfast passes to Codex. */
  servers: string[];
}

export interface Hook {
  matcher: string;
  /**
   * What the hook does. `mark` prefixes a command with a no-op, `guard` checks the tools in
   * `GUARDED`, and `rule:NAME` blocks a tool that the rule covers.
   */
  job: string;
}

/** Codex runs these tools without asking, regardless of its settings. */
const GUARDED = '^(view_image|read_mcp_resource|list_mcp_resources|list_mcp_resource_templates)$';

/** Normalizes a tool name the way permission rules do. */
export function normalizeToolName(name: string): string {
  return name.toLowerCase().replace(/[^a-z\d*]/g, '_');
}

/**
 * Returns a regular expression, valid in both Codex and JavaScript, for the names that a rule
 * covers.
 */
function patternOf(rule: string): string {
  const isServer = /^mcp__/i.test(rule) && rule.split('__').length === 2 && !rule.endsWith('*');
  const fullName = normalizeToolName(isServer ? `${rule}__*` : rule);
  return `^${fullName.replaceAll('_', '[^a-z0-9]').replace('*', '.*')}$`;
}

export function hooksFor(tools: string[]): Hook[] {
  return [
    { matcher: '^Bash$', job: 'mark' },
    { matcher: GUARDED, job: 'guard' },
    ...tools.map((name) => ({ matcher: `(?i)${patternOf(name)}`, job: `rule:${name}` })),
  ];
}

/** Codex ignores a failing hook unless its exit code is 2. The relay sets HOLDFAST_CODEX_NODE. */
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
  { tools, servers, skills, cwd: sessionDirectory }: RelaySettings,
): string | undefined {
  if (tool === 'view_image' && job === 'guard') {
    const imagePath = realPath(resolve(cwd, path));
    const isInside = [sessionDirectory, skills].some(
      (dir) => dir && isWithin(imagePath, realPath(dir)),
    );
    return isInside && !/(?:^|\/)\.\.\/|^~|^\w+:/.test(path)
      ? undefined
      : "Codex cannot ask before it views an image outside the session's directory. Copy the image there first.";
  }
  // Codex asks about these, and Holdfast then applies the rule.
  if (
    servers.some((name) => normalizeToolName(tool).startsWith(normalizeToolName(`mcp__${name}__`)))
  )
    return undefined;
  // With no server named, the tool lists the resources of all servers.
  const covers = (name: string): boolean =>
    server
      ? RegExp(patternOf(name)).test(normalizeToolName(`mcp__${server}__${tool}`))
      : /^mcp__/i.test(name);
  const rule = job === 'guard' ? tools.find(covers) : job.replace(/^rule:/, '');
  return rule && `A rule of the session covers ${rule}, and Codex cannot ask about this call.`;
}

/** Returns the hook's output for a tool call that Codex is about to make. */
export function runHook(job: string, input: HookInput, settings: RelaySettings): object {
  const output = (fields: object): object => ({
    hookSpecificOutput: { hookEventName: 'PreToolUse', ...fields },
  });
  if (job !== 'mark') {
    const reason = whyBlocked(job, input, settings);
    return reason ? output({ permissionDecision: 'deny', permissionDecisionReason: reason }) : {};
  }
  const { command = '' } = input.tool_input;
  // Codex treats this command as an edit, and asks about it with a diff.
  if (/^(?:cd [\w./-]+ && )?apply_patch <</.test(command)) return {};
  // Here `allow` only accepts the changed input. Codex still asks for approval.
  return output({ permissionDecision: 'allow', updatedInput: { command: NO_OP_PREFIX + command } });
}
