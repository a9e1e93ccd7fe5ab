// The values of an error's `details.cause`. A code says what kind of failure it is, and a cause says
// which one, so that a client can word it for a person without reading the message.

export const ERROR_CAUSES = {
  required: '`param` is absent or empty.',
  too_long: '`param` has more than `limit` characters.',
  too_many: '`param` has more than `limit` items.',
  too_large: '`param` is a number above `limit`.',
  too_small: '`param` is a number below `limit`.',
  too_many_bytes: '`param`, or else the whole request, is over `limit` bytes.',
  nul_byte: '`param` contains a NUL byte.',
  invalid_value: '`param` is unknown, or has the wrong type or format.',
  argument_too_large: 'An argument or environment variable is over `limit` bytes.',
  prompt_too_large: 'The prompt and its files are over `limit` bytes in total.',
  file_too_large: 'An upload, or a part of a prompt, is over `limit` bytes.',
  line_too_long: 'The terminal is in line mode, and a line is over `limit` bytes.',
  invalid_pattern: 'The regular expression has the `problem`.',
  no_such_path: '`path` does not exist.',
  not_a_directory: '`path` is not a directory.',
  access_denied: 'The operating system denies access to `path`.',
  outside_roots: 'The directory is not within any of the `roots` that the operator allows.',
  file_exists: '`path` already exists.',
  not_text: '`path` is not UTF-8 text.',
  not_a_repository: '`path` is not in a git repository.',
  workspace_damaged: "Holdfast's record of the workspace can't be read.",
  worktree_busy: "The worktree's agent is in a turn, or git is shipping its work.",
  no_such_object: 'The call refers to a `kind` of object, such as `monitor`, that does not exist.',
  limit_reached: 'There are already `limit` objects of the `kind`, such as `session`.',
  draining: 'The `nodes` that could have done the work are draining.',
  role: "The token's `role` does not allow the call.",
  link: 'The token is a link to one session, and the call reaches beyond that session.',
  session_state:
    "The session's `state` is its lifecycle, or `damaged`, `quarantined`, `archived`, `closing`, `input_closed` or `node_forgotten`.",
  needs_pty: 'The session uses pipes, and the call needs a terminal.',
  needs_pipes: 'The session uses a terminal, and the call needs pipes.',
  agent_blocked: 'The agent in the terminal shows a dialog, and the input is a prompt.',
  no_plan_mode: 'The agent has no plan mode.',
  agent_stuck: "Some of the agent's previous processes could not be killed.",
  extensions_failed: "The agent's extensions could not be applied.",
  restart_needed:
    'The agent, or a child agent, must restart to enforce a policy, and is in a turn.',
  child_policy: "A child agent can't enforce the policy, because of the `problem`.",
} as const;

export type ErrorCause = keyof typeof ERROR_CAUSES;

/** Builds an error's `details`. */
export function because(
  cause: ErrorCause,
  more?: Record<string, unknown>,
): Record<string, unknown> {
  return { cause, ...more };
}
