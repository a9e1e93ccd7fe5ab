// What an adapter is: all that Holdfast knows of one agent. Each member covers a way in which that agent
// departs from plain ACP, so most are optional. Nothing outside this directory names a vendor.
import type { McpServer } from '@agentclientprotocol/sdk';
import type { Answers, Question } from '../../protocol/agent-conversation.js';
import type { ApprovalMode } from '../../protocol/agent.js';
import type { PermissionRule } from '../../protocol/permission-rule.js';
import type { Form } from '../acp/forms.js';
import type { AcpPermissionRequest, ToolCall } from '../acp/messages.js';
import type { Tool, ToolReport } from '../acp/tool-report.js';

/** What one process of the agent is started with. Each path is as the agent sees it. */
export interface LaunchContext {
  /** Where the adapter's files are written. */
  directory: string;
  cwd: string;
  /** The definition's own arguments. */
  args: string[];
  /** `cwd` and the directories above it, up to the top of its repository. */
  projectDirs: string[];
  /** The directory of its skills, if it has any. */
  skills?: string;
  skillNames: string[];
  servers: McpServer[];
  /** What `askFor` returned for the session's rules. */
  requirements: string[];
  /** The user trusts the repository, so its hooks and settings may take effect. */
  trusted: boolean;
  /** Its environment without the adapter's variables. */
  env: Record<string, string>;
  /** Reads a text file as the agent would see it. Returns nothing if there is none. */
  readFile(path: string): string | undefined;
  exists(path: string): boolean;
  /** The sorted names in a directory, of which there are none if it can't be read. */
  listDirectory(path: string): string[];
}

/** A `deny` rule, or else an `ask` rule. */
export type Restriction = PermissionRule & { denies: boolean };

export interface AgentLaunch {
  /** Added after the definition's arguments. */
  args?: string[];
  /** These win over the caller's and the operator's, so an adapter merges what `Start.env` holds. */
  env?: Record<string, string>;
  /**
   * Contents by path under `Start.directory`. They may hold secrets, and are erased at the close.
   * One that begins with `#!` is executable.
   */
  files?: Record<string, string>;
  /** The `_meta` of `session/new`, `session/resume` and `session/load`. */
  sessionMeta?: object;
  /** The servers to name in those requests. By default all of `Start.servers`. */
  servers?: McpServer[];
  /** Why the agent will not have a server, by its name. */
  serverErrors?: Record<string, string>;
}

/** A mode's id, and the values that other config options must have with it. */
export interface ModeSetting {
  mode: string;
  options?: Record<string, string>;
}

export interface Modes {
  /** The agent asks before it acts. */
  asking: ModeSetting;
  plan?: ModeSetting;
  /** The agent's own classifier decides what it asks about. */
  auto?: ModeSetting;
}

/** What a request for permission means, where its options' kinds do not say. */
export interface RequestInterpretation {
  /** The options that allow it this once, and that deny it. */
  allow?: string;
  deny?: string;
  /** It is no approval, but these questions. */
  questions?: Question[];
  /** As in `Tool`, where only the request shows that. */
  forPerson?: boolean;
}

export interface Notification {
  method: string;
  params: unknown;
}

export interface Adapter {
  /** The agent's name, for people. */
  title: string;
  /** The arguments that have it speak ACP. */
  args: string[];
  /** The command that installs it. */
  install: string;
  /** How a user logs it in, to follow "To log in,". */
  loginHint: string;
  /** Matches `agentInfo.name` in its answer to `initialize`. */
  agentNamePattern: RegExp;
  /** The `_meta` of the client's capabilities in `initialize`. */
  capabilitiesMeta?: Record<string, unknown>;

  /**
   * Has no side effects, and is called more than once for a process.
   * @throws HoldfastError if the agent can't be started safely. Its message fails the turn,
   * with the code `unsafe` if the error's is `forbidden`.
   */
  launch(start: LaunchContext): AgentLaunch;
  /**
   * For `deny` and `ask` rules: what the agent must be told at its start so that it asks about all
   * that they name, in any words that `launch` understands. A process that lacks one is restarted.
   */
  launchRequirements?(rules: Restriction[], planMode: boolean): string[];
  /** Why the agent can't be made to ask about what a `deny` or `ask` rule names. The rule is then refused. */
  whyUnenforceable?(rule: Restriction, mode: ApprovalMode): string | undefined;
  /** Files and directories by which a repository runs code in the agent, or widens what it does unasked. */
  projectSettings: string[];

  modes: Modes;
  acceptsImages: boolean;
  acceptsSkills: boolean;
  /** It would give the model only a path for an attached file, so the file is sent as text. */
  inlinesFiles?: true;
  compressCommand?: string;
  /** Slash commands that would get round approvals, or change the user's settings for good. */
  blockedCommands?: string[];
  /** The method that logs it in with what `env` or its own files hold, with no browser or terminal. */
  authMethod?(offered: string[], env: Record<string, string>): string | undefined;

  /**
   * Corrects what plain ACP makes of one message about a tool. `known` is what earlier messages said.
   * A field that is returned replaces the report's, and `undefined` takes it out.
   */
  normalizeTool?(
    call: ToolCall,
    report: ToolReport,
    context: { known?: Tool; servers: string[]; openTools(): [toolCallId: string, Tool][] },
  ): Partial<ToolReport>;
  /** `input` is the tool's, from this message or an earlier one. `start` returns what `launch` is given. */
  interpretRequest?(
    request: AcpPermissionRequest,
    tool: Tool,
    input: unknown,
    start: () => LaunchContext,
  ): RequestInterpretation;
  /** The fields that carry the answers to `RequestReading.questions`, beside the reply's `outcome`. */
  encodeAnswers?(answers: Answers, questions: Question[]): object;
  /** The questions that an elicitation really asks, and the `content` that carries their answers. */
  decodeForm?(form: Form, params: unknown): Question[] | undefined;
  encodeForm?(answers: Answers, questions: Question[]): object;
  /**
   * Restates a notification as ACP's `session/update` values, or as Holdfast's own (see `ownUpdates`
   * in acp/messages.ts). Returns nothing to leave it as it is, and `[]` if it says nothing new.
   */
  translate?(notification: Notification): object[] | undefined;
  /** Its own requests that need no more than "Method not found", and no notice to the user. */
  optionalRequests?: RegExp;
  /** Its tokens in the answer to a prompt, as ACP's `usage`, where it puts them elsewhere. */
  readUsage?(result: unknown): unknown;
  /** Since when its figures count. By default tokens are the turn's, and cost is the session's. */
  usageScope?: { tokens?: 'turn' | 'process' | 'session'; cost?: 'process' | 'session' };

  /** Its tools that read in its directory unasked. It asks about one only if its user has told it to. */
  autoApprovedReadTools?: string[];
  /** It reports a tool as running before it has asked for permission. */
  reportsRunningBeforeApproval?: true;
  /** It ends its turn at a denial, and so needs no cancel before it is given the user's message. */
  endsTurnOnDenial?: true;
  /** It marks the end of a turn that it began itself, which `translate` restates as `_turn_end`. */
  marksTurnEnd?: true;
  /** It reports on this tool at once when it has an approval's answer. Silence then fails the turn. */
  confirmsApproval?(tool: Tool, allowed: boolean): boolean;
}
