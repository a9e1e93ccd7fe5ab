// Queues messages to the agent in the outbox. A message is stored with the step
// that caused it, and sent afterwards. The keeper applies each numbered operation
// once, so resending after a crash is safe.
import type {
  AuthenticateRequest,
  CancelNotification,
  InitializeRequest,
  LoadSessionRequest,
  NewSessionRequest,
  PromptRequest,
  ResumeSessionRequest,
  SetSessionConfigOptionRequest,
  SetSessionModeRequest,
} from '@agentclientprotocol/sdk';
import type { AgentTables, Frame } from '../core/state.js';
import type { Step } from '../core/step.js';

interface Requests {
  initialize: InitializeRequest;
  authenticate: AuthenticateRequest;
  /** Predates config options. Some agents still need it, though ACP's schema has dropped it. */
  'session/set_model': { sessionId: string; modelId: string };
  'session/new': NewSessionRequest;
  'session/resume': ResumeSessionRequest;
  'session/load': LoadSessionRequest;
  'session/prompt': PromptRequest;
  'session/set_mode': SetSessionModeRequest;
  'session/set_config_option': SetSessionConfigOptionRequest;
}

function enqueue(step: Step, frame: Frame): void {
  const { runtime, lastOp } = step.state;
  // A process that is being killed gets no further messages.
  if (runtime.context.failure) return;
  step.set({ lastOp: lastOp + 1 });
  step.put('outbox', String(lastOp + 1), frame);
}

/** Queues a request, and records in `pending` what its reply will be for. */
export function request<Method extends keyof Requests>(
  step: Step,
  pending: AgentTables['requests'],
  method: Method,
  params: Requests[Method],
  deferred: Omit<Frame, 'message'> = {},
): void {
  const id = step.state.lastOp + 1;
  step.put('requests', String(id), pending);
  step.set({ waitingSince: step.now });
  enqueue(step, { message: { id, method, params }, ...deferred });
}

export function requestPrompt(step: Step, promptFile: string, note?: string): void {
  const params = { sessionId: step.state.peer.sessionId ?? '', prompt: [] };
  request(step, { purpose: 'prompt' }, 'session/prompt', params, { promptFile, note });
}

/** Sends a short prompt verbatim, without a prompt file. */
export function requestText(step: Step, purpose: 'prompt' | 'compress', text: string): void {
  const sessionId = step.state.peer.sessionId ?? '';
  request(step, { purpose }, 'session/prompt', { sessionId, prompt: [{ type: 'text', text }] });
}

export function requestCancel(step: Step): void {
  const params: CancelNotification = { sessionId: step.state.peer.sessionId ?? '' };
  enqueue(step, { message: { method: 'session/cancel', params } });
}

export function reply(step: Step, id: string | number, result: object): void {
  enqueue(step, { message: { id, result } });
}

export function replyError(step: Step, id: string | number, code: number, message: string): void {
  enqueue(step, { message: { id, error: { code, message } } });
}

export function closeStdin(step: Step): void {
  enqueue(step, {});
}
