// The `Adapter` interface: everything that Holdfast knows about one vendor's agent. Each member
// covers a way in which an agent differs from plain ACP (the Agent Client Protocol), so most are
// optional. No code outside this directory names a vendor.
import type { McpServer } from '@agentclientprotocol/sdk';
import type { Answers, Question } from '../../protocol/agent-conversation.js';
import type { ApprovalMode } from '../../protocol/agent.js';
import type { PermissionRule } from '../../protocol/permission-rule.js';
import type { Form } from '../acp/forms.js';
import type { AcpPermissionRequest, ToolCall } from '../acp/messages.js';
import type { Tool, ToolReport } from '../acp/tool-report.js';

/**
 * The inputs for launching one agent process. Every path is as the agent sees it, even in a
 * sandbox.
 */
export interface LaunchContext {
  /** The directory to which Holdfast writes `AgentLaunch.files`. */
  directory: string;
  cwd: string;
  /** The arguments from the agent's definition in the settings. */
  args: string[];
  /** `cwd` and the directories above it, up to the top of its repository. */
  projectDirs: string[];
  /** The directory that holds the session's skills, if it has any. */
  skills?: string;
  skillNames: string[];
  servers: McpServer[];
  /** What `Adapter.launchRequirements` returned for the session's rules. */
  requirements: string[];
  /** Whether the user trusts the repository, so that its hooks and settings may take effect. */
  trusted: boolean;
  /** The agent's environment, before `AgentLaunch.env` is added. */
  env: Record<string, string>;
  /**
   * Reads a text file as the agent would see it. Returns `undefined` if it is missing or
   * unreadable.
   */
  readFile(path: string): string | undefined;
  exists(path: string): boolean;
  /** Returns the sorted names in a directory, or `[]` if it can't be read. */
  listDirectory(path: string): string[];
}

/** A `deny` rule if `denies` is true, and otherwise an `ask` rule. */
export type Restriction = PermissionRule & { denies: boolean };

/** What an adapter adds to the launch of an agent process. */
export interface AgentLaunch {
  /** Arguments to append to those of the agent's definition. */
  args?: string[];
  /**
   * Environment variables. They override the caller's and the operator's, so to extend a variable,
   * merge in its value from `LaunchContext.env`.
   */
  env?: Record<string, string>;
  /**
   * Files to write, keyed by path under `LaunchContext.directory`. They may hold secrets, and are
   * erased when the session closes. A file that begins with `#!` is made executable.
   */
  files?: Record<string, string>;
  /** The `_meta` of `session/new`, `session/resume` and `session/load`. */
  sessionMeta?: object;
  /** The MCP servers to list in those requests. Defaults to all of `LaunchContext.servers`. */
  servers?: McpServer[];
  /**
   * For each MCP server that the agent will not get, keyed by name, the reason to show the user.
   */
  serverErrors?: Record<string, string>;
}

/** An ACP mode id, and the values that other config options must have in that mode. */
export interface ModeSetting {
  mode: string;
  options?: Record<string, string>;
}

/** The agent's ACP modes that correspond to Holdfast's. */
export interface Modes {
  /** The mode in which the agent asks before it acts. Holdfast's own policy then answers. */
  asking: ModeSetting;
  /** The agent's plan mode, in which it changes nothing. */
  plan?: ModeSetting;
  /** The mode in which the agent's own classifier decides what to ask about. */
  auto?: ModeSetting;
}

/** What a permission request means, where the kinds of its options do not say. */
export interface RequestInterpretation {
  /** The id of the option that allows the tool once. */
  allow?: string;
  /** The id of the option that denies the tool. */
  deny?: string;
  /** Set if the request is not an approval, but asks the user these questions. */
  questions?: Question[];
  /** Only a person may approve the request. No allow rule or approval mode applies. */
  forPerson?: boolean;
}

/** A JSON-RPC notification from the agent. */
export interface Notification {
  method: string;
  params: unknown;
}

export interface Adapter {
  /** The agent's display name. */
  title: string;
  /** The arguments that make the agent speak ACP. */
  args: string[];
  /** The shell command that installs the agent. */
  install: string;
  /** How to log the agent in. The text completes the sentence "To log in, …". */
  loginHint: string;
  /**
   * Matches `agentInfo.name` in the reply to `initialize`, to recognize the agent behind a custom
   * command.
   */
  agentNamePattern: RegExp;
  /** The `_meta` of the client's capabilities in `initialize`. */
  capabilitiesMeta?: Record<string, unknown>;

  /**
   * Returns the arguments, environment and files for one agent process. It must have no side
   * effects, since it is called more than once per process.
   * @throws HoldfastError if the agent can't be started safely. The message fails the turn. The
   * error code `forbidden` becomes the failure code `unsafe`.
   */
  launch(context: LaunchContext): AgentLaunch;
  /**
   * Returns what `launch` must arrange so that the agent asks about everything that these rules
   * cover. The strings are private to the adapter, and come back as `LaunchContext.requirements`.
   * They are stored with the session, and the process is restarted when they change.
   */
  launchRequirements?(rules: Restriction[], planMode: boolean): string[];
  /**
   * Returns why the agent can't be made to ask about what a rule covers. The rule is then rejected.
   */
  whyUnenforceable?(rule: Restriction, mode: ApprovalMode): string | undefined;
  /**
   * The files and directories through which a repository can run code in the agent or widen its
   * permissions. The user is warned if an untrusted repository has one.
   */
  projectSettings: string[];

  modes: Modes;
  /** Whether prompts may contain images. */
  acceptsImages: boolean;
  /** Whether `launch` passes `LaunchContext.skills` to the agent. */
  acceptsSkills: boolean;
  /**
   * The agent would give the model only an attached file's path, so Holdfast sends the file as
   * text.
   */
  inlinesFiles?: true;
  /** The slash command that compresses the agent's history, such as `/compact`. */
  compressCommand?: string;
  /**
   * Slash commands to reject, because they bypass approvals or permanently change the user's
   * settings.
   */
  blockedCommands?: string[];
  /**
   * Picks one of the offered ACP authentication methods that works without a browser or a terminal,
   * using credentials from `env` or the agent's own files.
   */
  authMethod?(offered: string[], env: Record<string, string>): string | undefined;

  /**
   * Corrects `report`, which is the plain ACP reading of one message about a tool call. Each
   * returned field replaces the report's, and `undefined` removes it. `known` is what earlier
   * messages said about the call, and `servers` are the names of the session's MCP servers.
   */
  normalizeTool?(
    call: ToolCall,
    report: ToolReport,
    context: { known?: Tool; servers: string[]; openTools(): [toolCallId: string, Tool][] },
  ): Partial<ToolReport>;
  /**
   * Interprets a permission request. `input` is the tool's input, from this message or an earlier
   * one. `context` returns the same value that `launch` receives.
   */
  interpretRequest?(
    request: AcpPermissionRequest,
    tool: Tool,
    input: unknown,
    context: () => LaunchContext,
  ): RequestInterpretation;
  /**
   * Encodes the answers to `RequestInterpretation.questions` as fields to send next to `outcome`.
   */
  encodeAnswers?(answers: Answers, questions: Question[]): object;
  /**
   * Returns the questions that an elicitation form really asks, or `undefined` to use the form as
   * is.
   */
  decodeForm?(form: Form, params: unknown): Question[] | undefined;
  /** Encodes the answers to a form's questions as the `content` of the elicitation's reply. */
  encodeForm?(answers: Answers, questions: Question[]): object;
  /**
   * Translates a notification into ACP `session/update` values, or into Holdfast's own (see
   * `ownUpdates` in acp/messages.ts). Returns `undefined` to leave it unchanged, or `[]` to drop
   * it.
   */
  translate?(notification: Notification): object[] | undefined;
  /**
   * Matches vendor request methods that get a plain "Method not found", with no notice to the user.
   */
  optionalRequests?: RegExp;
  /** Extracts ACP's `usage` from the reply to a prompt, if the agent reports tokens elsewhere. */
  readUsage?(result: unknown): unknown;
  /**
   * The span that the agent's usage figures cover. By default tokens are per turn, and cost per
   * session.
   */
  usageScope?: { tokens?: 'turn' | 'process' | 'session'; cost?: 'process' | 'session' };

  /**
   * The tools that normally read the working directory without asking. If the agent does ask about
   * one, the user's own settings must have told it to, so being inside the directory is no reason
   * to approve it.
   */
  autoApprovedReadTools?: string[];
  /** The agent reports a tool as running before it has asked for permission. */
  reportsRunningBeforeApproval?: true;
  /**
   * The agent ends its turn on a denial, so no cancel is needed before sending the user's message.
   */
  endsTurnOnDenial?: true;
  /**
   * The agent signals the end of a turn that it started itself. `translate` maps that to
   * `_turn_end`.
   */
  marksTurnEnd?: true;
  /**
   * Whether the agent always sends an update about this tool as soon as it gets the approval's
   * answer. If no update arrives, the turn fails with `approval_lost`.
   */
  confirmsApproval?(tool: Tool, allowed: boolean): boolean;
}
