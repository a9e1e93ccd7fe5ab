// Takes one line of the agent's output: an answer, a request or a notification.
import type { Failure } from '../../protocol/agent.js';
import { isCutShort } from '../../protocol/stop-reasons.js';
import { headOf } from '../../system/text-ends.js';
import { withdrawRequest } from '../actions.js';
import { breakRuntime, phaseOf } from '../charts.js';
import { endCompression } from '../compression.js';
import { noteOddity } from '../notices.js';
import { takeRequest } from '../permission-requests.js';
import { takeElicitation } from '../questions.js';
import type { AgentTables } from '../state.js';
import type { Step } from '../step.js';
import { endTurn, passMessageOn } from '../turns.js';
import { takeTurnTokens } from '../usage.js';
import { giveUp, takeChange } from './configure.js';
import { refuse } from './frames.js';
import { envelope, permissionRequest, update, type Envelope } from './messages.js';
import { openSession, RESUME_ATTEMPTS, takeGreeting, takeSession, tryLogin } from './opening.js';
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

function failureOf(
  { state, session }: Step,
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
  const next = [
    session.sandbox
      ? 'In a sandbox it has an empty home, so give its key with --env or in its definition.'
      : `To log in, ${session.adapter?.login ?? 'use its own program'}.`,
    'A session keeps the variables that it was created with, so a new key needs a new session.',
    ...(methods ? [`"holdfast agent login" takes one of: ${methods}.`] : []),
  ].join(' ');
  return { code: 'auth_required', message: `The agent is not logged in: ${cause}\n${next}` };
}

function takeError(step: Step, pending: Pending, error: AgentError): void {
  const { purpose } = pending;
  const { code, message } = failureOf(step, pending, error);
  const { peer } = step.state;
  if (purpose === 'authenticate') step.set({ authMethod: null });
  if (code === 'auth_required' && (purpose === 'new' || purpose === 'resume')) {
    // The history is not to blame.
    if (purpose === 'resume') step.set({ peer: { ...peer, failedResumes: 0 } });
    if (tryLogin(step)) return;
  } else if (purpose === 'resume') {
    if (error.code === CODES.notFound || peer.failedResumes >= RESUME_ATTEMPTS)
      return openSession(step, true);
    return breakRuntime(
      step,
      code,
      `${message} (It could not resume. If that happens again, it starts without its history.)`,
    );
  }
  // Some agents answer a cancel with an error.
  if (purpose === 'prompt' && code !== 'auth_required' && passMessageOn(step)) return;
  if (purpose === 'prompt' && phaseOf(step.state) === 'cancelling') return endTurn(step);
  // One answers with an error when its answer is cut off, and its adapter has said so.
  if (purpose === 'prompt' && isCutShort(step.state.progress?.stopReason)) return endTurn(step);
  const isChoice =
    purpose === 'model' || (purpose === 'option' && !step.state.turn.context.inFlight);
  // A new process reads the credentials afresh. One that is not in an asking mode must not go on.
  if (code === 'auth_required' || !(isChoice || purpose === 'prompt' || purpose === 'compress'))
    return breakRuntime(step, code, message);
  if (isChoice) step.set({ peer: { ...peer, changes: 0 } });
  if (purpose === 'compress') endCompression(step, code);
  else giveUp(step, { code, message: message + step.session.runner.postscript() });
}

function takeResult(step: Step, pending: Pending, result: unknown): void {
  const { stopReason } = Object(result);
  switch (pending.purpose) {
    case 'initialize':
      return takeGreeting(step, result);
    case 'authenticate':
      return openSession(step);
    case 'new':
    case 'resume':
      return takeSession(step, result, pending.purpose === 'resume');
    case 'mode':
    case 'model':
    case 'option':
      return takeChange(step, pending, result);
    case 'compress':
      takeTurnTokens(step, result);
      return endCompression(step);
    case 'prompt':
      takeTurnTokens(step, result);
      return endTurn(step, typeof stopReason === 'string' ? stopReason.slice(0, 64) : undefined);
  }
}

function takeCall(step: Step, id: string | number, method: string, params: unknown): void {
  if (method === 'session/request_permission') {
    const request = permissionRequest.safeParse(params).data;
    if (request) return takeRequest(step, id, request);
  } else if (method === 'elicitation/create') {
    if (takeElicitation(step, id, params)) return;
  } else {
    if (!step.session.adapter?.optionalRequests?.test(method))
      noteOddity(step, `made a request that Holdfast does not serve`, method);
    return refuse(step, id, CODES.noSuchMethod, 'Method not found');
  }
  noteOddity(step, `made a request that Holdfast cannot show (${method})`, JSON.stringify(params));
  refuse(step, id, CODES.badParams, 'Invalid params');
}

function takeNotification(step: Step, method: string, params: unknown): void {
  const { session, state } = step;
  const { sessionId = state.peer.sessionId, update: given, requestId } = Object(params);
  if (method === '$/cancel_request') return withdrawRequest(step, requestId);
  const updates =
    session.adapter?.translate?.({ method, params }) ?? (method === 'session/update' && [given]);
  if (!updates) return noteOddity(step, 'sent a notification', method, params);
  // Some updates come before the answer that gives the session's id.
  const ours = sessionId === state.peer.sessionId || state.runtime.value === 'starting';
  for (const each of updates) {
    const known = update.safeParse(each).data;
    if (known) takeUpdate(step, known, ours);
    else noteOddity(step, 'sent an update', String(Object(each).sessionUpdate), each);
  }
}

function parse(line: string): Envelope | undefined {
  try {
    // Output with no line's end, such as a terminal's title, may stand before a message.
    const message = envelope.safeParse(JSON.parse(line.replace(/^[^{]*(?=\{"jsonrpc")/, ''))).data;
    return (message?.method ?? message?.id) === undefined ? undefined : message;
  } catch {
    // The caller says what the line was.
    return undefined;
  }
}

export function receive(step: Step, line: string): void {
  if (line.trim() === '') return;
  const message = parse(line);
  if (!message) return noteOddity(step, 'printed a line that is not ACP', line);
  const { id, method, params, error, result } = message;
  if (method !== undefined)
    return id === undefined || id === null
      ? takeNotification(step, method, params)
      : takeCall(step, id, method, params);
  const pending = step.table('requests').get(String(id));
  if (!pending) return void (error && noteOddity(step, 'reported an error', error.message ?? ''));
  step.put('requests', String(id));
  if (error) takeError(step, pending, error);
  else takeResult(step, pending, result);
}
