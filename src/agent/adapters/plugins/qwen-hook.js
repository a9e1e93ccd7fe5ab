// Qwen Code runs this before a tool that it might otherwise run unasked: a sub-agent's, since those
// approve their own tools in spite of `ask` rules, and one in plan mode, which an allow list overrides.
// Its arguments are the session's directory, and the rules by which Qwen Code was told to ask.
import { readFileSync, realpathSync } from 'node:fs';
import { resolve } from 'node:path';

const [directory, ...askFor] = process.argv.slice(2);
const { permission_mode: mode, tool_name: tool, tool_input: input } = JSON.parse(readFileSync(0));

const READS = /^(?:read_file|zoom_image|grep_search|glob|list_directory)$/;
const CHANGES = /^(?:edit|write_file|notebook_edit|save_memory|enter_worktree|mcp__.*)$/;
const BOOKKEEPING = /^(?:todo_write|tool_search)$/;

/** In auto-edit, these still go by the rules. */
const COMMANDS_AND_MCP = /^(?:run_shell_command|monitor|mcp__.*)$/;

function staysInside({ file_path: file, path = file ?? '.', pattern = '' }) {
  if (/^~|\\/.test(path) || (tool === 'glob' && /\.\.|(?:^|[{,])[/~]/.test(pattern))) return false;
  try {
    return `${realpathSync(resolve(directory, path))}/`.startsWith(`${realpathSync(directory)}/`);
  } catch {
    // It is not there, so nothing is known of where it leads.
    return false;
  }
}

/** A sub-agent in the background is refused whatever needs asking, so what is harmless is left alone. */
function needsAsking() {
  if (askFor.includes(tool)) return mode === 'yolo' || !COMMANDS_AND_MCP.test(tool);
  if (READS.test(tool)) return askFor.includes('Read') || !staysInside(input);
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
