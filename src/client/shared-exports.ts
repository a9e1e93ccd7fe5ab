// The exports common to `holdfast` and `holdfast/browser`. All are public API and must stay
// compatible.
export type {
  Answers,
  AuthMethod,
  Content,
  Question,
  SlashCommand,
  Todo,
  Usage,
} from '../protocol/agent-conversation.js';
export type { ExportItem, QueuePause, TurnOutcome } from '../protocol/agent-methods.js';
export type { Action } from '../protocol/agent.js';
export type { Caller } from '../protocol/caller.js';
export type { Condition, Outcome } from '../protocol/conditions.js';
export type { ErrorCause } from '../protocol/error-causes.js';
export { HoldfastError, type ErrorCode } from '../protocol/errors.js';
export { inboxItemsOf } from '../protocol/inbox-items.js';
export { awaitsAnswer, leavesWhenSeen, type InboxKind } from '../protocol/inbox-kinds.js';
export type { InboxItem } from '../protocol/inbox.js';
export type { OutputLine, OutputPosition, SearchMatch } from '../protocol/inspection-methods.js';
export type { MethodName, Params, Result } from '../protocol/methods.js';
export { describePause } from '../protocol/queue-text.js';
export type { ReviewComment, WorktreeTurn } from '../protocol/review-methods.js';
export type { Screen } from '../protocol/screen.js';
export type { AgentFacts, SessionEvent, SessionFacts, TerminalFacts } from '../protocol/session.js';
export { describeStop, isCutShort } from '../protocol/stop-reasons.js';
export type { TerminalAgent } from '../protocol/terminal-agent.js';
export type { Task } from '../protocol/tooling.js';
export type { Shipment, Workspace, Worktree } from '../protocol/workspace.js';
export type { AgentHandle, RespondOptions } from './agent-handle.js';
export type { CallOptions } from './method-invoker.js';
export type { Client } from './client.js';
export { comparisonOf, type CompareParams } from './comparison.js';
export type { OutputChunk } from './follow-output.js';
export type { Inbox } from './inbox.js';
export type { SessionHandle, SessionParams, TerminalHandle } from './session-handle.js';
export type { SentPrompt, ShipOptions, WorktreeHandle, WorktreeParams } from './worktree-handle.js';
