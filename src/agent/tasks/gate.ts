// Authorizes and runs each call that arrives on an agent's tools socket. The caller is the agent or
// any program that it runs, so it is untrusted: it may use only the allowed methods and params,
// only on its own children, and only as its policy permits.
import { basename } from 'node:path';
import { forbidden, HoldfastError, quote, sessionNotFound } from '../../protocol/errors.js';
import {
  METHODS,
  type Call,
  type CreatingMethod,
  type Parsed,
  type Result,
} from '../../protocol/methods.js';
import { taskSuffix } from '../../protocol/own-tools.js';
import type { HandledMethod } from '../../session/handler.js';
import type { Session } from '../../session/session.js';
import { invalidMethodError, type MethodValidity } from '../../session/validity.js';
import { fingerprintOf } from '../../store/fingerprint.js';
import { TerminalSession } from '../../terminal/terminal-session.js';
import type { AgentHost } from '../agent-host.js';
import type { AgentContext } from '../core/context.js';
import { isOpen, phaseOf } from '../core/status.js';
import type { Steps } from '../core/step.js';
import type { StoreView } from '../core/store.js';
import type { PermissionRequest } from '../policy/decide.js';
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
} from '../policy/own-tool-requests.js';
import { listAgents } from '../process/catalog.js';
import { allowedParams } from './allowed-params.js';
import { checkTaskLimits, createChild, policyForChild } from './children.js';
import { withInheritance } from './inheritance.js';
import { requirePermission } from './permission.js';
import { recordMonitor, type TaskOwner } from './tasks.js';

const MAX_LISTED = 100;

interface GateDeps extends MethodValidity {
  readonly store: StoreView;
  readonly agent: AgentContext;
  readonly steps: Steps;
  readonly host: Pick<AgentHost, 'family' | 'settings' | 'layout' | 'node'>;
}

function childNamed({ host, store: { id } }: TaskOwner, target: string): Session {
  const found = host.family
    .childrenOf(id)
    .find(({ sessionId, name }) => target === sessionId || target === name);
  const child = found && host.family.find(found.sessionId);
  if (child) return child;
  throw sessionNotFound(target);
}

/** Returns `undefined` for a read-only call, which needs no permission. */
function permissionRequestOf(
  parent: GateDeps,
  { method, params }: Call,
  rawParams: Record<string, unknown>,
  child?: Session,
): PermissionRequest | undefined {
  const resolved = {
    ...rawParams,
    session: taskName(parent.agent, child?.store.id),
    cwd: taskDirectory(parent.agent, rawParams.cwd),
  };
  switch (method) {
    case 'terminal.start':
      // Without `until`, this is the `exec` tool starting its shell.
      return startRequest(resolved, params.until ? 'start' : 'exec');
    case 'terminal.exec':
      return params.command === undefined
        ? undefined
        : execRequest(
            { ...resolved, cwd: rawParams.cwd },
            basename(child?.store.description.shell ?? ''),
          );
    case 'terminal.write':
      return writeRequest(resolved);
    case 'terminal.monitor': {
      const resumed =
        params.action === 'resume' && child instanceof TerminalSession
          ? child.monitors.find(params.monitorId ?? '')
          : undefined;
      return monitorRequest({
        ...resolved,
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
      return childAgentRequest(resolved);
    case 'agent.prompt':
      return promptRequest(resolved);
    default:
      // Deny by default: a change that no rule can judge is forbidden, even if
      // its row has `agentParams`.
      if (METHODS[method].effect !== 'query')
        throw forbidden(`An agent may not call ${quote(method)}.`);
      return undefined;
  }
}

/** Reports the session's state as for `task.cancel`, which is also valid only while the session is open. */
function requireOpen(parent: GateDeps): void {
  if (!isOpen(parent.store)) throw invalidMethodError(parent, 'task.cancel');
}

async function startChild(
  parent: GateDeps,
  call: Call<CreatingMethod>,
  rawParams: Record<string, unknown>,
  signal: AbortSignal,
): Promise<object> {
  const { family } = parent.host;
  const { name, idempotencyKey = '' } = call.params;
  if (name !== undefined && !name.endsWith(taskSuffix(parent.store.id)))
    throw forbidden(
      `The names of this agent's sessions must end in ${taskSuffix(parent.store.id)}.`,
    );
  const key = { hash: idempotencyKey, fingerprint: fingerprintOf(call) };
  // A function, because the parent's policy may change while the call waits for approval.
  const withChildPolicy = (): Call<CreatingMethod> =>
    call.method === 'agent.create'
      ? {
          ...call,
          params: {
            ...call.params,
            ...policyForChild(parent.agent, {
              ...call.params,
              approvalMode:
                rawParams.approvalMode === undefined ? undefined : call.params.approvalMode,
            }),
          },
        }
      : call;
  // Check the limits first, so that nobody is asked to approve a call that would fail anyway.
  checkTaskLimits(parent, withChildPolicy(), key);
  await requirePermission(
    parent,
    permissionRequestOf(parent, call, rawParams),
    call,
    rawParams,
    signal,
  );
  const inheriting =
    call.method === 'terminal.start' && rawParams.inherit !== undefined
      ? await withInheritance(parent, call, childNamed(parent, String(rawParams.inherit)))
      : undefined;
  requireOpen(parent);
  checkTaskLimits(parent, call, key);
  const childId = await createChild(parent, inheriting ?? withChildPolicy(), key);
  return family.call(childNamed(parent, childId), call, signal);
}

function listChildren(
  { host, store: { id } }: TaskOwner,
  { limit, lifecycle }: Parsed<'session.list'>,
): Result<'session.list'> {
  const children = host.family
    .childrenOf(id)
    .filter((each) => !lifecycle || [lifecycle].flat().includes(each.lifecycle));
  const shown = children.slice(0, Math.min(limit, MAX_LISTED));
  const sessions = shown.flatMap(({ sessionId }) => host.family.factsOf(sessionId) ?? []);
  return { sessions, nextPage: children[shown.length]?.sessionId };
}

/** A command that the agent is waiting for is part of its turn, so cancelling the turn sends it Ctrl-C. */
async function interruptOnCancel(
  parent: GateDeps,
  child: Session,
  replied: AbortSignal,
): Promise<void> {
  while (phaseOf(parent.store.state) !== 'cancelling')
    if (!(await parent.store.transitioned.wait(Infinity, replied))) return;
  const params = { sessionId: child.store.id, signal: 'interrupt' } as const;
  // The signal fails only if the terminal has ended, and then the command has too.
  await parent.host.family.call(child, { method: 'terminal.signal', params }).catch(() => {});
}

export async function handleAgentCall(
  parent: GateDeps,
  method: string,
  rawParams: unknown,
  signal: AbortSignal,
): Promise<object> {
  const { host } = parent;
  const { id, owner } = parent.store;
  if (!host.family.complete)
    throw new HoldfastError('unavailable', 'The supervisor is starting. Try again.');
  requireOpen(parent);
  const params = allowedParams(id, method, rawParams);
  // `inherit` names the shell whose directory and environment a new task
  // gets. The protocol has no such param.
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
  const replied = new AbortController();
  if (call.method === 'terminal.exec') void interruptOnCancel(parent, child, replied.signal);
  // Every other method with `agentParams` is a session method.
  const result = await host.family
    .call(child, call as Call<HandledMethod>, signal)
    .finally(() => replied.abort());
  if (call.method === 'terminal.monitor' && 'monitorId' in result && isOpen(parent.store))
    parent.steps.run((step) =>
      recordMonitor(step, { ...call.params, sessionId: child.store.id }, String(result.monitorId)),
    );
  return result;
}
