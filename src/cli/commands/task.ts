// The `holdfast task` commands: list, read and cancel the tasks of an agent and its children.
import type { AgentHandle } from '../../client/agent-handle.js';
import type { Task } from '../../protocol/tooling.js';
import { printableText } from '../io/printable.js';
import { table } from '../io/table.js';
import { isIdPrefix, requireSingleMatch } from '../options/resolve-workspace.js';
import { shortId } from '../resolve-session.js';
import type { CliCommand } from './common/command.js';
import type { Context } from './common/context.js';

const TASK_ID_HELP =
  'Refer to a task by its id from "holdfast task ls", or by the name that the agent gave it.';

async function tasksOf(agent: AgentHandle): Promise<Task[]> {
  const all: Task[] = [];
  let page: string | undefined;
  do {
    const { tasks, nextPage } = await agent.call('task.list', { page });
    all.push(...tasks);
    page = nextPage;
  } while (page !== undefined);
  return all;
}

function shownId({ taskId, childSessionId }: Task): string {
  return shortId(childSessionId) + taskId.slice(childSessionId.length);
}

/** Searches the whole task tree, nearest first. Returns the task's parent agent and its id. */
async function resolveTask(
  context: Context,
  agent: string | undefined,
  target = '',
): Promise<[AgentHandle, { taskId: string }]> {
  const tree = (await treeOf(context, await context.agent(agent))).sort(
    (a, b) => a.depth - b.depth,
  );
  const sessions = tree.filter(({ task }) => task.kind !== 'monitor');
  const { parent, task } =
    tree.find(({ task }) => [task.taskId, shownId(task)].includes(target)) ??
    sessions.find(({ task }) => task.title.split(':', 1)[0] === target) ??
    requireSingleMatch(
      'task',
      target,
      sessions.filter(({ task }) => isIdPrefix(task.taskId, target)),
      ({ task }) => task.taskId,
    );
  return [parent, { taskId: task.taskId }];
}

interface Row {
  task: Task;
  parent: AgentHandle;
  depth: number;
}

async function treeOf(context: Context, agent: AgentHandle, depth = 0): Promise<Row[]> {
  const rows: Row[] = [];
  for (const task of await tasksOf(agent)) {
    rows.push({ task, parent: agent, depth });
    if (task.kind === 'child_agent')
      rows.push(...(await treeOf(context, await context.agent(task.childSessionId), depth + 1)));
  }
  return rows;
}

export const taskLs: CliCommand = {
  usage: 'task ls <session>',
  summary: 'list the tasks that an agent and its children started',
  purpose: 'read',
  details:
    'Terminals and child agents are sessions, so you can pass their ids to "logs", "attach" or "agent attach".',
  examples: ['holdfast task ls fix'],
  async run(context, [target]) {
    const tree = await treeOf(context, await context.agent(target));
    const rows = tree.map(({ task, depth }) => [
      '  '.repeat(depth) + shownId(task),
      task.kind,
      task.state === 'failed' && task.exitCode !== undefined
        ? `failed (${task.exitCode})`
        : task.state,
      task.title,
    ]);
    await context.print(
      { tasks: tree.map(({ task }) => task) },
      table([['TASK', 'KIND', 'STATE', 'TITLE'], ...rows]),
    );
  },
};

export const taskOutput: CliCommand = {
  usage: 'task output <session> <task>',
  summary: "print the end of a task's output, or a child agent's last answer",
  purpose: 'read',
  details: TASK_ID_HELP,
  examples: ['holdfast task output fix server'],
  async run(context, [target, task]) {
    const [agent, params] = await resolveTask(context, target, task);
    const result = await agent.call('task.get', params);
    await context.print(result, printableText(result.output).replace(/\n$/, ''));
  },
};

export const taskCancel: CliCommand = {
  usage: 'task cancel <session> <task>',
  summary: 'cancel a task',
  details: TASK_ID_HELP,
  examples: ['holdfast task cancel fix server'],
  async run(context, [target, task]) {
    const [agent, params] = await resolveTask(context, target, task);
    const result = await agent.call('task.cancel', params);
    const { operation } = await agent.call('session.operation', {
      operationId: result.operationId,
    });
    if (operation.status !== 'completed')
      throw new Error('The task has not ended yet: some of its processes have not exited.');
    await context.print(result);
  },
};
