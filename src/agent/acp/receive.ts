// Takes one line of the agent's output: an answer, a request or a notification.
import type { Failure } from '../../protocol/agent.js';
import { quote } from '../../protocol/errors.js';
import { takeRequest, withdrawRequest } from '../actions.js';
import { breakRuntime, sendTurn } from '../charts.js';
import { endCompression } from '../compression.js';
import { headOf } from '../../system/text-ends.js';
import type { AgentTables } from '../state.js';
import type { Step } from '../step.js';
import { refuse } from './frames.js';
import { envelope, notification, permissionRequest, type Envelope } from './messages.js';
import { giveUp, openSession, RESUME_ATTEMPTS, takeGreeting, takeSession } from './opening.js';
import { takeUpdate } from './updates.js';

const CODES = {
  authRequired: -32_000,
  notFound: -32_002,
  noSuchMethod: -32_601,
  badParams: -32_602,
};

const ERROR_LENGTH = 1000;

type Pending = AgentTables['requests'];
type AgentError = NonNullable<Envelope['error']>;

function failureOf({ code, message = '', data }: AgentError): Failure {
  const details: unknown = Object(data).details ?? Object(data).message ?? data;
  const cause = headOf(
    typeof details === 'string' && !message.includes(details) ? `${message}: ${details}` : message,
    ERROR_LENGTH,
  );
  return code === CODES.authRequired
    ? { code: 'auth_required', message: `The agent is not logged in: ${cause}` }
    : { code: 'agent_error', message: `The agent failed: ${cause}` };
}

function takeError(step: Step, { purpose }: Pending, error: AgentError): void {
  const { code, message } = failureOf(error);
  const { peer } = step.state;
  if (purpose === 'resume' && code === 'auth_required')
    step.set({ peer: { ...peer, failedResumes: 0 } });
  else if (purpose === 'resume') {
    if (error.code === CODES.notFound || peer.failedResumes >= RESUME_ATTEMPTS)
      return openSession(step, undefined);
    return breakRuntime(
      step,
      code,
      `${message} (It could not resume. If that happens again, it starts without its history.)`,
    );
  }
  // A new process reads the credentials afresh. One that is not in an asking mode must not go on.
  if (code === 'auth_required' || !['prompt', 'compress', 'model'].includes(purpose))
    return breakRuntime(step, code, message);
  if (purpose === 'compress') endCompression(step, code);
  else giveUp(step, { code, message: message + step.session.runner.postscript() });
}

function takeResult(step: Step, { purpose, value }: Pending, result: unknown): void {
  const { stopReason } = Object(result);
  switch (purpose) {
    case 'initialize':
      return takeGreeting(step, result);
    case 'new':
    case 'resume':
      return takeSession(step, result, purpose === 'resume');
    case 'mode':
    case 'model':
      return step.set({ peer: { ...step.state.peer, [purpose]: value } });
    case 'compress':
      return endCompression(step);
    case 'prompt':
      return void sendTurn(step, {
        type: 'answered',
        stopReason: typeof stopReason === 'string' ? stopReason.slice(0, 64) : 'end_turn',
      });
  }
}

function takeCall(step: Step, { id, method, params }: Envelope): void {
  if (id !== undefined && id !== null) {
    if (method !== 'session/request_permission')
      return refuse(step, id, CODES.noSuchMethod, 'Method not found');
    const request = permissionRequest.safeParse(params).data;
    return request
      ? takeRequest(step, id, request)
      : refuse(step, id, CODES.badParams, 'Invalid params');
  }
  if (method === '$/cancel_request') return withdrawRequest(step, Object(params).requestId);
  const { sessionId, update } =
    (method === 'session/update' && notification.safeParse(params).data) || {};
  // Some updates come before the answer that gives the session's id.
  const ours = sessionId === step.state.peer.sessionId || step.state.runtime.value === 'starting';
  if (update && ours) takeUpdate(step, update);
}

function parse(line: string): Envelope | undefined {
  try {
    return envelope.safeParse(JSON.parse(line)).data;
  } catch {
    // The caller says what the line was.
    return undefined;
  }
}

export function receive(step: Step, line: string): void {
  if (line.trim() === '') return;
  const message = parse(line);
  if (!message)
    return breakRuntime(
      step,
      'protocol_error',
      `The agent printed a line that is not ACP: ${quote(line)}.`,
    );
  if (message.method !== undefined) return takeCall(step, message);
  const pending = step.table('requests').get(String(message.id));
  if (!pending) return;
  step.put('requests', String(message.id));
  if (message.error) takeError(step, pending, message.error);
  else takeResult(step, pending, message.result);
}
