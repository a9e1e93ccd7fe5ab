// The table of the CLI's commands, in the order of the help. Commands import heavy code only when
// run.
import { agentActions } from './commands/agent/actions.js';
import { agentAnswer, agentApprove, agentDeny } from './commands/agent/answer.js';
import { agentAttach } from './commands/agent/attach.js';
import { agentCancel } from './commands/agent/cancel.js';
import { agentCatalog } from './commands/agent/catalog.js';
import { agentCompare } from './commands/agent/compare.js';
import { agentExport } from './commands/agent/export.js';
import { agentLogin } from './commands/agent/login.js';
import { agentOutput } from './commands/agent/output.js';
import { agentPrompt } from './commands/agent/prompt.js';
import { agentQueue } from './commands/agent/queue.js';
import { agentRevert } from './commands/agent/revert.js';
import { agentRun } from './commands/agent/run.js';
import { agentSet } from './commands/agent/set.js';
import { agentCommand, agentCommands } from './commands/agent/slash-commands.js';
import { agentExtensions, agentMcp, agentSkills } from './commands/agent/tooling.js';
import { agentTrust } from './commands/agent/trust.js';
import { attach } from './commands/attach.js';
import { call } from './commands/call.js';
import { close } from './commands/close.js';
import { completion } from './commands/completion.js';
import { dashboard } from './commands/dashboard.js';
import { doctor } from './commands/doctor.js';
import { down } from './commands/down.js';
import { events } from './commands/events.js';
import { exec } from './commands/exec.js';
import {
  extensionLs,
  extensionPublish,
  extensionRm,
  extensionSettings,
} from './commands/extension.js';
import { gateway } from './commands/gateway.js';
import { inbox } from './commands/inbox.js';
import { inspect } from './commands/inspect.js';
import { lease } from './commands/lease.js';
import { logs } from './commands/logs.js';
import { ls } from './commands/ls.js';
import { mcp } from './commands/mcp.js';
import { monitor } from './commands/monitor.js';
import { nats } from './commands/nats.js';
import { nodeDrain, nodeForget, nodeLs, nodeResume } from './commands/node.js';
import { notifyLs, notifyTest } from './commands/notify.js';
import { open } from './commands/open.js';
import { prune } from './commands/prune.js';
import { record } from './commands/record.js';
import { rename } from './commands/rename.js';
import { rm } from './commands/rm.js';
import { run } from './commands/run.js';
import { screen } from './commands/screen.js';
import { search } from './commands/search.js';
import { send } from './commands/send.js';
import type { CliCommand } from './commands/common/command.js';
import { signal } from './commands/signal.js';
import { start } from './commands/start.js';
import { status } from './commands/status.js';
import { supervisor } from './commands/supervisor.js';
import { taskCancel, taskLs, taskOutput } from './commands/task.js';
import { token } from './commands/token.js';
import { up } from './commands/up.js';
import { wait } from './commands/wait.js';
import { workspaceCat, workspaceFiles, workspaceUpload } from './commands/workspace-files.js';
import {
  workspaceAdd,
  workspaceCreate,
  workspaceLs,
  workspaceRepair,
  workspaceRm,
} from './commands/workspace.js';
import { worktreeCleanup } from './commands/worktree/cleanup.js';
import { worktreeComment } from './commands/worktree/comment.js';
import { worktreeDiff, worktreeTurns } from './commands/worktree/diff.js';
import { worktreeLs, worktreePath } from './commands/worktree/ls.js';
import {
  worktreeCommit,
  worktreeMerge,
  worktreePush,
  worktreeUpdate,
} from './commands/worktree/ship.js';
import { worktreeTrust } from './commands/worktree/trust.js';

/** The commands under each heading of `holdfast --help`. */
export const SECTIONS: Record<string, CliCommand[]> = {
  'Terminal sessions:': [
    dashboard,
    run,
    start,
    ls,
    inbox,
    attach,
    exec,
    logs,
    screen,
    search,
    record,
    send,
    wait,
    monitor,
    inspect,
    lease,
    signal,
    rename,
    close,
    rm,
    prune,
    events,
  ],
  'Agents and workspaces:': [
    agentRun,
    agentPrompt,
    agentAttach,
    agentActions,
    agentApprove,
    agentDeny,
    agentAnswer,
    agentCancel,
    agentRevert,
    agentCompare,
    agentQueue,
    agentSet,
    agentCommands,
    agentCommand,
    agentLogin,
    agentTrust,
    agentExport,
    agentOutput,
    agentSkills,
    agentMcp,
    agentExtensions,
    agentCatalog,
    taskLs,
    taskOutput,
    taskCancel,
    workspaceAdd,
    workspaceCreate,
    workspaceLs,
    workspaceFiles,
    workspaceCat,
    workspaceUpload,
    workspaceRm,
    workspaceRepair,
    worktreeLs,
    worktreePath,
    worktreeDiff,
    worktreeTurns,
    worktreeComment,
    worktreeCommit,
    worktreeMerge,
    worktreeUpdate,
    worktreePush,
    worktreeCleanup,
    worktreeTrust,
    extensionPublish,
    extensionLs,
    extensionSettings,
    extensionRm,
  ],
  'Access:': [open, mcp, call, token, nats, completion],
  'Services:': [
    up,
    down,
    status,
    doctor,
    notifyTest,
    notifyLs,
    nodeLs,
    nodeDrain,
    nodeResume,
    nodeForget,
    supervisor,
    gateway,
  ],
};

export const COMMANDS = Object.values(SECTIONS).flat();

/** Summaries of the commands that only hold subcommands, such as `agent` for `agent run`. */
export const PARENT_SUMMARIES: Partial<Record<string, string>> = {
  agent: 'run coding agents and answer their requests',
  task: 'list and cancel the tasks that an agent started',
  workspace: 'register directories and access their files',
  worktree: "review, merge and remove agents' git worktrees",
  extension: 'manage packages of skills and MCP servers',
  notify: 'test and list the receivers of notifications',
  node: 'list, drain and forget the nodes of a fleet',
};
