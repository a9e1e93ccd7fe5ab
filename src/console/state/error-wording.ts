// Words the services' errors for a person, from their codes and details, and names the fields at fault.
import type { ErrorCause, ErrorCode } from 'holdfast/browser';
import { formatBytes, pluralize } from '../components/format.js';

/**
 * The message, and the `name` of each field that could fix the problem. The message belongs beside
 * the first of those fields that the form has.
 */
export type Wording = [message: string, ...fields: string[]];

/** The details that the protocol reference documents. Each cause has only some of them. */
interface Details {
  cause: string;
  param: string;
  limit: number;
  path: string;
  roots: string[];
  nodes: string[];
  kind: string;
  state: string;
  role: string;
  problem: string;
  optionId?: string;
  turnId?: string;
  lease?: { caller: { id: string } };
}

/** What a directory means depends on the workspace and the node. */
const DIRECTORY = ['directory', 'path', 'workspace', 'node'];

/** How the page refers to each param that a person fills in. A `*` stands for any index. */
const PARAMS = new Map<string, Wording>(
  Object.entries({
    title: ['The title', 'title'],
    titleQuery: ['The search', 'search'],
    query: ['The search', 'search'],
    pattern: ['The search', 'search', 'pattern'],
    command: ['The command', 'command'],
    cwd: ['The directory', 'directory'],
    cwdRelative: ['The directory', 'directory'],
    directory: ['The directory', 'directory'],
    path: ["The file's path", 'path'],
    text: ['The text', 'text'],
    paste: ['The pasted text', 'text'],
    data: ['The input', 'text'],
    input: ['The attachments'],
    'input.*.name': ["An attachment's name"],
    'input.*.mime_type': ["An attachment's type"],
    answers: ['An answer'],
    message: ['The message', 'message'],
    agentId: ['The agent', 'agent'],
    modelId: ['The model', 'model'],
    methodId: ['The login method', 'method'],
    workspaceId: ['The workspace', 'workspace'],
    node: ['The node', 'node'],
    ttlMs: ["The link's lifetime", 'ttl'],
    rows: ["The terminal's height"],
    cols: ["The terminal's width"],
  }),
);

function aboutParam(param = '', predicate: string): Wording {
  const [subject, ...fields] = PARAMS.get(param.replace(/\.\d+/g, '.*')) ??
    PARAMS.get(param.split('.')[0] ?? '') ?? ['What you entered'];
  return [`${subject} ${predicate}.`, ...fields];
}

function quoted(path: string): string {
  const shown = path.replace(/^\.\//, '');
  return `“${shown.length > 200 ? `${shown.slice(0, 200)}…` : shown}”`;
}

/** For example "The nodes a and b are". */
function nodesAre(nodes: string[]): string {
  const list = new Intl.ListFormat('en').format(nodes);
  return nodes.length > 1 ? `The nodes ${list} are` : `The node ${list} is`;
}

const SESSION_STATES: Record<string, string> = {
  created: 'is still starting',
  running: 'is still running',
  exited: 'has ended',
  lost: 'was lost',
  closed: 'is closed',
  closing: 'is being closed',
  archived: 'is archived',
  input_closed: 'no longer reads input',
  damaged: "was lost, and its files can't be read",
  quarantined: 'is quarantined until its supervisor restarts',
  node_forgotten: 'was on a node that has been forgotten',
};

const MISSING_OBJECTS: Record<string, Wording> = {
  node: ['That node is no longer part of the fleet.', 'node'],
  agent: ['That agent is not installed on the node.', 'agent', 'node', 'workspace'],
  workspace: ['That workspace has been removed.', 'workspace'],
  'login method': ['The agent no longer offers that login method.', 'method'],
  action: ['The agent is no longer waiting for that answer.'],
  'follow-up': ['That follow-up is no longer queued. It may have run already.'],
  checkpoint: ['That checkpoint is not kept: it failed, or newer ones have replaced it.'],
  item: ['That content is no longer stored.'],
  blob: ['The file did not reach the node. Try again.'],
};

const BY_CAUSE: Record<ErrorCause, (details: Details) => Wording> = {
  required: ({ param }) => aboutParam(param, "can't be empty"),
  too_long: ({ param, limit }) =>
    aboutParam(param, `can have at most ${pluralize(limit, 'character')}`),
  too_many: ({ param, limit }) => aboutParam(param, `can number at most ${limit}`),
  too_large: ({ param, limit }) =>
    aboutParam(param, `can be at most ${limit.toLocaleString('en')}`),
  too_small: ({ param, limit }) => aboutParam(param, `must be at least ${limit}`),
  too_many_bytes: ({ param, limit }) => aboutParam(param, `can be at most ${formatBytes(limit)}`),
  nul_byte: ({ param }) => aboutParam(param, "can't contain a null character"),
  invalid_value: ({ param }) => aboutParam(param, 'is not valid'),
  argument_too_large: ({ limit }) => aboutParam('command', `can be at most ${formatBytes(limit)}`),
  prompt_too_large: ({ limit }) => [
    `A prompt and its attachments can be at most ${formatBytes(limit)} in all.`,
    'text',
  ],
  file_too_large: ({ limit }) => [
    `A file or a prompt can be at most ${formatBytes(limit)}.`,
    'text',
  ],
  line_too_long: ({ limit }) => [
    `This program can read at most ${pluralize(limit, 'byte')} on one line, so nothing was sent.`,
    'text',
  ],
  invalid_pattern: ({ problem }) => [
    `That regular expression can't be used: ${problem.replace('error parsing regexp: ', '')}.`,
    ...['search', 'pattern'],
  ],
  no_such_path: ({ path }) => [`${quoted(path)} does not exist.`, ...DIRECTORY],
  not_a_directory: ({ path }) => [`${quoted(path)} is not a directory.`, ...DIRECTORY],
  access_denied: ({ path }) => [`Holdfast has no permission to use ${quoted(path)}.`, ...DIRECTORY],
  outside_roots: ({ roots }) => [
    `The directory must be within ${roots.join(' or ')}.`,
    ...DIRECTORY,
  ],
  file_exists: ({ path }) => [`${quoted(path)} already exists.`, 'path'],
  not_text: ({ path }) => [`${quoted(path)} is not a text file.`],
  not_a_repository: ({ path }) => [
    `${quoted(path)} is not in a git repository, so it can't have a worktree.`,
    ...['workspace', 'directory', 'worktree'],
  ],
  workspace_damaged: () => [
    "Holdfast's record of this workspace can't be read. “holdfast workspace repair” restores it.",
    'workspace',
  ],
  agent_blocked: () => [
    'The agent is waiting for an answer. Open its terminal to give one.',
    'text',
  ],
  worktree_busy: () => [
    'The agent or git is working in this worktree. Try again when that has ended.',
  ],
  no_such_object: ({ kind }) => MISSING_OBJECTS[kind] ?? [`That ${kind} no longer exists.`],
  limit_reached: ({ kind, limit }) => [
    kind === 'session'
      ? `At most ${pluralize(limit, 'session')} can run at once. Close one first.`
      : `The limit of ${pluralize(limit, kind)} has been reached. Remove one first.`,
  ],
  draining: ({ nodes }) => [
    `${nodesAre(nodes)} draining, so the session can't start there.`,
    ...['node', 'workspace', 'agent'],
  ],
  role: ({ role }) => [`Your login has the ${role} role, which is not allowed to do that.`],
  link: () => ['A shared link can only watch its own session.'],
  session_state: ({ state }) => [
    `That can't be done, because the session ${SESSION_STATES[state] ?? 'has changed'}.`,
  ],
  needs_pty: () => ['That needs a terminal, and this program runs on pipes.'],
  needs_pipes: () => ['A terminal does not keep errors apart from its other output.'],
  no_plan_mode: () => ['This agent has no plan mode.', 'plan', 'agent'],
  agent_stuck: () => [
    "Some of the agent's earlier processes could not be ended. End them on its node, or close the session.",
  ],
  extensions_failed: () => [
    "The agent's extensions could not be applied. Retry or roll back with “holdfast agent extensions”.",
  ],
  restart_needed: () => [
    'That change needs a restart of an agent that is in a turn. Wait for the turn to end, or cancel it.',
  ],
  child_policy: ({ problem }) => [`One of this agent's child agents can't follow that. ${problem}`],
};

/** Returns undefined if the service's own message says more than the code and details do. */
function byCode(code: ErrorCode, details: Details): Wording | undefined {
  const { lease, turnId, optionId, state } = details;
  switch (code) {
    case 'session_not_found':
      return ['That session no longer exists.'];
    case 'revision_conflict':
      return ['That has just been changed elsewhere. Look at it again, and then try again.'];
    case 'lease_conflict':
      return [
        `This terminal is controlled by ${lease?.caller.id ?? 'someone else'}. Take over first.`,
      ];
    case 'turn_active':
      return turnId ? ['The agent is in a turn. Wait for it to end, or cancel it.'] : undefined;
    case 'already_settled':
      if (!state) return ['That follow-up has already started.'];
      return [
        optionId
          ? 'That has already been answered.'
          : 'The agent is no longer waiting for that answer.',
      ];
    case 'path_outside_workspace':
      return [
        "The path must stay inside the workspace. It can't begin with “/”, contain “..”, or follow a link that leads out.",
        ...DIRECTORY,
      ];
    case 'screen_unavailable':
      return BY_CAUSE.needs_pty(details);
    case 'cursor_gap':
      return ['That part of the output is not available. Reload the page.'];
    case 'idempotency_conflict':
      return ['That clashed with an earlier request. Try again.'];
    default:
      return undefined;
  }
}

/** What is said of an error whose message is only fit for a program, as an older node's may be. */
const LAST_RESORTS: Partial<Record<ErrorCode, string>> = {
  invalid_request: 'What you entered is not valid.',
  payload_too_large: 'That is too large to send.',
  forbidden: 'You are not allowed to do that.',
  not_found: 'That no longer exists.',
  name_taken: 'That name is already in use.',
  invalid_lifecycle: "That can't be done now.",
  unsupported: "This session can't do that.",
  terminal_busy: 'The terminal is busy. Try again in a moment.',
  capacity_exceeded: 'A limit has been reached. Try again later.',
  unavailable: 'The services are not answering. Try again.',
};

const ID = /\b[a-z]+_[0-9a-f]{12,}\b/;
const METHOD =
  /(?:^|\s)(?:agent|blob|extension|link|node|session|task|terminal|token|workspace|worktree)\.[a-z]/;

/** Quoted text is the person's own, such as a file named `session.log`. */
function isForPrograms(message: string): boolean {
  return ID.test(message) || METHOD.test(message.replace(/"(?:[^"\\]|\\.)*"/g, ''));
}

export function wordingOf(error: {
  code: ErrorCode;
  message: string;
  details?: Record<string, unknown>;
}): Wording {
  const { code, message } = error;
  // The services send the details that each cause documents.
  const details = { ...error.details } as unknown as Details;
  // `hasOwn` has shown that this version knows the cause.
  if (Object.hasOwn(BY_CAUSE, details.cause)) return BY_CAUSE[details.cause as ErrorCause](details);
  const wording = byCode(code, details);
  if (wording) return wording;
  if (details.param) return BY_CAUSE.invalid_value(details);
  if (!isForPrograms(message)) return [message];
  return [LAST_RESORTS[code] ?? "That failed. The supervisor's log says why."];
}
