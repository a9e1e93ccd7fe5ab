// The provider's `tasks` member: the terminals, monitors and child agents that an agent started.
import type { TaskEvent } from '../protocol/tooling-methods.js';
import type { Task } from '../protocol/tooling.js';
import type { ProviderCalls, CommandOptions, Page, Paging, RequestOptions } from './calls.js';
import { operationAs, type ProviderOperation } from './operations.js';

type ProviderTask = Task & {
  startedAt: number;
  artifactRefs: string[];
  actionCapabilities: ('cancel' | 'read_output')[];
};

type ProviderTaskEvent = TaskEvent & {
  schemaVersion: 1;
  projectionVersion: 1;
  sessionId: string;
  taskId: string;
  /** Only a unique key. To follow a task, use the page's `nextCursor`. */
  cursor: string;
  createdAt: number;
  /** Set for `output` events. */
  text?: string;
  /** Set for `state_changed` events. */
  state?: Task['state'];
};

type TaskCancel = ProviderOperation<'task_cancel'> & { taskId: string };

export interface TasksMember {
  list(
    id: string,
    options: RequestOptions & Paging,
  ): Promise<Page<ProviderTask> & { hasMore: boolean }>;
  get(
    id: string,
    taskId: string,
    options: RequestOptions,
  ): Promise<ProviderTask & { output: string }>;
  /** `nextCursor` is always set, so that the caller can keep following the task. */
  listEvents(
    id: string,
    taskId: string,
    options: RequestOptions & { after?: string | null; limit?: number },
  ): Promise<Required<Page<ProviderTaskEvent>> & { hasMore: boolean }>;
  readonly cancel: {
    submit(id: string, taskId: string, options: CommandOptions): Promise<TaskCancel>;
    query(
      id: string,
      taskId: string,
      operationId: string,
      options: RequestOptions,
    ): Promise<TaskCancel>;
  };
}

function taskOf(task: Task): ProviderTask {
  const active = task.state === 'running' || task.state === 'waiting';
  const actionCapabilities: ProviderTask['actionCapabilities'] = ['read_output'];
  if (active) actionCapabilities.push('cancel');
  return { ...task, startedAt: task.createdAt, artifactRefs: [], actionCapabilities };
}

/** Returns the task state that a child agent's event implies, if any. */
function stateAfter({ type, data }: TaskEvent): Task['state'] | undefined {
  if (type === 'completed' || type === 'failed' || type === 'cancelled') return type;
  if (type === 'action_updated') return data.state === 'requested' ? 'waiting' : 'running';
  return type === 'agent_started' ? 'running' : undefined;
}

/** The front end renders a box for each event, so the deltas of one message are joined. */
function joinDeltas(events: TaskEvent[]): TaskEvent[] {
  const joined: TaskEvent[] = [];
  for (const event of events) {
    const last = joined.at(-1);
    const continues = last?.type === event.type && last.data.itemId === event.data.itemId;
    if (event.type === 'assistant_delta' && continues)
      last.data = { ...last.data, text: `${last.data.text}${event.data.text}` };
    else joined.push(event);
  }
  return joined;
}

function frontEndFields(event: TaskEvent): Pick<ProviderTaskEvent, 'type' | 'text' | 'state'> {
  if (event.type === 'output' || event.type === 'assistant_delta')
    return { type: 'output', text: String(event.data.text) };
  const state = stateAfter(event);
  return state ? { type: 'state_changed', state } : { type: event.type };
}

export function tasksMember({ call, query }: ProviderCalls): TasksMember {
  const queryCancel: TasksMember['cancel']['query'] = async (id, taskId, operationId, options) => ({
    ...operationAs('task_cancel', await query(id, operationId, options), id),
    taskId,
  });
  return {
    async list(sessionId, options) {
      const params = { sessionId, limit: options.limit, page: options.cursor ?? undefined };
      const { tasks, nextPage } = await call('task.list', params, options);
      return { data: tasks.map(taskOf), nextCursor: nextPage, hasMore: nextPage !== undefined };
    },
    async get(sessionId, taskId, options) {
      const { task, output } = await call('task.get', { sessionId, taskId }, options);
      return { ...taskOf(task), output };
    },
    async listEvents(sessionId, taskId, options) {
      const after = options.after ?? undefined;
      const params = { sessionId, taskId, limit: options.limit, after };
      const { events, cursor, hasMore } = await call('task.events', params, options);
      const data = joinDeltas(events).map((event, index): ProviderTaskEvent => ({
        ...{ ...event, ...frontEndFields(event), sessionId, taskId },
        schemaVersion: 1,
        projectionVersion: 1,
        cursor: `${after ?? ''}+${index}`,
        createdAt: event.at ?? Date.now(),
      }));
      return { data, nextCursor: cursor, hasMore };
    },
    cancel: {
      async submit(sessionId, taskId, options) {
        const started = await call('task.cancel', { sessionId, taskId }, options);
        const operation = await queryCancel(sessionId, taskId, started.operationId, options);
        return { ...operation, replayed: started.replayed ?? false };
      },
      query: queryCancel,
    },
  };
}
