// A hook that Qwen Code runs before a tool that it might otherwise run without asking. That happens
// in sub-agents, which approve their own tools despite `ask` rules, and in plan mode, which an
// allow list overrides. The arguments are the session's directory, and the `ask` rules that Qwen
// Code was given.
import { readFileSync, realpathSync } from 'node:fs';
import { resolve } from 'node:path';

const [directory, ...askRules] = process.argv.slice(2);
const { permission_mode: mode, tool_name: tool, tool_input: input } = JSON.parse(readFileSync(0));

const READS = /^(?:read_file|zoom_image|grep_search|glob|list_directory)$/;
const CHANGES = /^(?:edit|write_file|notebook_edit|save_memory|enter_worktree|mcp__.*)$/;
const BOOKKEEPING = /^(?:todo_write|tool_search)$/;

/** In auto-edit mode, the rules still apply to these tools. */
const COMMANDS_AND_MCP = /^(?:run_shell_command|monitor|mcp__.*)$/;

function staysInside({ file_path: file, path = file ?? '.', pattern = '' }) {
  if (/^~|\\/.test(path) || (tool === 'glob' && /\.\.|(?:^|[{,])[/~]/.test(pattern))) return false;
  try {
    return `${realpathSync(resolve(directory, path))}/`.startsWith(`${realpathSync(directory)}/`);
  } catch {
    // The path does not exist, so where it leads is unknown.
    return false;
  }
}

/**
 * A background sub-agent is denied anything that needs approval, so harmless tools are let through.
 */
function needsAsking() {
  if (askRules.includes(tool)) return mode === 'yolo' || !COMMANDS_AND_MCP.test(tool);
  if (READS.test(tool)) return askRules.includes('Read') || !staysInside(input);
  return !BOOKKEEPING.test(tool) && (mode === 'yolo' || !COMMANDS_AND_MCP.test(tool));
}

function decide(permissionDecision, permissionDecisionReason) {
  const output = { hookEventName: 'PreToolUse', permissionDecision, permissionDecisionReason };
  console.log(JSON.stringify({ hookSpecificOutput: output }));
}

if (mode === 'plan' && CHANGES.test(tool))
  decide('deny', 'Plan mode is on, and this tool could change something.');
if (/^(?:auto.edit|yolo)$/.test(mode) && needsAsking())
  decide(
    'ask',
    "This needs the user's approval, which only a sub-agent in the foreground can get.",
  );
