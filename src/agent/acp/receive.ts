// Parses one line of the agent's stdout and routes it: a JSON-RPC reply, request or notification.
import type { Failure } from '../../protocol/agent.js';
import { isCutShort } from '../../protocol/stop-reasons.js';
import { headOf } from '../../system/truncate-text.js';
import { withdrawRequest } from '../approvals/actions.js';
import { handlePermissionRequest } from '../approvals/permission-requests.js';
import { handleElicitation } from '../approvals/questions.js';
import { reportUnexpected } from '../core/notices.js';
import type { AgentTables } from '../core/state.js';
import { phaseOf } from '../core/status.js';
import type { Step } from '../core/step.js';
import { failRuntime } from '../process/runtime.js';
import { endCompression } from '../turn/compression.js';
import { endTurn, sendDenialMessage } from '../turn/turns.js';
import { recordTurnTokens } from '../turn/usage.js';
import { failPendingWork, handleSettingChanged } from './configure.js';
import { replyError } from './frames.js';
import {
  handleInitialized,
  handleSessionOpened,
  openSession,
  RESUME_ATTEMPTS,
  tryLogin,
} from './handshake.js';
import { acpPermissionRequest, envelope, update, type Envelope } from './messages.js';
import { handleUpdate } from './updates.js';

/** JSON-RPC error codes, including those that ACP defines. */
const CODES = {
  authRequired: -32_000,
  notFound: -32_002,
  noSuchMethod: -32_601,
  badParams: -32_602,
};

const ERROR_LENGTH = 1000;

type Pending = AgentTables['requests'];
type AgentError = NonNullable<Envelope['error']>;

interface StderrSource {
  /** The end of the process's stderr, to append to an error message. */
  stderrTail(): string;
}

function failureOf(
  { state, agent }: Step,
  { purpose }: Pending,
  { code, message = '', data }: AgentError,
): Failure {
  const details: unknown = Object(data).details ?? Object(data).message ?? data;
  const cause = headOf(
    typeof details === 'string' && !message.includes(details) ? `${message}: ${details}` : message,
    ERROR_LENGTH,
  );
  if (code !== CODES.authRequired && purpose !== 'authenticate')
    return { code: 'agent_error', message: `The agent failed: ${cause}` };
  const methods = (state.offer?.authMethods ?? []).map(({ methodId }) => methodId).join(', ');
  const advice = [
    agent.sandbox
      ? 'A sandboxed agent has an empty home directory, so pass its key with --env or in its definition.'
      : `To log in, ${agent.adapter?.loginHint ?? 'use its own program'}.`,
    'A session keeps the environment that it was created with, so a new key needs a new session.',
    ...(methods ? [`"holdfast agent login" accepts one of: ${methods}.`] : []),
  ].join(' ');
  return { code: 'auth_required', message: `The agent is not logged in: ${cause}\n${advice}` };
}

function handleError(step: Step, pending: Pending, error: AgentError, stderr: StderrSource): void {
  const { purpose } = pending;
  const { code, message } = failureOf(step, pending, error);
  const { peer } = step.state;
  if (purpose === 'authenticate') step.set({ authMethod: null });
  if (code === 'auth_required' && (purpose === 'new' || purpose === 'resume')) {
    // A missing login does not count as a failed resume.
    if (purpose === 'resume') step.set({ peer: { ...peer, failedResumes: 0 } });
    if (tryLogin(step)) return;
  } else if (purpose === 'resume') {
    if (error.code === CODES.notFound || peer.failedResumes >= RESUME_ATTEMPTS)
      return openSession(step, true);
    return failRuntime(
      step,
      code,
      `${message} (The agent could not resume. If that happens again, it starts without its history.)`,
    );
  }
  // Some agents reply to a cancelled prompt with an error.
  if (purpose === 'prompt' && code !== 'auth_required' && sendDenialMessage(step)) return;
  if (purpose === 'prompt' && phaseOf(step.state) === 'cancelling') return endTurn(step);
  // One agent replies with an error when its answer is cut off. Its
  // adapter reports the real stop reason.
  if (purpose === 'prompt' && isCutShort(step.state.progress?.stopReason)) return endTurn(step);
  const isUserSetting =
    purpose === 'model' || (purpose === 'option' && !step.state.turn.context.inFlight);
  // Restart after a login failure, so that credentials are read again. Also stop an agent whose
  // handshake or mode change failed, since it might then act without asking.
  if (
    code === 'auth_required' ||
    !(isUserSetting || purpose === 'prompt' || purpose === 'compress')
  )
    return failRuntime(step, code, message);
  if (isUserSetting) step.set({ peer: { ...peer, changes: 0 } });
  if (purpose === 'compress') endCompression(step, code);
  else failPendingWork(step, { code, message: message + stderr.stderrTail() });
}

function handleResult(step: Step, pending: Pending, result: unknown): void {
  const { stopReason } = Object(result);
  switch (pending.purpose) {
    case 'initialize':
      return handleInitialized(step, result);
    case 'authenticate':
      return openSession(step);
    case 'new':
    case 'resume':
      return handleSessionOpened(step, result, pending.purpose === 'resume');
    case 'mode':
    case 'model':
    case 'option':
      return handleSettingChanged(step, pending, result);
    case 'compress':
      recordTurnTokens(step, result);
      return endCompression(step);
    case 'prompt':
      recordTurnTokens(step, result);
      return endTurn(step, typeof stopReason === 'string' ? stopReason.slice(0, 64) : undefined);
  }
}

function handleRequest(step: Step, id: string | number, method: string, params: unknown): void {
  if (method === 'session/request_permission') {
    const request = acpPermissionRequest.safeParse(params).data;
    if (request) return handlePermissionRequest(step, id, request);
  } else if (method === 'elicitation/create') {
    if (handleElicitation(step, id, params)) return;
  } else {
    if (!step.agent.adapter?.optionalRequests?.test(method))
      reportUnexpected(step, `made a request that Holdfast does not support`, method);
    return replyError(step, id, CODES.noSuchMethod, 'Method not found');
  }
  reportUnexpected(
    step,
    `made a request that Holdfast cannot show (${method})`,
    JSON.stringify(params),
  );
  replyError(step, id, CODES.badParams, 'Invalid params');
}

function handleNotification(step: Step, method: string, params: unknown): void {
  const { agent, state } = step;
  const { sessionId = state.peer.sessionId, update: rawUpdate, requestId } = Object(params);
  if (method === '$/cancel_request') return withdrawRequest(step, requestId);
  const updates =
    agent.adapter?.translate?.({ method, params }) ?? (method === 'session/update' && [rawUpdate]);
  if (!updates) return reportUnexpected(step, 'sent a notification', method, params);
  // Some updates arrive before the reply that contains the session id.
  const isMainSession = sessionId === state.peer.sessionId || state.runtime.value === 'starting';
  for (const each of updates) {
    const parsed = update.safeParse(each).data;
    if (parsed) handleUpdate(step, parsed, isMainSession);
    else reportUnexpected(step, 'sent an update', String(Object(each).sessionUpdate), each);
  }
}

function parse(line: string): Envelope | undefined {
  try {
    // Output without a newline, such as a terminal title sequence, may precede the message.
    const message = envelope.safeParse(JSON.parse(line.replace(/^[^{]*(?=\{"jsonrpc")/, ''))).data;
    return (message?.method ?? message?.id) === undefined ? undefined : message;
  } catch {
    // Not JSON. The caller reports the line to the user.
    return undefined;
  }
}

export function handleLine(step: Step, line: string, stderr: StderrSource): void {
  if (line.trim() === '') return;
  const message = parse(line);
  if (!message) return reportUnexpected(step, 'printed a line that is not ACP', line);
  const { id, method, params, error, result } = message;
  if (method !== undefined)
    return id === undefined || id === null
      ? handleNotification(step, method, params)
      : handleRequest(step, id, method, params);
  const pending = step.table('requests').get(String(id));
  if (!pending)
    return void (error && reportUnexpected(step, 'reported an error', error.message ?? ''));
  step.put('requests', String(id));
  if (error) handleError(step, pending, error, stderr);
  else handleResult(step, pending, result);
}
