// Authorizes and runs each call that arrives on an agent's tools socket. The caller is the agent or any
// program that it runs, so it is untrusted: it may use only the allowed methods and params, only on its
// own children, and only as its policy permits.
import { basename } from 'node:path';
import { isPlainObject } from '../../protocol/codec.js';
import { forbidden, HoldfastError, quote, sessionNotFound } from '../../protocol/errors.js';
import {
  isMethod,
  METHODS,
  type Call,
  type CreatingMethod,
  type Parsed,
  type Result,
} from '../../protocol/methods.js';
import { taskSuffix } from '../../protocol/own-tools.js';
import { fingerprintOf } from '../../store/fingerprint.js';
import { hashOf } from '../../system/hash.js';
import type { HandledMethod } from '../../session/handler.js';
import { invalidMethodError } from '../../session/validity.js';
import type { Session } from '../../session/session.js';
import { TerminalSession } from '../../terminal/terminal-session.js';
import { newId } from '../../system/new-id.js';
import type { AgentSession } from '../agent-session.js';
import { listAgents } from '../process/catalog.js';
import { phaseOf } from '../turn/charts.js';
import {
  childAgentRequest,
  execRequest,
  harmlessRequest,
  monitorRequest,
  promptRequest,
  startRequest,
  taskDirectory,
  taskName,
  writeRequest,
  type PermissionRequest,
} from '../policy/own-tool-requests.js';
import { checkTaskLimits, createChild, policyForChild } from './children.js';
import { withInheritance } from './inheritance.js';
import { requirePermission } from './permission.js';
import { recordMonitor } from './tasks.js';

const LISTED = 100;

/**
 * Returns the params to pass on, with the agent as caller and an idempotency key scoped to that agent.
 */
function allowedParams(
  { id }: AgentSession,
  method: string,
  given: unknown,
): Record<string, unknown> {
  if (method === 'blob.put' || typeof Object(given).text === 'object')
    throw new HoldfastError(
      'payload_too_large',
      'The prompt is too long. Put it in a file, and name that.',
    );
  const allowed = isMethod(method) ? METHODS[method].agentParams : undefined;
  if (!allowed) throw forbidden(`An agent may not call ${quote(method)}.`);
  // Labels are dropped, since other clients give some of them a meaning.
  const {
    idempotencyKey,
    requestId: _,
    labels: __,
    caller: ___,
    ...params
  } = isPlainObject(given) ? given : {};
  // `inherit` is a param of the tools socket only, so the method table does not list it.
  const own = method === 'terminal.start' ? 'inherit' : 'sessionId';
  const barred = Object.keys(params).find((name) => name !== own && !allowed.includes(name));
  if (barred) throw forbidden(`An agent may not give ${quote(barred)} to ${method}.`);
  return {
    ...params,
    idempotencyKey: hashOf(`${id} ${String(idempotencyKey ?? newId('key'))}`),
    caller: { kind: 'agent', id },
  };
}

function childNamed({ host, id }: AgentSession, target: string): Session {
  const found = host.family
    .childrenOf(id)
    .find(({ sessionId, name }) => target === sessionId || target === name);
  const child = found && host.family.find(found.sessionId);
  if (child) return child;
  throw sessionNotFound(target);
}

/** Returns `undefined` for a read-only call, which needs no permission. */
function permissionRequestOf(
  parent: AgentSession,
  { method, params }: Call,
  given: Record<string, unknown>,
  child?: Session,
): PermissionRequest | undefined {
  const placed = {
    ...given,
    session: taskName(parent, child?.id),
    cwd: taskDirectory(parent, given.cwd),
  };
  switch (method) {
    case 'terminal.start':
      // Without `until`, this is the `exec` tool starting its shell.
      return startRequest(placed, params.until ? 'start' : 'exec');
    case 'terminal.exec':
      return params.command === undefined
        ? undefined
        : execRequest({ ...placed, cwd: given.cwd }, basename(child?.description.shell ?? ''));
    case 'terminal.write':
      return writeRequest(placed);
    case 'terminal.monitor': {
      const resumed =
        params.action === 'resume' && child instanceof TerminalSession
          ? child.monitors.find(params.monitorId ?? '')
          : undefined;
      return monitorRequest({
        ...placed,
        condition: (params.definition ?? resumed?.context.definition)?.condition,
      });
    }
    case 'terminal.signal':
      return harmlessRequest('signal');
    case 'session.close':
      return harmlessRequest('close');
    case 'agent.cancel':
      return harmlessRequest('agent_cancel');
    case 'agent.create':
      return childAgentRequest(placed);
    case 'agent.prompt':
      return promptRequest(placed);
    default:
      // Deny by default: a change that no rule can judge is forbidden, even if its row has
      // `agentParams`.
      if (METHODS[method].effect !== 'query')
        throw forbidden(`An agent may not call ${quote(method)}.`);
      return undefined;
  }
}

function requireOpen(parent: AgentSession): void {
  if (!parent.open) throw invalidMethodError(parent, 'task.cancel');
}

async function startChild(
  parent: AgentSession,
  call: Call<CreatingMethod>,
  given: Record<string, unknown>,
  signal: AbortSignal,
): Promise<object> {
  const { family } = parent.host;
  const { name, idempotencyKey = '' } = call.params;
  if (name !== undefined && !name.endsWith(taskSuffix(parent.id)))
    throw forbidden(`The names of this agent's sessions end in ${taskSuffix(parent.id)}.`);
  const key = { hash: idempotencyKey, fingerprint: fingerprintOf(call) };
  const narrowed = (): Call<CreatingMethod> =>
    call.method === 'agent.create'
      ? {
          ...call,
          params: {
            ...call.params,
            ...policyForChild(parent, {
              ...call.params,
              approvalMode: given.approvalMode === undefined ? undefined : call.params.approvalMode,
            }),
          },
        }
      : call;
  // Check the limits first, so that nobody is asked to approve a call that would fail anyway.
  checkTaskLimits(parent, narrowed(), key);
  await requirePermission(parent, permissionRequestOf(parent, call, given), call, given, signal);
  const inheriting =
    call.method === 'terminal.start' && given.inherit !== undefined
      ? await withInheritance(parent, call, childNamed(parent, String(given.inherit)))
      : undefined;
  requireOpen(parent);
  checkTaskLimits(parent, call, key);
  const childId = await createChild(parent, inheriting ?? narrowed(), key);
  return family.call(childNamed(parent, childId), call, signal);
}

function listChildren(
  { host, id }: AgentSession,
  { limit, lifecycle }: Parsed<'session.list'>,
): Result<'session.list'> {
  const children = host.family
    .childrenOf(id)
    .filter((each) => !lifecycle || [lifecycle].flat().includes(each.lifecycle));
  const shown = children.slice(0, Math.min(limit, LISTED));
  const sessions = shown.flatMap(({ sessionId }) => host.family.factsOf(sessionId) ?? []);
  return { sessions, nextPage: children[shown.length]?.sessionId };
}

/**
 * A command that the agent is waiting for is part of its turn, so cancelling the turn sends it Ctrl-C.
 */
async function interruptOnCancel(
  parent: AgentSession,
  child: Session,
  answered: AbortSignal,
): Promise<void> {
  while (phaseOf(parent.stored) !== 'cancelling')
    if (!(await parent.transitioned.wait(Infinity, answered))) return;
  const params = { sessionId: child.id, signal: 'interrupt' } as const;
  // The signal fails only if the terminal has ended, and then the command has too.
  await parent.host.family.call(child, { method: 'terminal.signal', params }).catch(() => {});
}

export async function handleAgentCall(
  parent: AgentSession,
  method: string,
  given: unknown,
  signal: AbortSignal,
): Promise<object> {
  const { host, owner } = parent;
  if (!host.family.complete)
    throw new HoldfastError('unavailable', 'The supervisor is starting. Try again.');
  requireOpen(parent);
  const params = allowedParams(parent, method, given);
  // `inherit` names the shell whose directory and environment a new task gets. The protocol has no such
  // param.
  const { inherit: _, ...protocolParams } = params;
  const call = host.family.parse(owner, method, protocolParams);
  if (call.method === 'agent.catalog') return listAgents(host, owner);
  if (call.method === 'session.list') return listChildren(parent, call.params);
  if (call.method === 'terminal.start' || call.method === 'agent.create')
    return startChild(parent, call, params, signal);

  const target = String(params.sessionId);
  await requirePermission(
    parent,
    permissionRequestOf(parent, call, params, childNamed(parent, target)),
    call,
    params,
    signal,
  );
  // Look the child up again, since it may have been unloaded during the wait.
  const child = childNamed(parent, target);
  const answered = new AbortController();
  if (call.method === 'terminal.exec') void interruptOnCancel(parent, child, answered.signal);
  // Every other method with `agentParams` is a session method.
  const result = await host.family
    .call(child, call as Call<HandledMethod>, signal)
    .finally(() => answered.abort());
  if (call.method === 'terminal.monitor' && 'monitorId' in result && parent.open)
    parent.step((step) =>
      recordMonitor(step, { ...call.params, sessionId: child.id }, String(result.monitorId)),
    );
  return result;
}
